//! A row's use of one kind of memory.

use super::figures::MemoryFigures;

/// What the scopes of one [`Row`](crate::Row) did on the heap alone, or in regions alone.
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
