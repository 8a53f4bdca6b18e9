//! The two kinds of memory that a row has figures for.

use crate::{Distribution, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Heap,
    Regions,
}

impl Memory {
    /// Those that are worth a table, given a report's total. There is always one.
    pub fn shown(total: &Row) -> &'static [Self] {
        let has_regions = (total.allocated(), total.retained(), total.segment_bytes()) != (0, 0, 0);
        match (total.heap(), has_regions) {
            (None, _) => &[Self::Regions],
            (Some(_), false) => &[Self::Heap],
            (Some(_), true) => &[Self::Heap, Self::Regions],
        }
    }

    /// What goes before a unit in a title, as in "heap kB". Regions alone need nothing.
    pub(crate) fn prefix(self, shown: &[Self]) -> &'static str {
        match self {
            Self::Heap => "heap ",
            Self::Regions if shown.len() > 1 => "region ",
            Self::Regions => "",
        }
    }

    pub fn allocated(self, row: &Row) -> u64 {
        match self {
            Self::Heap => row.heap().unwrap_or_default().allocated(),
            Self::Regions => row.allocated(),
        }
    }

    pub fn self_allocated(self, row: &Row) -> u64 {
        match self {
            Self::Heap => row.heap().unwrap_or_default().self_allocated(),
            Self::Regions => row.self_allocated(),
        }
    }

    /// `None` if no call was recorded.
    pub fn per_call(self, row: &Row) -> Option<&Distribution> {
        let spread = if self == Self::Heap { row.heap_per_call()? } else { row.per_call() };
        (spread.count() > 0).then_some(spread)
    }

    pub fn worst_units(self, row: &Row) -> Vec<(&str, u64)> {
        if self == Self::Heap { row.heap_worst_units() } else { row.worst_units() }
    }
}
