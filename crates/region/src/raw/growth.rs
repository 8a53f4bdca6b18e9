//! Which segment a request gets when the current one is too full.
//!
//! The choice depends only on the region's own history, so figures repeat from run to run.

#![forbid(unsafe_code)]

use core::cell::Cell;

use regionscope_segment::{Segment, SegmentSize};

/// How often the size of chained segments doubles: from 4 kB to 2 MB, one huge page.
const DOUBLINGS: usize = 9;

/// A request this large never becomes a reason to abandon the current segment.
pub(super) const HUGE: usize = 64 << 10;

/// A tail this small is always given up, and a block this small is always chained.
pub(super) const SMALL: usize = 2 << 10;

pub(super) struct SegmentGrowth {
    doublings: Cell<usize>,
}

impl SegmentGrowth {
    #[inline]
    pub(super) const fn new() -> Self {
        Self { doublings: Cell::new(0) }
    }

    #[inline]
    pub(super) fn is_at_start(&self) -> bool {
        self.doublings.get() == 0
    }

    /// The size of the next chained segment.
    #[inline]
    pub(super) fn next_size(&self) -> SegmentSize {
        let bytes = Segment::ALIGN << self.doublings.get().min(DOUBLINGS);
        SegmentSize::at_least(bytes).expect("at most 2 MB")
    }

    /// Whether a block that needs `needed` bytes of a new chained segment should have a segment of
    /// its own instead, given the `free` bytes that the current one would lose.
    #[inline]
    pub(super) fn is_oversize(&self, needed: usize, free: usize) -> bool {
        let next = self.next_size().bytes();
        needed > next.min(HUGE) || free > (next / 16).max(SMALL)
    }

    /// Notes a segment taken for `needed` bytes. Middling oversize blocks count too, so that a
    /// stream of them soon shares segments.
    #[inline]
    pub(super) fn advance(&self, needed: usize) {
        if needed <= HUGE {
            self.doublings.set((self.doublings.get() + 1).min(DOUBLINGS));
        }
    }

    #[inline]
    pub(super) fn restart(&self) {
        self.doublings.set(0);
    }
}
