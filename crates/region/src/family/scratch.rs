//! The stack on which a family's [`ListBuilder`](crate::ListBuilder)s collect their items.
//!
//! A parser finishes a child's list before it adds to the parent's, so the list that grows is on top,
//! and its room is used again at once. A list that is not on top moves there, and one that is long,
//! or that the stack has no room for, goes to the heap.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator, Global};
use regionscope_segment::{Segment, SegmentProvider, SegmentSize, default_provider};

const SIZE: SegmentSize = SegmentSize::at_least(16 << 10).unwrap();

/// One list must not take the room of all those that are nested in it.
const LARGEST_BLOCK: usize = 1 << 10;

#[derive(Default)]
pub(crate) struct Scratch {
    /// The start of a segment of the default provider. It is held only while it has blocks, so that a
    /// finished tree keeps none.
    start: Cell<Option<NonNull<u8>>>,
    /// The offset just past the highest block.
    top: Cell<usize>,
    blocks: Cell<usize>,
}

impl Scratch {
    #[inline(always)]
    fn offset_of(&self, block: NonNull<u8>) -> Option<usize> {
        let offset = block.addr().get().wrapping_sub(self.start.get()?.addr().get());
        (offset < SIZE.bytes()).then_some(offset)
    }

    /// Makes the bytes at `offset` the highest block, if they belong on the stack and fit.
    #[inline(always)]
    fn claim(&self, offset: usize, layout: Layout) -> Option<NonNull<[u8]>> {
        let is_short =
            (1..=LARGEST_BLOCK).contains(&layout.size()) && layout.align() <= LARGEST_BLOCK;
        if !is_short || offset + layout.size() > SIZE.bytes() {
            return None;
        }
        let start = self.start.get().or_else(|| self.take_segment())?;
        self.top.set(offset + layout.size());
        // SAFETY: the offset is within the segment.
        Some(NonNull::slice_from_raw_parts(unsafe { start.add(offset) }, layout.size()))
    }

    #[cold]
    fn take_segment(&self) -> Option<NonNull<u8>> {
        self.start.set(Some(default_provider().acquire(SIZE).ok()?.start()));
        self.start.get()
    }
}

// SAFETY: a block is the heap's, or lies above all that were in the segment when it was taken. The
// segment stays until its last block is freed, and `top` falls only by the highest block.
unsafe impl Allocator for &Scratch {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let block =
            self.claim((self.top.get() + (layout.align() - 1)) & !(layout.align() - 1), layout);
        block
            .inspect(|_| self.blocks.update(|it| it + 1))
            .map_or_else(|| Global.allocate(layout), Ok)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        let Some(offset) = self.offset_of(block).filter(|_| layout.size() > 0) else {
            // SAFETY: any other block is the heap's, and the caller's promise is passed on.
            return unsafe { Global.deallocate(block, layout) };
        };
        self.blocks.update(|blocks| blocks - 1);
        if self.blocks.get() == 0 {
            self.top.set(0);
            // SAFETY: `take_segment` got this segment, and no block is left in it.
            let release = |start| unsafe { default_provider().release(Segment::new(start, SIZE)) };
            self.start.take().into_iter().for_each(release);
        } else if offset + layout.size() == self.top.get() {
            self.top.set(offset);
        }
    }

    #[inline]
    unsafe fn grow(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: the caller's promises are passed on. Two live blocks are apart.
        unsafe {
            let Some(offset) = self.offset_of(block).filter(|_| old.size() > 0) else {
                return Global.grow(block, old, new);
            };
            let can_stay = offset + old.size() == self.top.get() && new.align() <= old.align();
            if can_stay && let Some(same) = self.claim(offset, new) {
                return Ok(same);
            }
            let moved = self.allocate(new)?;
            block.copy_to_nonoverlapping(moved.cast(), old.size());
            self.deallocate(block, old);
            Ok(moved)
        }
    }
}
