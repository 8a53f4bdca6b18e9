//! Keeping the first segment over a reset, so that a small region never leaves its fast path.
//!
//! Nothing hears of the first request to a kept segment. So a region keeps one only while nothing
//! needs to hear: its family is on the default provider, has never had a limit, and is not being
//! profiled. Until it is used, the segment counts as returned, and `bytes_allocated` is always that of
//! a new region. Whatever needs more than the fast path first calls [`Region::settle_kept_segment`].

use core::cell::Cell;

use regionscope_segment::asan;

use crate::Region;
use crate::accounting::observer;

#[repr(C)]
pub(crate) struct Kept {
    /// Whether the region's only segment is one that it kept, and no value in it has a destructor.
    /// The fast path is then open.
    is_kept: Cell<bool>,
    /// Whether a block was freed since the last reset, which may have left the segment used but empty.
    pub(super) has_freed: Cell<bool>,
}

impl Kept {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self { is_kept: Cell::new(false), has_freed: Cell::new(false) }
    }
}

impl Region {
    #[inline]
    pub(crate) fn may_keep_segment(&self) -> bool {
        let is_counted = || observer().is_some_and(|observer| (observer.is_recording)());
        !(self.is_constrained() || is_counted())
    }

    /// Marks the current segment, which must be the only one and empty, as kept.
    #[inline]
    pub(super) fn mark_segment_kept(&self) {
        self.kept.is_kept.set(true);
        self.kept.has_freed.set(false);
        self.open_fast_path();
        self.named_for().set(0);
    }

    /// Whether the region has a kept segment that counts as returned.
    #[inline]
    pub(crate) fn has_unused_kept_segment(&self) -> bool {
        self.kept.is_kept.get() && self.bytes_allocated() == 0 && !self.kept.has_freed.get()
    }

    /// Whether [`rewind`](Self::rewind) is all that it takes to free everything.
    #[inline(always)]
    pub(crate) fn can_rewind(&self) -> bool {
        self.kept.is_kept.get()
    }

    /// Moves the cursor back to the start of the kept segment.
    ///
    /// # Safety
    ///
    /// `can_rewind` must hold, and nothing allocated in this region may be used again.
    #[inline(always)]
    pub(crate) unsafe fn rewind(&self) {
        // SAFETY: every allocated byte is in this segment, just before the cursor.
        let start = unsafe { self.cursor.get().sub(self.bytes_allocated()) };
        asan::poison(start, self.bytes_allocated());
        self.cursor.set(start);
        self.left_behind.set(0);
        self.kept.has_freed.set(false);
    }

    /// Turns a kept segment into an ordinary one if it has been used, and otherwise returns it.
    #[inline]
    pub(crate) fn settle_kept_segment(&self) {
        if self.has_unused_kept_segment() {
            self.return_kept_segment();
        }
        self.forget_segment_is_kept();
    }

    #[inline(always)]
    pub(crate) fn forget_segment_is_kept(&self) {
        self.kept.is_kept.set(false);
    }

    #[cold]
    fn return_kept_segment(&self) {
        // SAFETY: the segment is unused, and the region has no other.
        unsafe { self.return_segments(false) };
    }

    /// Gives up all that the region keeps for later use.
    pub(crate) fn stop_keeping(&self) {
        self.settle_kept_segment();
        self.segments.oversize.free_if_empty();
    }

    /// Readies a whole family for its first limit, which counts whole pages that are in use.
    pub(crate) fn settle_family(&self) {
        for region in self.family().children().chain([self.family_root()]) {
            region.settle_kept_segment();
            // If there is no memory for the page now, the limit is asked when it is needed.
            if region.is_on_tiny_segment() && region.outgrow_tiny_segment(0).is_ok() {
                region.note_space();
            }
        }
    }
}
