//! Keeping one segment over a reset, so that a region of modest size never leaves its fast path.
//!
//! Nothing hears of the first request to a kept segment. So a region keeps one only while nothing
//! needs to hear: its family is on the default provider, has never had a limit, and is not being
//! profiled. While it is empty, the segment counts as returned. Whatever needs more than the fast path
//! first calls [`Region::settle_kept_segment`].
//!
//! Another thread's profile must not change a region's figures, so the segment is kept then too. But its
//! fast path starts closed, since the next request may come from inside that profile.

use regionscope_segment::{Segment, asan};

use super::growth::HUGE;
use crate::Region;
use crate::accounting::{may_be_counted, observer};

impl Region {
    /// The size of the largest segment that the region may keep. What a child keeps passes to the next
    /// one, which may be small and live long, so that is at most a page.
    #[inline]
    pub(super) fn most_to_keep(&self) -> usize {
        let is_counted = || observer().is_some_and(|observer| (observer.is_recording)());
        match self.membership.node() {
            _ if self.is_constrained() || is_counted() => 0,
            Some(_) => Segment::ALIGN,
            None => HUGE,
        }
    }

    /// Starts an emptied region on one of its segments.
    #[inline]
    pub(super) fn keep(&self, segment: Segment) {
        asan::poison(segment.start(), segment.size().bytes());
        self.grow_past(segment.size());
        self.chain(segment);
        self.segments.is_kept.set(true);
        if !may_be_counted() {
            self.cursor.set_limit(self.end.get());
        }
        self.named_for().set(0);
    }

    /// Whether the region has a kept segment that counts as returned.
    #[inline]
    pub(crate) fn has_unused_kept_segment(&self) -> bool {
        self.can_rewind() && self.bytes_allocated() == 0
    }

    /// Whether [`rewind`](Self::rewind) is all that it takes to free everything.
    #[inline(always)]
    pub(crate) fn can_rewind(&self) -> bool {
        self.segments.is_kept.get()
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
        // The processor has fewer units for stores than for loads.
        if self.left_behind.get() > 0 {
            super::unlikely();
            self.left_behind.set(0);
        }
    }

    /// Turns a kept segment into an ordinary one if it holds a block, and otherwise returns it.
    #[inline]
    pub(crate) fn settle_kept_segment(&self) {
        #[cold]
        fn give_up(region: &Region) {
            // SAFETY: the segment holds no block, and the region has no other.
            unsafe { region.return_segments(false) };
        }
        if self.has_unused_kept_segment() {
            give_up(self);
        }
        self.forget_segment_is_kept();
    }

    #[inline(always)]
    pub(crate) fn forget_segment_is_kept(&self) {
        self.segments.is_kept.set(false);
    }
}
