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
}

impl Watcher {
    /// With `census`, the families that it reads count their bytes by type from then on.
    pub fn new(census: bool) -> Self {
        Self { token: Arc::new(()), census }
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
    pub hit_limit: bool,
    /// The first moment of most live bytes.
    pub peak: &'a Moment,
    pub names: &'a Names,
    /// By holder and kind. `None` without the census.
    pub types: Option<&'a Tallies>,
}

/// The state of a family at one moment.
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
    /// Changes a sum, in which one term was `old` and is now `new`.
    #[inline]
    pub(super) fn replace_term(&mut self, old: Self, new: Self) {
        self.segments = self.segments - old.segments + new.segments;
        self.allocated = self.allocated - old.allocated + new.allocated;
        self.free = self.free - old.free + new.free;
        self.headers = self.headers - old.headers + new.headers;
        self.left_behind = self.left_behind - old.left_behind + new.left_behind;
    }
}

/// The names of a family's children. A *holder* is an index for all the regions of one name.
pub type Names = Arc<Vec<String>>;

impl Interval<'_> {
    /// The holder that is the root.
    pub const ROOT: usize = 0;
    /// The holder for names past the cap.
    pub const OTHER: usize = 1;
    /// The holder of the first of the [`Names`].
    pub const NAMED: usize = 2;
}

/// Running totals, which only rise, and the live bytes when they were read.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) live: u64,
    pub(super) released: u64,
    pub(super) acquired: u64,
    pub(super) refusals: u64,
}

/// A ledger's page for one watcher.
pub(super) struct Page {
    token: Weak<()>,
    /// As of the last reading.
    pub(super) seen: Totals,
    /// The highest moment just before a release since then, or one of no live bytes.
    pub(super) peak: Moment,
    pub(super) types: Option<Tallies>,
}

impl Page {
    pub(super) fn new(watcher: &Watcher, seen: Totals) -> Self {
        let (token, types) =
            (Arc::downgrade(&watcher.token), watcher.census.then(Tallies::default));
        Self { token, seen, peak: Moment::default(), types }
    }

    #[inline]
    pub(super) fn is_for(&self, watcher: &Watcher) -> bool {
        self.token.as_ptr() == Arc::as_ptr(&watcher.token)
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.token.strong_count() > 0
    }
}
