//! Which segment a request gets when the current one is too full.
//!
//! The choice depends only on the region's own history, so figures repeat from run to run.

#![forbid(unsafe_code)]

use core::alloc::Layout;

use regionscope_segment::{Segment, SegmentSize};

use super::{HEADER, rounded, unlikely};
use crate::Region;

/// How often the size of chained segments doubles: from 512 bytes to 2 MB, one huge page.
pub(super) const DOUBLINGS: u8 = 12;

/// How many doublings make a page.
const TO_A_PAGE: u8 = (Segment::ALIGN / SegmentSize::TINY.bytes()).ilog2() as u8;

/// A request this large never becomes a reason to abandon the current segment.
pub(crate) const HUGE: usize = 64 << 10;

/// A tail this short is always given up, and a block this small is always chained.
pub(super) const SHORT_TAIL: usize = 2 << 10;

/// The bytes of a new chained segment that a block would take. A `Layout` keeps its size and alignment
/// together well within `usize`.
pub(super) fn needed_for(layout: Layout) -> usize {
    HEADER.max(layout.align()) + rounded(layout.size())
}

impl Region {
    /// The size of the next chained segment. Only the pool has those below a page. A region that starts
    /// under a limit does without, so that it can use every page that the limit allows.
    pub(super) fn next_size(&self, needed: usize) -> SegmentSize {
        let is_small = || self.segments.current.get().is_some_and(|it| it.bytes() < Segment::ALIGN);
        let may_be_small = cfg!(feature = "std") && (!self.is_constrained() || is_small());
        SegmentSize::doubled(
            self.next_doublings(if may_be_small { needed } else { Segment::ALIGN }).into(),
        )
    }

    /// The doublings of the next chained segment. If that is below a page, it rises towards `needed`.
    #[inline(always)]
    pub(super) fn next_doublings(&self, needed: usize) -> u8 {
        let mut doublings = self.segments.doublings.get();
        while needed > SegmentSize::TINY.bytes() << doublings && doublings < TO_A_PAGE {
            unlikely();
            doublings += 1;
        }
        doublings
    }

    /// Whether a block that does not fit should have a segment of its own.
    pub(super) fn is_oversize(&self, layout: Layout) -> bool {
        let needed = needed_for(layout);
        let next = self.next_size(needed).bytes();
        layout.align() > Segment::ALIGN
            || needed > next.min(HUGE)
            || self.free_bytes() > (next / 16).max(SHORT_TAIL)
            // Near a limit, the room for a header may be all that is lacking.
            || self.room(needed.next_multiple_of(Segment::ALIGN).min(next), 0).is_err()
    }

    /// Makes the next segment twice as large as `size`.
    #[inline(always)]
    pub(super) fn grow_past(&self, size: SegmentSize) {
        let doublings =
            (size.bytes() / SegmentSize::TINY.bytes()).next_power_of_two().ilog2() as u8;
        self.segments.doublings.set((doublings + 1).min(DOUBLINGS));
    }

    /// Makes the next segment as small as a new region's first.
    #[inline(always)]
    pub(crate) fn restart_growth(&self) {
        self.segments.doublings.set(0);
    }
}
