//! One open scope.

use std::ops::AddAssign;

use regionscope_report::internal::{Mark, Marks};
use regionscope_tally::Change;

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

/// How live bytes moved over a stretch of time, measured from their level at its start.
#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    pub(super) retained: i64,
    pub(super) peak: u64,
}

impl Levels {
    #[inline]
    pub(super) fn between(start: u64, end: u64, most: u64) -> Self {
        Self { retained: end.wrapping_sub(start).cast_signed(), peak: most.saturating_sub(start) }
    }

    /// Adds the stretch that came straight after this one.
    #[inline]
    pub(super) fn extend(&mut self, next: Self) {
        self.peak = self.peak.max(next.peak.saturating_add_signed(self.retained));
        self.retained = self.retained.saturating_add(next.retained);
    }

    /// Adds this stretch, as one more call, to a row's figures.
    #[inline]
    pub(super) fn add_to(self, retained: &mut i64, peak: &mut u64) {
        *retained = retained.saturating_add(self.retained);
        *peak = self.peak.max(*peak);
    }
}

impl From<Change> for Levels {
    #[inline]
    fn from(change: Change) -> Self {
        Self { retained: change.retained, peak: change.peak }
    }
}

/// What a scope watches.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// A family, by its id.
    Family(usize),
    /// Every region that the thread uses.
    Thread,
    /// A foreign arena, by its address at entry.
    Addressed(usize),
    /// A foreign arena that may be any other.
    Unknown,
}

impl Source {
    pub(super) fn is_foreign(self) -> bool {
        matches!(self, Self::Addressed(_) | Self::Unknown)
    }

    /// Whether both are known to be one arena.
    #[inline]
    pub(super) fn is(self, other: Self) -> bool {
        match (self, other) {
            // The other arm would do, but takes an indirect jump for this commonest case.
            (Self::Family(one), Self::Family(other)) => one == other,
            _ => self == other && self != Self::Unknown,
        }
    }

    pub(super) fn may_be(self, other: Self) -> bool {
        let both_foreign = self.is_foreign() && other.is_foreign();
        self == other || (both_foreign && (self == Self::Unknown || other == Self::Unknown))
    }
}

/// Its figures are those so far, with the nested scopes that have closed.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) ticket: Ticket,
    pub(super) row: RowId,
    pub(super) source: Source,
    /// How often the unit had changed at entry.
    pub(super) unit_changes: u64,
    pub(super) overflowed: bool,
    /// A scope that a destructor opens during a panic is not cut short by it.
    pub(super) began_unwinding: bool,
    /// Whether a scope around this one watches the same arena.
    pub(super) is_covered: bool,
    /// Whether any field below has been written. Many calls of a pass find nothing to do, and are
    /// then cheap to close.
    pub(super) is_eventful: bool,
    pub(super) marks: Marks,
    pub(super) bytes: Bytes,
    /// Of `source` alone.
    pub(super) levels: Levels,
    pub(super) heap_allocated: u64,
    pub(super) heap_levels: Levels,
}

impl Frame {
    #[inline]
    pub(super) fn mark(&mut self, mark: Mark) {
        self.marks.insert(mark);
        self.is_eventful = true;
    }

    #[inline]
    pub(super) fn add_bytes(&mut self, bytes: Bytes) {
        self.bytes += bytes;
        self.is_eventful = true;
    }

    #[inline]
    pub(super) fn add_levels(&mut self, levels: Levels) {
        self.levels.extend(levels);
        self.is_eventful = true;
    }

    #[inline]
    pub(super) fn add_heap(&mut self, allocated: u64, levels: Levels) {
        self.heap_allocated += allocated;
        self.heap_levels.extend(levels);
        self.is_eventful = true;
    }

    /// Gives the figures of this closing scope to the scopes around it.
    #[inline(always)]
    pub(super) fn pass_outwards(&self, outer: &mut [Self]) {
        let Some(parent) = outer.last_mut() else { return };
        parent.add_bytes(self.bytes);
        if self.heap_allocated > 0 || self.heap_levels.retained != 0 {
            parent.add_heap(self.heap_allocated, self.heap_levels);
        }
        if self.marks == Marks::default() && parent.source.is(self.source) {
            parent.add_levels(self.levels);
        } else {
            self.pass_across(outer);
        }
    }

    /// The same for marks, and for levels that belong to some scope other than the parent.
    #[cold]
    fn pass_across(&self, outer: &mut [Self]) {
        let Some(parent) = outer.last_mut() else { return };
        for mark in [Mark::LowerBound, Mark::OtherFamily, Mark::OtherThread] {
            if self.marks.contains(mark) {
                parent.mark(mark);
            }
        }
        let did_something = self.bytes.allocated > 0 || self.levels.retained != 0;
        if did_something && !parent.source.may_be(self.source) {
            parent.mark(Mark::OtherFamily);
        }
        if let Some(same) = outer.iter_mut().rfind(|frame| frame.source.is(self.source)) {
            same.add_levels(self.levels);
        }
    }
}
