//! What the ledger keeps for each profile, and what it tells it.

use alloc::string::String;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;

use super::census::Tallies;

/// A profile's identity. A ledger drops what it keeps for a watcher once the watcher is gone.
#[derive(Debug)]
pub struct Watcher {
    token: Arc<()>,
    census: bool,
    /// The fewest live bytes at which the watcher wants a [`Moment`] described.
    pub floor: usize,
}

impl Watcher {
    /// With `census`, the families that it reads count their bytes by type from then on.
    pub fn new(census: bool) -> Self {
        Self { token: Arc::new(()), census, floor: 0 }
    }
}

/// What happened in a family since the same watcher last read its ledger.
///
/// The first reading shows what the family holds as if it had just been allocated.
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
    /// The first moment of `most_live`, if that reached the watcher's floor as the ledger knew it.
    pub peak: Option<&'a Moment>,
    /// What the holders in `peak` and `types` index.
    pub names: &'a Names,
    /// By holder and kind. `None` without the census.
    pub types: Option<&'a Tallies>,
}

impl Interval<'_> {
    /// The holder that is the root. A *holder* is an index for all the regions of one name.
    pub const ROOT: usize = 0;
    /// The holder for names past the cap.
    pub const OTHER: usize = 1;
    /// The holder of the first of the [`Names`].
    pub const NAMED: usize = 2;
}

/// The names of a family's children. `None` stands for no names, and costs no allocation.
pub type Names = Option<Arc<Vec<String>>>;

/// The state of some regions at one moment.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub space: Space,
    /// Live bytes by holder.
    pub holders: Vec<usize>,
}

impl Moment {
    /// Copies `other` without allocating, as a rule.
    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.space = other.space;
        self.holders.clone_from(&other.holders);
    }

    pub(super) fn add(&mut self, holder: usize, space: Space) {
        self.holders.resize(self.holders.len().max(holder + 1), 0);
        self.holders[holder] += space.allocated;
        self.space.combine(space, |sum, term| sum + term);
    }

    pub(super) fn subtract(&mut self, holder: usize, space: Space) {
        self.holders[holder] -= space.allocated;
        self.space.combine(space, |sum, term| sum - term);
    }
}

/// How segment bytes are used. What the other fields leave of `segments` is abandoned tails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    pub segments: usize,
    pub allocated: usize,
    pub free: usize,
    pub headers: usize,
    /// A part of `allocated`.
    pub left_behind: usize,
}

impl Space {
    fn combine(&mut self, other: Self, each: impl Fn(usize, usize) -> usize) {
        self.segments = each(self.segments, other.segments);
        self.allocated = each(self.allocated, other.allocated);
        self.free = each(self.free, other.free);
        self.headers = each(self.headers, other.headers);
        self.left_behind = each(self.left_behind, other.left_behind);
    }
}

/// A family's running totals.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Totals {
    pub(super) released: u64,
    /// Segment bytes.
    pub(super) acquired: u64,
    pub(super) refusals: u64,
}

/// A ledger's page for one watcher.
pub(super) struct Page {
    token: Weak<()>,
    /// The address of `token`, which no other can have while this one is held.
    address: usize,
    /// As of the last reading.
    pub(super) totals: Totals,
    pub(super) live: usize,
    /// Since the last reading.
    pub(super) most_live: usize,
    /// The watcher's floor, or just above `peak`.
    pub(super) floor: usize,
    /// Whether `peak` is from since the last reading.
    pub(super) has_peak: bool,
    pub(super) peak: Moment,
    pub(super) types: Option<Tallies>,
}

impl Page {
    pub(super) fn new(watcher: &Watcher, totals: Totals) -> Self {
        Self {
            token: Arc::downgrade(&watcher.token),
            address: Arc::as_ptr(&watcher.token).addr(),
            totals,
            live: 0,
            most_live: 0,
            floor: watcher.floor,
            has_peak: false,
            peak: Moment::default(),
            types: watcher.census.then(Tallies::default),
        }
    }

    #[inline]
    pub(super) fn is_for(&self, watcher: &Watcher) -> bool {
        self.address == Arc::as_ptr(&watcher.token).addr()
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.token.strong_count() > 0
    }
}
