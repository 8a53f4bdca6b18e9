//! A region under test, its twin in bumpalo, and what a plain model says that both must hold.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::{mem, slice};

use bumpalo::Bump;
use regionscope_region::{ChildRegion, Region};
use regionscope_segment::Segment;

/// A block takes its size rounded up to this.
pub(super) const WORD: usize = 8;

pub(super) enum Handle {
    Root(Box<Region>),
    /// The child comes first, to be dropped before the parent that it borrows.
    Child(ChildRegion<'static>, Rc<Handle>),
}

impl Handle {
    pub(super) fn child(self: &Rc<Self>, name: &str) -> Self {
        // SAFETY: the `Rc` beside the child keeps the parent in place, and shared, until it is gone.
        let child = unsafe {
            mem::transmute::<ChildRegion<'_>, ChildRegion<'static>>(self.region().child(name))
        };
        Self::Child(child, Rc::clone(self))
    }

    pub(super) fn region(&self) -> &Region {
        match self {
            Self::Root(region) => region,
            Self::Child(child, _) => child,
        }
    }

    /// This region and its ancestors.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |handle| match handle {
            Self::Root(_) => None,
            Self::Child(_, parent) => Some(parent),
        })
    }

    pub(super) fn is_within(&self, ancestor: &Self) -> bool {
        self.lineage().any(|handle| std::ptr::eq(handle, ancestor))
    }
}

pub(super) struct Block {
    pub(super) ours: NonNull<u8>,
    pub(super) theirs: NonNull<u8>,
    pub(super) layout: Layout,
    pub(super) contents: Vec<u8>,
}

impl Block {
    pub(super) fn span(&self) -> Range<usize> {
        self.ours.addr().get()..self.ours.addr().get() + self.layout.size()
    }

    pub(super) fn check(&self) {
        assert_eq!(self.span().start % self.layout.align(), 0, "misaligned for {:?}", self.layout);
        let [ours, theirs] = [self.ours, self.theirs].map(|start| {
            // SAFETY: the model drops a block when it is freed, and has initialised its contents.
            unsafe { slice::from_raw_parts(start.as_ptr(), self.contents.len()) }
        });
        assert!(ours == self.contents, "a block of {:?} differs from the model's", self.layout);
        assert!(ours == theirs, "a block of {:?} differs from bumpalo's", self.layout);
    }
}

/// A value that notes its number when it is dropped.
pub(super) struct Noted(usize, Arc<Mutex<Vec<usize>>>);

impl Drop for Noted {
    fn drop(&mut self) {
        self.1.lock().unwrap().push(self.0);
    }
}

pub(super) struct Member {
    pub(super) handle: Rc<Handle>,
    pub(super) bump: Rc<Bump>,
    pub(super) blocks: Vec<Block>,
    /// The rounded sizes of the live blocks.
    pub(super) live: usize,
    /// The most padding that alignment can have added.
    pub(super) padding: usize,
    /// The room in the current segment. It is known only while the space is read at every step.
    pub(super) free: usize,
    /// How many `Noted` values were made.
    noted: usize,
    dropped: Arc<Mutex<Vec<usize>>>,
}

impl Member {
    pub(super) fn new(handle: Handle) -> Self {
        let (handle, bump, blocks, dropped) =
            (Rc::new(handle), Rc::default(), vec![], Arc::default());
        Self { handle, bump, blocks, live: 0, padding: 0, free: 0, noted: 0, dropped }
    }

    pub(super) fn region(&self) -> &Region {
        self.handle.region()
    }

    /// Allows for the padding of one request, which may stay even if the block does not.
    pub(super) fn allow_padding(&mut self, align: usize) {
        self.padding +=
            align - align.min(if align > Segment::ALIGN { Segment::ALIGN } else { WORD });
    }

    pub(super) fn next_noted(&self) -> Noted {
        Noted(self.noted, Arc::clone(&self.dropped))
    }

    /// Enters the last `Noted`: it waits in the region if it was `placed`, and otherwise is gone.
    pub(super) fn enter_noted(&mut self, placed: bool) {
        let dropped = mem::take(&mut *self.dropped.lock().unwrap());
        assert_eq!(dropped, Vec::from_iter((!placed).then_some(self.noted)));
        if placed {
            self.noted += 1;
            self.live += size_of::<(Noted, [usize; 2])>().next_multiple_of(WORD);
        }
    }

    /// Lets `free` drop or reset the region, whose descendants are gone, and checks its destructors.
    pub(super) fn end<R>(self, free: impl FnOnce(Handle) -> R) -> R {
        self.blocks.iter().for_each(Block::check);
        assert!(self.dropped.lock().unwrap().is_empty(), "dropped early");
        let result = free(Rc::into_inner(self.handle).expect("a descendant is alive"));
        assert_eq!(*self.dropped.lock().unwrap(), Vec::from_iter((0..self.noted).rev()));
        result
    }
}
