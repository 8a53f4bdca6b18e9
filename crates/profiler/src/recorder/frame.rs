//! One open scope.

use std::ops::AddAssign;

use regionscope_report::internal::{Mark, Marks};

use super::Ticket;
use super::tree::RowId;

#[derive(Clone, Copy, Default)]
pub(crate) struct Bytes {
    pub(crate) allocated: u64,
    pub(crate) segments: u64,
}

/// A closure can claim any level, so sums saturate.
impl AddAssign for Bytes {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.allocated = self.allocated.saturating_add(other.allocated);
        self.segments = self.segments.saturating_add(other.segments);
    }
}

/// What a scope watches.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// By its id.
    Family(usize),
    /// By its address at entry.
    Addressed(usize),
    /// A foreign arena that may be any other.
    Unknown,
}

impl Source {
    pub(super) fn is_foreign(self) -> bool {
        !matches!(self, Self::Family(_))
    }

    /// Whether both are known to be one arena.
    #[inline]
    pub(super) fn is(self, other: Self) -> bool {
        self == other && self != Self::Unknown
    }

    pub(super) fn may_be(self, other: Self) -> bool {
        let both_foreign = self.is_foreign() && other.is_foreign();
        self == other || (both_foreign && (self == Self::Unknown || other == Self::Unknown))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) ticket: Ticket,
    pub(super) row: RowId,
    pub(super) overflowed: bool,
    /// A scope that a destructor opens during a panic is not cut short by it.
    pub(super) began_unwinding: bool,
    pub(super) marks: Marks,
    pub(super) source: Source,
    /// So far, with the nested scopes that have closed.
    pub(super) bytes: Bytes,
    pub(super) live_at_entry: u64,
    /// As last seen while no nested scope watched the same arena.
    pub(super) live: u64,
    pub(super) most_live: u64,
    /// How often the unit had changed at entry.
    pub(super) unit_changes: u64,
}

impl Frame {
    /// Whether there is more to record than a call. Many calls of a pass find nothing to do.
    #[inline]
    pub(super) fn is_eventful(&self) -> bool {
        self.bytes.allocated | self.bytes.segments != 0
            || self.live != self.live_at_entry
            || self.marks != Marks::default()
    }

    #[inline]
    pub(super) fn reach(&mut self, live: u64, most_live: u64) {
        self.live = live;
        self.most_live = self.most_live.max(most_live);
    }

    /// Gives the figures of this closing scope to the scopes around it.
    #[inline(always)]
    pub(super) fn pass_outwards(&self, outer: &mut [Self]) {
        let Some(parent) = outer.last_mut() else { return };
        parent.bytes += self.bytes;
        if self.marks == Marks::default() && parent.source.is(self.source) {
            parent.reach(self.live, self.most_live);
        } else {
            self.pass_across(outer);
        }
    }

    /// The same for marks, and for levels that belong to some scope other than the parent.
    #[cold]
    fn pass_across(&self, outer: &mut [Self]) {
        let Some(parent) = outer.last_mut() else { return };
        for mark in [Mark::LowerBound, Mark::OtherFamily] {
            if self.marks.contains(mark) {
                parent.marks.insert(mark);
            }
        }
        let did_something = self.bytes.allocated > 0 || self.live != self.live_at_entry;
        if did_something && !parent.source.may_be(self.source) {
            parent.marks.insert(Mark::OtherFamily);
        }
        if let Some(same) = outer.iter_mut().rfind(|frame| frame.source.is(self.source)) {
            same.reach(self.live, self.most_live);
        }
    }
}
