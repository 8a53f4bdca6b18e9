//! A row's figures, as the recorder fills them in, and how they merge.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use regionscope_tally::uncounted;

use super::distribution::Distribution;
use super::growth::Growth;
use super::keys::{RegionKey, TypeKey};
use super::mark::Marks;
use super::sites::Sites;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub calls: u64,
    pub self_allocated: u64,
    pub self_segment_bytes: u64,
    pub retained: i64,
    /// What it retained in a family that no scope around it watches. The total adds this to what
    /// the top-level rows retained.
    pub retained_elsewhere: i64,
    pub peak: u64,
    /// Wall time, nested scopes included, if time was on.
    pub nanos: Option<u64>,
    pub marks: Marks,
    /// `None` unless the heap was counted.
    pub heap: Option<Box<HeapFigures>>,
    pub detail: BoxedDetail,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HeapFigures {
    pub self_allocated: u64,
    /// Requests to the allocator, without nested scopes.
    pub self_calls: u64,
    pub retained: i64,
    pub peak: u64,
    pub per_call: Distribution,
    pub worst_units: BTreeMap<String, u64>,
}

/// The figures that are collections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detail {
    /// Allocated bytes per call, nested scopes included. It may hold fewer values than `calls` (in
    /// an overflow row), and its sum need not equal `allocated` (while scopes are open).
    pub per_call: Distribution,
    /// The bytes of each unit's largest call.
    pub worst_units: BTreeMap<String, u64>,
    /// The row's self bytes by region and type. Views put any that are missing under `Other`.
    pub types: BTreeMap<(RegionKey, TypeKey), Tally>,
    /// The saved words of marks that only a newer release knows.
    pub unknown_marks: BTreeSet<String>,
    /// By ticket: 1 for each report that found the scope open, and minus that count in the report
    /// in which it closed. So the entries of a closed scope cancel in a merge.
    pub open_scopes: BTreeMap<u64, i64>,
    pub sites: Sites,
    pub growth: Growth,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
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
        if let Some(other) = &other.detail.0 {
            self.detail.per_call.merge(&other.per_call);
            merge_maxima(&mut self.detail.worst_units, &other.worst_units);
            self.detail.growth.merge(&other.growth);
            for (&ticket, &more) in &other.open_scopes {
                let count = self.detail.open_scopes.remove(&ticket).unwrap_or(0).wrapping_add(more);
                self.detail.open_scopes.extend((count != 0).then_some((ticket, count)));
            }
        }
        if let Some((heap, other)) = self.heap_beside(other) {
            heap.per_call.merge(&other.per_call);
            merge_maxima(&mut heap.worst_units, &other.worst_units);
        }
    }

    /// Adds only the sums and marks that leave nested scopes out.
    pub(crate) fn merge_self(&mut self, other: &Self) {
        add(&mut self.calls, other.calls);
        add(&mut self.self_allocated, other.self_allocated);
        add(&mut self.self_segment_bytes, other.self_segment_bytes);
        self.retained_elsewhere = self.retained_elsewhere.wrapping_add(other.retained_elsewhere);
        if let Some((heap, other)) = self.heap_beside(other) {
            add(&mut heap.self_allocated, other.self_allocated);
            add(&mut heap.self_calls, other.self_calls);
        }
        self.marks = self.marks.union(other.marks);
        for word in &other.detail.unknown_marks {
            self.detail.unknown_marks.insert(word.clone());
        }
    }

    /// Adds only what the self bytes are made of.
    pub(crate) fn merge_parts(&mut self, other: &Self) {
        for (key, tally) in &other.detail.types {
            self.detail.types.entry(key.clone()).or_default().merge(tally);
        }
        for (stack, bytes) in other.detail.sites.iter() {
            self.detail.sites.add(uncounted(|| stack.into()), bytes);
        }
    }

    /// Adds only the figures that were read at entry and exit, and so cover nested scopes.
    pub(crate) fn merge_levels(&mut self, other: &Self) {
        self.retained = self.retained.wrapping_add(other.retained);
        self.peak = self.peak.max(other.peak);
        self.nanos = self.nanos.into_iter().chain(other.nanos).reduce(u64::saturating_add);
        if let Some((heap, other)) = self.heap_beside(other) {
            heap.retained = heap.retained.wrapping_add(other.retained);
            heap.peak = heap.peak.max(other.peak);
        }
    }

    /// The heap figures of both, if `other` has any to add.
    fn heap_beside<'a>(&mut self, other: &'a Self) -> Option<(&mut HeapFigures, &'a HeapFigures)> {
        other.heap.as_deref().map(|other| (&mut **self.heap.get_or_insert_default(), other))
    }
}

impl Tally {
    pub(crate) fn merge(&mut self, other: &Self) {
        add(&mut self.count, other.count);
        add(&mut self.allocated, other.allocated);
        add(&mut self.released, other.released);
    }
}

/// A [`Detail`] that takes no memory until it is written to, which keeps bare rows small.
#[derive(Clone, Debug, Default, Eq)]
pub struct BoxedDetail(Option<Box<Detail>>);

static NO_DETAIL: LazyLock<Detail> = LazyLock::new(Detail::default);

impl From<Detail> for BoxedDetail {
    fn from(detail: Detail) -> Self {
        Self((detail != *NO_DETAIL).then(|| Box::new(detail)))
    }
}

impl Deref for BoxedDetail {
    type Target = Detail;

    #[inline]
    fn deref(&self) -> &Detail {
        self.0.as_deref().unwrap_or(&NO_DETAIL)
    }
}

impl DerefMut for BoxedDetail {
    #[inline]
    fn deref_mut(&mut self) -> &mut Detail {
        self.0.get_or_insert_default()
    }
}

impl PartialEq for BoxedDetail {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

/// Adds to a figure, stopping at `u64::MAX`.
#[inline]
pub(crate) fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

/// Adds figures up, stopping at `u64::MAX`.
pub(crate) fn sum(figures: impl IntoIterator<Item = u64>) -> u64 {
    figures.into_iter().fold(0, u64::saturating_add)
}

pub(crate) fn merge_maxima<K: Ord + Clone>(into: &mut BTreeMap<K, u64>, from: &BTreeMap<K, u64>) {
    for (key, &value) in from {
        let most = into.entry(key.clone()).or_default();
        *most = value.max(*most);
    }
}
