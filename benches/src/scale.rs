//! What is timed for scale: typed-arena, the heap, and three cursors with nothing around them.

use std::cell::Cell;
use std::ptr;

use crate::arena::{Node, Nodes};

impl Nodes for typed_arena::Arena<Node> {
    #[inline(always)]
    fn node(&self, node: Node) -> *const Node {
        self.alloc(node)
    }

    /// It has no reset.
    fn clear(&mut self) {
        *self = Self::new();
    }
}

/// A `Box` for each node. Freeing walks the nodes' own links, as a tree's destructor would.
#[derive(Default)]
pub struct Heap {
    last: Cell<*const Node>,
}

impl Nodes for Heap {
    #[inline(always)]
    fn node(&self, node: Node) -> *const Node {
        self.last.set(Box::into_raw(Box::new(Node { previous: self.last.get(), ..node })));
        self.last.get()
    }

    fn clear(&mut self) {
        let mut node = self.last.replace(ptr::null());
        while !node.is_null() {
            // SAFETY: every link was made by `Box::into_raw` above, and is visited once.
            node = unsafe { Box::from_raw(node.cast_mut()) }.previous;
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Bumps up, and keeps the cursor a multiple of a word by rounding sizes.
pub type UpWord = Cursor<true, false>;
/// Bumps up, and aligns the cursor on every call.
pub type UpAligning = Cursor<true, true>;
/// Bumps down, and aligns the cursor on every call.
pub type Down = Cursor<false, true>;

/// An arena's fast path alone, over one buffer. When that is full it starts again, which does no
/// harm because nodes are never read.
pub struct Cursor<const UP: bool, const ALIGNING: bool> {
    cursor: Cell<*mut u8>,
    limit: Cell<usize>,
    buffer: Vec<u64>,
    start: *mut u8,
}

impl<const UP: bool, const ALIGNING: bool> Default for Cursor<UP, ALIGNING> {
    fn default() -> Self {
        let mut buffer = vec![0; 1 << 17];
        let start = buffer.as_mut_ptr().cast();
        let this = Self { cursor: Cell::default(), limit: Cell::default(), buffer, start };
        this.rewind();
        this
    }
}

impl<const UP: bool, const ALIGNING: bool> Cursor<UP, ALIGNING> {
    fn rewind(&self) {
        let (low, high) = (self.start, self.start.wrapping_add(size_of_val(&*self.buffer)));
        let (cursor, limit) = if UP { (low, high) } else { (high, low) };
        self.cursor.set(cursor);
        self.limit.set(limit.addr());
    }

    /// Where the next node goes and where that leaves the cursor, if it fits.
    #[inline(always)]
    fn fit(&self) -> Option<(*mut u8, *mut u8)> {
        let (size, slack) = (size_of::<Node>(), if ALIGNING { align_of::<Node>() - 1 } else { 0 });
        if UP {
            let start = self.cursor.get().map_addr(|at| (at + slack) & !slack);
            let end = start.wrapping_add(size);
            (end.addr() <= self.limit.get()).then_some((start, end))
        } else {
            let start = self.cursor.get().map_addr(|at| (at - size) & !slack);
            (start.addr() >= self.limit.get()).then_some((start, start))
        }
    }

    #[cold]
    #[inline(never)]
    fn refill(&self) -> (*mut u8, *mut u8) {
        self.rewind();
        self.fit().expect("a node fits an empty buffer")
    }
}

impl<const UP: bool, const ALIGNING: bool> Nodes for Cursor<UP, ALIGNING> {
    #[inline(always)]
    fn node(&self, node: Node) -> *const Node {
        let (start, cursor) = self.fit().unwrap_or_else(|| self.refill());
        // SAFETY: `fit` gives aligned room inside the buffer.
        unsafe { start.cast::<Node>().write(node) };
        self.cursor.set(cursor);
        start.cast()
    }

    fn clear(&mut self) {
        self.rewind();
    }
}
