//! One open scope.

use std::ops::AddAssign;
use std::time::Instant;

use regionscope_report::record::{Mark, Marks};

use super::Ticket;
use super::foreign::Foreign;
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

#[derive(Clone, Copy)]
pub(super) enum Source {
    Family(usize),
    Foreign(Foreign),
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
    pub(super) started: Option<Instant>,
    pub(super) span: Option<u32>,
}

impl Frame {
    #[inline]
    pub(super) fn watches(&self, family: usize) -> bool {
        matches!(self.source, Source::Family(own) if own == family)
    }

    /// Whether both are known to watch one arena.
    #[inline]
    pub(super) fn shares_arena(&self, other: &Self) -> bool {
        match (&self.source, &other.source) {
            (Source::Family(one), Source::Family(other)) => one == other,
            (Source::Foreign(one), Source::Foreign(other)) => one.is(other),
            _ => false,
        }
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
        for mark in [Mark::LowerBound, Mark::OtherFamily] {
            if self.marks.contains(mark) {
                parent.marks.insert(mark);
            }
        }
        let did_something = self.bytes.allocated > 0 || self.live != self.live_at_entry;
        let both_foreign = matches!((&self.source, &parent.source), (Source::Foreign(one), Source::Foreign(other)) if one.may_be(other));
        if did_something && !both_foreign && !parent.shares_arena(self) {
            parent.marks.insert(Mark::OtherFamily);
        }
        if let Some(same) = outer.iter_mut().rfind(|frame| frame.shares_arena(self)) {
            same.reach(self.live, self.most_live);
        }
    }
}
