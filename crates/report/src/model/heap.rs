//! A row's use of the heap.

/// What the scopes of one [`Row`](crate::Row) did on the heap, in bytes as asked for.
///
/// A `realloc` counts its change in size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapUsage {
    pub(super) allocated: u64,
    pub(super) self_allocated: u64,
    pub(super) retained: i64,
    pub(super) peak: u64,
    pub(super) calls: u64,
}

impl HeapUsage {
    /// Bytes asked for during the scopes, freed since or not, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.allocated
    }

    /// [`allocated`](Self::allocated) without nested scopes.
    pub fn self_allocated(&self) -> u64 {
        self.self_allocated
    }

    /// Live bytes at exit minus live bytes at entry, summed over calls.
    pub fn retained(&self) -> i64 {
        self.retained
    }

    /// Most live bytes at any moment of any call, above the level at its entry.
    pub fn peak(&self) -> u64 {
        self.peak
    }

    /// Requests to the allocator, nested scopes included.
    pub fn calls(&self) -> u64 {
        self.calls
    }
}
