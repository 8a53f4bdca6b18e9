//! A row's use of one kind of memory.

use super::figures::MemoryFigures;
use super::row::Row;
use super::timeline::{Span, SpanBytes};

/// What the scopes of one [`Row`] did on the heap alone, or in regions alone.
///
/// Heap bytes are as asked for, and a `realloc` counts its change in size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUsage<'a> {
    pub(crate) own: &'a MemoryFigures,
    /// Its self figures include those of the nested rows.
    pub(crate) sums: &'a MemoryFigures,
}

impl MemoryUsage<'_> {
    /// Bytes asked for during the scopes, freed since or not, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.sums.self_allocated
    }

    /// [`allocated`](Self::allocated) without nested scopes.
    pub fn self_allocated(&self) -> u64 {
        self.own.self_allocated
    }

    /// Live bytes at exit minus live bytes at entry, summed over calls.
    pub fn retained(&self) -> i64 {
        self.own.retained
    }

    /// Most live bytes at any moment of any call, above the level at its entry.
    pub fn peak(&self) -> u64 {
        self.own.peak
    }

    /// Requests for memory, nested scopes included. Those to regions are counted only with the
    /// option `types`.
    pub fn requests(&self) -> Option<u64> {
        self.sums.self_requests
    }

    /// Whether any byte of this kind was allocated or freed.
    pub(crate) fn is_used(&self) -> bool {
        (self.allocated(), self.retained(), self.peak()) != (0, 0, 0)
    }
}

/// The two kinds of memory that a row has figures for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Memory {
    Heap,
    Regions,
}

impl Memory {
    /// Those that the program used, given a report's total. There is always one.
    pub fn shown(total: &Row) -> &'static [Self] {
        match (total.heap(), total.regions().is_used() || total.segment_bytes() > 0) {
            (None, _) => &[Self::Regions],
            (Some(_), false) => &[Self::Heap],
            (Some(_), true) => &[Self::Heap, Self::Regions],
        }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Heap { "heap" } else { "regions" }
    }

    /// `None` for a heap that was not counted.
    pub fn of(self, row: &Row) -> Option<MemoryUsage<'_>> {
        if self == Self::Heap { row.heap() } else { Some(row.regions()) }
    }

    pub fn of_span(self, span: Span<'_>) -> Option<SpanBytes> {
        if self == Self::Heap { span.heap() } else { Some(span.regions()) }
    }

    pub fn allocated(self, row: &Row) -> u64 {
        self.of(row).map_or(0, |usage| usage.allocated())
    }

    pub fn self_allocated(self, row: &Row) -> u64 {
        self.of(row).map_or(0, |usage| usage.self_allocated())
    }
}
