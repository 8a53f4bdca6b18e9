//! The columns of a row. Text, sorting, diffs, CSV and the page all take them from here.

use std::cmp::Reverse;
use std::str::FromStr;
use std::time::Duration;

use super::memory::Memory;
use super::numbers::{millis, signed_kb};
use super::threshold::ParseError;
use crate::model::row::Row;

#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// What a user sorts by.
    pub word: &'static str,
    pub heading: &'static str,
    /// Its name in CSV.
    pub field: &'static str,
    pub unit: Unit,
    /// `None` for a figure of the scope itself, such as its time.
    pub memory: Option<Memory>,
    pub sort: Sort,
    /// The region column that a heap column is added to for sorting.
    pub sorts_with: Option<Sort>,
    /// Whether it covers nested scopes.
    pub nested: bool,
    /// Whether a diff compares it.
    pub compared: bool,
    /// `None` if it was not recorded.
    pub read: fn(&Row) -> Option<i128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Bytes,
    Nanos,
}

impl Unit {
    /// A figure as tables show it: sizes in kB, and times in ms.
    pub(crate) fn show(self, figure: i128) -> String {
        match self {
            Self::Count => figure.to_string(),
            Self::Bytes => signed_kb(figure),
            Self::Nanos => millis(Duration::from_nanos(figure as u64)),
        }
    }
}

/// A column of region bytes that has one name everywhere, and covers nested scopes.
const fn column(word: &'static str, sort: Sort, read: fn(&Row) -> Option<i128>) -> Column {
    let (heading, field, unit) = (word, word, Unit::Bytes);
    let (memory, sorts_with) = (Some(Memory::Regions), None);
    Column {
        word,
        heading,
        field,
        unit,
        memory,
        sort,
        sorts_with,
        nested: true,
        compared: false,
        read,
    }
}

/// The heap's column for what `regions` shows of regions.
const fn heap(
    regions: Column,
    [word, field]: [&'static str; 2],
    sort: Sort,
    read: fn(&Row) -> Option<i128>,
) -> Column {
    Column {
        word,
        field,
        memory: Some(Memory::Heap),
        sort,
        sorts_with: Some(regions.sort),
        read,
        ..regions
    }
}

const ALLOCATED: Column = Column {
    compared: true,
    ..column("allocated", Sort::Allocated, |row| Some(row.regions().allocated().into()))
};
const SELF: Column = Column {
    field: "self_allocated",
    nested: false,
    ..column("self", Sort::SelfAllocated, |row| Some(row.regions().self_allocated().into()))
};
const RETAINED: Column =
    column("retained", Sort::Retained, |row| Some(row.regions().retained().into()));
const PEAK: Column = Column {
    compared: true,
    ..column("peak", Sort::Peak, |row| Some(row.regions().peak().into()))
};

#[rustfmt::skip]
pub const COLUMNS: &[Column] = &[
    Column {
        unit: Unit::Count, memory: None, nested: false,
        ..column("calls", Sort::Calls, |row| Some(row.calls().into()))
    },
    ALLOCATED,
    SELF,
    RETAINED,
    PEAK,
    Column {
        field: "segment_bytes",
        ..column("segments", Sort::SegmentBytes, |row| Some(row.segment_bytes().into()))
    },
    heap(ALLOCATED, ["heap-allocated", "heap_allocated"], Sort::HeapAllocated,
        |row| Some(row.heap()?.allocated().into())),
    heap(SELF, ["heap-self", "heap_self_allocated"], Sort::HeapSelfAllocated,
        |row| Some(row.heap()?.self_allocated().into())),
    heap(RETAINED, ["heap-retained", "heap_retained"], Sort::HeapRetained,
        |row| Some(row.heap()?.retained().into())),
    heap(PEAK, ["heap-peak", "heap_peak"], Sort::HeapPeak, |row| Some(row.heap()?.peak().into())),
    Column {
        heading: "requests", field: "heap_calls", unit: Unit::Count, memory: Some(Memory::Heap),
        ..column("heap-calls", Sort::HeapCalls, |row| Some(row.heap()?.requests()?.into()))
    },
    Column {
        heading: "ms", field: "wall_nanos", unit: Unit::Nanos, memory: None,
        ..column("time", Sort::Time, |row| row.figures.nanos.map(i128::from))
    },
];

/// The order of a row's children. Figures sort largest first, and ties break by name.
///
/// It parses from a column's word, such as `self` or `peak`, or from `order` or `name`.
/// Where the heap has the same figure as regions, the two are added up. The orders that start with
/// `Heap`, such as `heap-peak`, take the heap alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sort {
    /// As first seen.
    #[default]
    Order,
    /// By name.
    Name,
    /// By [`Row::calls`].
    Calls,
    /// By [`Row::allocated`].
    Allocated,
    /// By [`Row::self_allocated`].
    SelfAllocated,
    /// By [`Row::retained`].
    Retained,
    /// By [`Row::peak`].
    Peak,
    /// By [`Row::segment_bytes`].
    SegmentBytes,
    /// By [`Row::time`].
    Time,
    /// By [`MemoryUsage::allocated`](crate::MemoryUsage::allocated).
    HeapAllocated,
    /// By [`MemoryUsage::self_allocated`](crate::MemoryUsage::self_allocated).
    HeapSelfAllocated,
    /// By [`MemoryUsage::retained`](crate::MemoryUsage::retained).
    HeapRetained,
    /// By [`MemoryUsage::peak`](crate::MemoryUsage::peak).
    HeapPeak,
    /// By [`MemoryUsage::requests`](crate::MemoryUsage::requests).
    HeapCalls,
}

impl Sort {
    /// Sorts siblings, each of which `row` finds in an item.
    pub(crate) fn apply<T>(self, items: &mut [T], row: fn(&T) -> &Row) {
        let columns = COLUMNS.iter().filter(|of| of.sort == self || of.sorts_with == Some(self));
        let figure = |row: &Row| columns.clone().filter_map(|of| (of.read)(row)).sum::<i128>();
        let rank = |row: &Row| (row.kind(), Reverse(figure(row)));
        if self != Self::Order {
            items.sort_by(|a, b| (rank(row(a)), row(a).name()).cmp(&(rank(row(b)), row(b).name())));
        }
    }
}

/// Each order with its word.
pub fn sorts() -> impl Iterator<Item = (&'static str, Sort)> {
    let figures = COLUMNS.iter().map(|column| (column.word, column.sort));
    [("order", Sort::Order), ("name", Sort::Name)].into_iter().chain(figures)
}

impl FromStr for Sort {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        sorts().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, sort)| sort).ok_or_else(
            || {
                let valid = sorts().map(|(word, _)| word).collect::<Vec<_>>().join(", ");
                ParseError(format!("cannot sort by {text:?}; use one of {valid}"))
            },
        )
    }
}
