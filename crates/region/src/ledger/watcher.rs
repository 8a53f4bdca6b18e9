//! What a profile asks of a ledger, and what it is told.

use alloc::sync::Arc;
use core::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use super::census::TypeTable;
use super::moment::{Moment, Names};

/// A profile's identity. A ledger drops what it keeps for a watcher once the watcher is gone.
#[derive(Debug)]
pub struct Watcher {
    pub(super) dropped: Arc<DroppedBytes>,
    pub(super) census: bool,
    pub(super) sites: bool,
}

impl Watcher {
    /// With `census`, the families that it reads count their bytes by type from then on. With
    /// `sites`, they show each request to the thread's sampler.
    pub fn new(census: bool, sites: bool) -> Self {
        Self { dropped: Arc::default(), census, sites }
    }

    /// The retained bytes that were freed, since the last call, because their root was dropped:
    /// those from intervals, and those from [`Shared`] parts.
    #[inline]
    pub fn take_dropped_bytes(&self) -> Option<[i64; 2]> {
        let parts = &self.dropped.0;
        let is_any = parts.iter().any(|bytes| bytes.load(Relaxed) != 0);
        is_any.then(|| parts.each_ref().map(|bytes| bytes.swap(0, Relaxed) as i64))
    }
}

/// What [`Watcher::take_dropped_bytes`] takes. A root may be dropped on any thread.
#[derive(Debug, Default)]
pub(super) struct DroppedBytes(pub(super) [AtomicIsize; 2]);

/// All that a profile tells a ledger, once with each reading.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// Describing a [`Moment`] takes time, so only one with at least this many live bytes is wanted.
    pub describe_from: u64,
    /// Whether the profile has a scope open on the family from now until its next reading.
    pub stays_open: bool,
}

/// What happened in a family since the same watcher last read its ledger.
///
/// A family's first reading shows what it holds as if that had just been allocated.
#[derive(Debug)]
pub struct Interval<'a> {
    /// The family's unique id.
    pub family: usize,
    pub allocated: u64,
    pub segment_bytes: u64,
    pub live_before: u64,
    pub live: u64,
    pub most_live: u64,
    pub hit_limit: bool,
    /// The first moment of `most_live`, if that was high enough for the watcher to want it.
    pub peak: Option<&'a Moment>,
    /// What the holders in `peak` and `types` index.
    pub names: &'a Names,
    /// By holder and kind. `None` without the census.
    pub types: Option<&'a TypeTable>,
    /// What came before the rest of this interval, and is not in its figures.
    pub shared: Option<&'a Shared>,
    /// Whether the ledger has ever dropped detail because the heap refused.
    pub ran_out_of_memory: bool,
}

impl Interval<'_> {
    /// What a watcher is shown while there is no memory to start watching a family.
    pub(crate) const UNKNOWN: Self = Self {
        family: usize::MAX,
        allocated: 0,
        segment_bytes: 0,
        live_before: 0,
        live: 0,
        most_live: 0,
        hit_limit: false,
        peak: None,
        names: &None,
        types: None,
        shared: None,
        ran_out_of_memory: true,
    };
}

/// What happened while a watcher had no scope open, and is shown to another watcher as that one's
/// own. It is kept apart so that merged reports can count each byte once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shared {
    pub allocated: u64,
    pub segment_bytes: u64,
    pub retained: i64,
}
