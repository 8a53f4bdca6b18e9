//! A row's figures, as the recorder fills them in, and how figures merge. Sums stop at `u64::MAX`, so that
//! any order gives one result, even on overflow.

use super::{
    Distribution, Growth, Map, Marks, RegionKey, Set, Sites, TypeKey, counts, named, sparse,
};
use crate::{HAS_FIGURES, HAS_LINES};

/// Resident memory may rise by this much for no reason of a pass's own, as when code first runs or the
/// system hands out a huge page.
pub const NOTABLE_RISE: u64 = 4 << 20;

named! {
    /// The two kinds of memory that a row has figures for.
    #[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
    #[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
    pub enum Memory { Heap = "heap", Regions = "regions", }
}

sparse! {
    /// Fields that start with `self_` leave nested scopes out, as do `types` and `sites`.
    pub struct Figures {
        pub calls: u64,
        /// Wall time, if time was on.
        pub nanos: Option<u64>,
        /// `None` unless the heap was counted.
        pub heap: Option<MemoryFigures>,
        pub regions: MemoryFigures,
        /// The most live bytes of heap and regions together in any call, above the level at entry.
        pub peak: u64,
        /// Whether several threads worked for the call that had that peak.
        pub peak_is_shared: bool,
        /// How far the calls raised the process's resident peak, if that was read.
        pub resident_rise: Option<u64>,
        /// The part of that rise which is code and other mapped files.
        pub mapped_rise: Option<u64>,
        /// The run's resident peak. Only the total has it, and only if rises were read.
        #[cfg_attr(feature = "json", serde(skip))]
        pub resident_peak: Option<u64>,
        pub self_held: Option<Held>,
        /// The part of the self bytes that other threads asked for meanwhile, with no context.
        pub self_adopted: u64,
        /// Segment bytes taken, whether or not they were given back.
        pub self_segment_bytes: u64,
        /// The most segment bytes held at once, above the level at entry.
        pub segment_peak: Option<u64>,
        /// Allocated bytes per call. It may hold fewer values than there were calls (in an overflow
        /// row), and its sum need not equal the bytes allocated (while scopes are open).
        pub per_call: Distribution,
        /// The bytes of each unit's largest call.
        pub worst_units: Map<String, u64>,
        /// Formats 2 and 3 recorded those two for each kind of memory. They are kept for a row that
        /// used both.
        pub by_kind: Map<Memory, Spread>,
        /// By ticket: 1 for each report that found the scope open, and minus that count in the report
        /// in which it closed. So the entries of a closed scope cancel in a merge.
        pub open_scopes: Map<u64, i64>,
        /// Region bytes by region and type. Views put any that are missing under `Other`.
        #[cfg_attr(feature = "json", serde(with = "crate::format::pairs"))]
        pub types: Map<(RegionKey, TypeKey), TypeTally>,
        pub growth: Growth,
        #[cfg_attr(feature = "json", serde(skip))]
        pub marks: Marks,
        /// The saved words of marks that only a newer release knows.
        #[cfg_attr(feature = "json", serde(skip))]
        pub unknown_marks: Set<String>,
        #[cfg_attr(feature = "json", serde(skip))]
        pub sites: Sites,
        /// A few of the largest stacks of each unit that `worst_units` or `growth` names.
        #[cfg_attr(feature = "json", serde(skip))]
        pub unit_sites: Map<String, Sites>,
    }
}

sparse! {
    /// The figures of one kind of memory: the heap, or regions.
    #[derive(Copy)]
    pub struct MemoryFigures {
        pub self_allocated: u64,
        /// `None` if requests were not counted.
        pub self_requests: Option<u64>,
        pub retained: i64,
        pub peak: u64,
    }
}

sparse! {
    /// See [`Figures::by_kind`].
    pub struct Spread {
        pub per_call: Distribution,
        pub worst_units: Map<String, u64>,
    }
}

counts! {
    /// Bytes at the run's peak, and when the report was taken.
    Held { at_peak, at_end }
}

counts!(TypeTally { count, allocated, released });

impl Figures {
    /// Adds the calls of `other`. Each step is commutative and associative, even on overflow.
    #[inline(never)]
    pub fn merge(&mut self, other: &Self) {
        let true = HAS_FIGURES else { return };
        // The distribution of only some of the calls would mislead.
        let is_unknown = |it: &Self| it.calls > 0 && it.per_call.count == 0;
        if is_unknown(self) || is_unknown(other) {
            self.per_call = Distribution::default();
        } else {
            self.per_call.merge(&other.per_call);
        }
        self.merge_self(other);
        self.merge_levels(other);
        self.merge_parts(other);
        self.worst_units.merge(&other.worst_units, raise);
        self.growth.merge(&other.growth);
        // Only a saved report has figures by kind, and whatever can load one has lines too.
        if HAS_LINES {
            self.by_kind.merge(&other.by_kind, |own, more| {
                own.per_call.merge(&more.per_call);
                own.worst_units.merge(&more.worst_units, raise);
            });
            self.unit_sites.merge(&other.unit_sites, Sites::merge);
        }
        self.open_scopes.merge(&other.open_scopes, |own, more| *own = own.wrapping_add(*more));
        self.open_scopes.retain(|&count| count != 0);
    }

    /// Adds only the sums and marks that leave nested scopes out.
    pub(crate) fn merge_self(&mut self, other: &Self) {
        add(&mut self.calls, other.calls);
        add(&mut self.self_segment_bytes, other.self_segment_bytes);
        add(&mut self.self_adopted, other.self_adopted);
        other.self_held.inspect(|held| self.self_held.get_or_insert_default().merge(held));
        self.merge_kinds(other, MemoryFigures::merge_self);
        self.marks = self.marks.union(other.marks);
        self.unknown_marks.extend(other.unknown_marks.iter().cloned());
    }

    /// Adds only what the self bytes are made of.
    pub(crate) fn merge_parts(&mut self, other: &Self) {
        self.types.merge(&other.types, TypeTally::merge);
        self.sites.merge(&other.sites);
    }

    /// Adds only the figures that were read at entry and exit, and so cover nested scopes.
    pub(crate) fn merge_levels(&mut self, other: &Self) {
        (self.peak, self.peak_is_shared) =
            (self.peak, self.peak_is_shared).max((other.peak, other.peak_is_shared));
        self.add_rises(other);
        self.segment_peak = self.segment_peak.max(other.segment_peak);
        add_known(&mut self.nanos, other.nanos);
        self.merge_kinds(other, |own, more| {
            own.retained = own.retained.wrapping_add(more.retained);
            own.peak = own.peak.max(more.peak);
        });
    }

    /// Adds only the rises of resident memory.
    pub fn add_rises(&mut self, other: &Self) {
        add_known(&mut self.resident_rise, other.resident_rise);
        add_known(&mut self.mapped_rise, other.mapped_rise);
    }

    fn merge_kinds(&mut self, other: &Self, merge: fn(&mut MemoryFigures, &MemoryFigures)) {
        merge(&mut self.regions, &other.regions);
        other.heap.inspect(|heap| merge(self.heap.get_or_insert_default(), heap));
    }
}

impl MemoryFigures {
    pub(crate) fn merge_self(&mut self, other: &Self) {
        // A count that leaves out the requests for some of the bytes would mislead.
        let is_uncounted = |it: &Self| it.self_requests.is_none() && it.self_allocated > 0;
        if is_uncounted(self) || is_uncounted(other) {
            self.self_requests = None;
        } else {
            add_known(&mut self.self_requests, other.self_requests);
        }
        add(&mut self.self_allocated, other.self_allocated);
    }
}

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

#[inline]
pub(crate) fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

pub(crate) fn raise(most: &mut u64, other: &u64) {
    *most = (*most).max(*other);
}

/// Adds to a figure that may not have been recorded. The sum is known if either part is.
pub(crate) fn add_known(total: &mut Option<u64>, more: Option<u64>) {
    if let Some(more) = more {
        add(total.get_or_insert(0), more);
    }
}
