//! A row's figures, as the recorder fills them in, and how they merge.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::{add, add_known, merge_maxima};
use super::distribution::Distribution;
use super::growth::Growth;
use super::keys::{RegionKey, TypeKey};
use super::mark::Marks;
use super::stacks::Sites;

/// Fields that start with `self_` leave nested scopes out, as do `types` and `sites`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub calls: u64,
    /// Wall time, if time was on.
    pub nanos: Option<u64>,
    pub marks: Marks,
    /// The saved words of marks that only a newer release knows.
    pub unknown_marks: BTreeSet<String>,
    /// By ticket: 1 for each report that found the scope open, and minus that count in the report
    /// in which it closed. So the entries of a closed scope cancel in a merge.
    pub open_scopes: BTreeMap<u64, i64>,
    pub regions: MemoryFigures,
    /// `None` unless the heap was counted.
    pub heap: Option<MemoryFigures>,
    /// This and the next two are those of [`MemoryFigures`], for heap and regions together.
    pub peak: u64,
    pub per_call: Distribution,
    pub worst_units: BTreeMap<String, u64>,
    /// Segment bytes taken, whether or not they were given back.
    pub self_segment_bytes: u64,
    /// The most segment bytes held at once, above the level at entry.
    pub segment_peak: Option<u64>,
    pub self_held: Option<Held>,
    /// The part of the self bytes that threads with no pass or context of their own asked for.
    pub self_adopted: u64,
    /// Region bytes by region and type. Views put any that are missing under `Other`.
    pub types: BTreeMap<(RegionKey, TypeKey), TypeTally>,
    pub sites: Sites,
    /// A few of the largest stacks of each unit that `worst_units` or `growth` names.
    pub unit_sites: BTreeMap<String, Sites>,
    pub growth: Growth,
}

/// The figures of one kind of memory: the heap, or regions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryFigures {
    pub self_allocated: u64,
    pub self_requests: Option<u64>,
    pub retained: i64,
    pub peak: u64,
    /// Allocated bytes per call. It may hold fewer values than there were calls (in an overflow
    /// row), and its sum need not equal the bytes allocated (while scopes are open).
    pub per_call: Distribution,
    /// The bytes of each unit's largest call.
    pub worst_units: BTreeMap<String, u64>,
}

/// Bytes at the run's peak, and when the report was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Held {
    pub at_peak: u64,
    pub at_end: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeTally {
    pub count: u64,
    pub allocated: u64,
    pub released: u64,
}

impl Figures {
    /// Adds the calls of `other`. Each step is commutative and associative, even on overflow.
    pub fn merge(&mut self, other: &Self) {
        self.merge_self(other);
        self.merge_levels(other);
        self.merge_parts(other);
        self.per_call.merge(&other.per_call);
        merge_maxima(&mut self.worst_units, &other.worst_units);
        self.merge_kinds(other, |own, more| {
            own.per_call.merge(&more.per_call);
            merge_maxima(&mut own.worst_units, &more.worst_units);
        });
        self.growth.merge(&other.growth);
        for (unit, sites) in &other.unit_sites {
            self.unit_sites.entry(unit.clone()).or_default().merge(sites);
        }
        for (&ticket, &more) in &other.open_scopes {
            let count = self.open_scopes.remove(&ticket).unwrap_or(0).wrapping_add(more);
            self.open_scopes.extend((count != 0).then_some((ticket, count)));
        }
    }

    /// Adds only the sums and marks that leave nested scopes out.
    pub(crate) fn merge_self(&mut self, other: &Self) {
        add(&mut self.calls, other.calls);
        add(&mut self.self_segment_bytes, other.self_segment_bytes);
        add(&mut self.self_adopted, other.self_adopted);
        if let Some(held) = other.self_held {
            self.self_held.get_or_insert_default().merge(held);
        }
        self.merge_kinds(other, |own, more| {
            add(&mut own.self_allocated, more.self_allocated);
            add_known(&mut own.self_requests, more.self_requests);
        });
        self.marks = self.marks.union(other.marks);
        self.unknown_marks.extend(other.unknown_marks.iter().cloned());
    }

    /// Adds only what the self bytes are made of.
    pub(crate) fn merge_parts(&mut self, other: &Self) {
        for (key, tally) in &other.types {
            self.types.entry(key.clone()).or_default().merge(tally);
        }
        self.sites.merge(&other.sites);
    }

    /// Adds only the figures that were read at entry and exit, and so cover nested scopes.
    pub(crate) fn merge_levels(&mut self, other: &Self) {
        self.peak = self.peak.max(other.peak);
        self.segment_peak = self.segment_peak.max(other.segment_peak);
        add_known(&mut self.nanos, other.nanos);
        self.merge_kinds(other, |own, more| {
            own.retained = own.retained.wrapping_add(more.retained);
            own.peak = own.peak.max(more.peak);
        });
    }

    fn merge_kinds(&mut self, other: &Self, merge: fn(&mut MemoryFigures, &MemoryFigures)) {
        merge(&mut self.regions, &other.regions);
        if let Some(heap) = &other.heap {
            merge(self.heap.get_or_insert_default(), heap);
        }
    }
}

impl Held {
    pub(crate) fn merge(&mut self, other: Self) {
        add(&mut self.at_peak, other.at_peak);
        add(&mut self.at_end, other.at_end);
    }
}

impl TypeTally {
    pub fn merge(&mut self, other: &Self) {
        add(&mut self.count, other.count);
        add(&mut self.allocated, other.allocated);
        add(&mut self.released, other.released);
    }
}
