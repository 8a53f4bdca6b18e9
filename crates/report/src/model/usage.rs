//! A row's use of one kind of memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::arithmetic::{add, add_known};
use super::distribution::Distribution;
use super::figures::MemoryFigures;

/// What the scopes of one [`Row`](crate::Row) did on the heap alone, or in regions alone.
///
/// Heap bytes are as asked for, and a `realloc` counts its change in size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryUsage<'a> {
    pub(crate) own: &'a MemoryFigures,
    pub(crate) sums: MemorySums,
}

/// The self figures of one kind, added up over a row and the rows nested in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MemorySums {
    pub(crate) allocated: u64,
    pub(crate) requests: Option<u64>,
}

impl MemorySums {
    pub(crate) fn of(own: &MemoryFigures) -> Self {
        Self { allocated: own.self_allocated, requests: own.self_requests }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        add(&mut self.allocated, other.allocated);
        add_known(&mut self.requests, other.requests);
    }
}

impl<'a> MemoryUsage<'a> {
    /// Bytes asked for during the scopes, freed since or not, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.sums.allocated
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

    /// Requests for memory, nested scopes included. Formats 1 and 2 have none for regions.
    pub fn requests(&self) -> Option<u64> {
        self.sums.requests
    }

    /// Allocated bytes per call, nested scopes included.
    pub fn per_call(&self) -> &'a Distribution {
        &self.own.per_call
    }

    /// The units behind the largest calls, each with the bytes of its largest, worst first.
    pub fn worst_units(&self) -> Vec<(&'a str, u64)> {
        worst_first(&self.own.worst_units)
    }

    /// Whether any byte of this kind was allocated or freed.
    pub(crate) fn is_used(&self) -> bool {
        (self.allocated(), self.retained(), self.peak()) != (0, 0, 0)
    }
}

pub(super) fn worst_first(units: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    let mut units: Vec<_> = units.iter().map(|(unit, &bytes)| (unit.as_str(), bytes)).collect();
    units.sort_by_key(|&(_, bytes)| Reverse(bytes));
    units
}
