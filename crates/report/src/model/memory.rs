//! Reading a row or a span by the kind of memory.

use super::keys::Memory;
use super::row::Row;
use super::timeline::{Span, SpanBytes};
use super::usage::MemoryUsage;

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
