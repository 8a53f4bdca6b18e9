//! What a ledger keeps for each profile.

use alloc::sync::{Arc, Weak};
use core::sync::atomic::Ordering::Relaxed;

use super::census::TypeTable;
use super::moment::Moment;
use super::watcher::{DroppedBytes, Query, Shared, Watcher};

/// A family's running totals.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Totals {
    pub(super) released: u64,
    pub(crate) segment_bytes: u64,
    pub(crate) limit_refusals: u64,
}

/// A family's totals and live bytes at the start of an interval.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Start {
    pub(super) totals: Totals,
    pub(super) live: usize,
}

/// One watcher's current interval.
pub(super) struct ProfileState {
    watcher: Weak<DroppedBytes>,
    /// The address in `watcher`, which no other watcher can have while that is held.
    address: usize,
    /// What the watcher said at its last reading.
    pub(super) query: Query,
    pub(super) start: Start,
    pub(super) most_live: usize,
    /// The highest moment of the interval that the watcher wanted, if `has_peak`.
    pub(super) peak: Moment,
    pub(super) has_peak: bool,
    pub(super) types: Option<TypeTable>,
    pub(super) wants_sites: bool,
    pub(super) shared: Option<Shared>,
    /// The live bytes at the watcher's last reading, and the part of them that came as [`Shared`].
    pub(super) live_when_read: usize,
    pub(super) shared_live: isize,
}

impl Start {
    /// The bytes allocated and the segment bytes taken since `earlier`.
    #[inline(always)]
    pub(super) fn since(self, earlier: Self) -> (u64, u64) {
        let allocated = |start: Self| start.live as u64 + start.totals.released;
        let segment_bytes = self.totals.segment_bytes.wrapping_sub(earlier.totals.segment_bytes);
        (allocated(self) - allocated(earlier), segment_bytes)
    }
}

impl ProfileState {
    pub(super) fn new(watcher: &Watcher, query: Query, start: Start) -> Self {
        Self {
            watcher: Arc::downgrade(&watcher.dropped),
            address: Arc::as_ptr(&watcher.dropped).addr(),
            query: Query { stays_open: false, ..query },
            start,
            most_live: start.live,
            peak: Moment::default(),
            has_peak: false,
            types: watcher.census.then(TypeTable::default),
            wants_sites: watcher.sites,
            shared: None,
            live_when_read: 0,
            shared_live: 0,
        }
    }

    #[inline]
    pub(super) fn is_for(&self, watcher: &Watcher) -> bool {
        self.address == Arc::as_ptr(&watcher.dropped).addr()
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.watcher.strong_count() > 0
    }

    pub(super) fn is_open(&self) -> bool {
        self.query.stays_open && self.is_wanted()
    }

    /// Notes that `live` bytes are live, and says whether the caller should describe this moment
    /// in `peak`.
    #[inline(always)]
    pub(super) fn note_level(&mut self, live: usize) -> bool {
        let is_highest = live > self.most_live || (live == self.most_live && !self.has_peak);
        self.most_live = self.most_live.max(live);
        let is_wanted = is_highest && live as u64 >= self.query.describe_from;
        self.has_peak |= is_wanted;
        is_wanted
    }

    /// Leaves what has happened until `start` to another watcher.
    pub(super) fn share_until(&mut self, start: Start) {
        let ((allocated, segment_bytes), shared) =
            (start.since(self.start), self.shared.get_or_insert_default());
        shared.allocated += allocated;
        shared.segment_bytes += segment_bytes;
        shared.retained += start.live as i64 - self.start.live as i64;
        self.start_interval(start);
    }

    #[inline(always)]
    pub(super) fn start_interval(&mut self, start: Start) {
        (self.start, self.most_live, self.has_peak) = (start, start.live, false);
        if let Some(types) = &mut self.types {
            types.clear();
        }
    }
}

/// While its watcher lives, a state is dropped only with the whole family.
impl Drop for ProfileState {
    fn drop(&mut self) {
        if let Some(dropped) = self.watcher.upgrade() {
            dropped.0[0].fetch_add(self.live_when_read.cast_signed() - self.shared_live, Relaxed);
            dropped.0[1].fetch_add(self.shared_live, Relaxed);
        }
    }
}
