//! The moment of most live bytes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::figures::sum;
use super::keys::{RegionKey, RowKind};
use super::name::path_label;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct PeakRecord {
    /// Live bytes of the family: equals the sum of `holders`, and `space.allocated`.
    pub live: u64,
    /// The row that was running, from the top level down.
    pub path: Vec<(RowKind, String)>,
    pub unit: Option<String>,
    pub holders: BTreeMap<RegionKey, u64>,
    /// The family's segment bytes at that moment; `None` for a foreign arena.
    pub space: Option<Space>,
}

/// Segment bytes = allocated + tails + free + headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub struct Space {
    pub allocated: u64,
    pub tails: u64,
    pub free: u64,
    pub headers: u64,
    /// The part of `allocated` in buffers that collections outgrew or dropped.
    pub left_behind: u64,
}

/// The moment at which one family of regions held most live bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peak(pub(crate) PeakRecord);

impl Peak {
    /// The family's live bytes.
    pub fn live(&self) -> u64 {
        self.0.live
    }

    /// The kind and name of the row that was running and of those around it, from the top down.
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &str)> {
        self.0.path.iter().map(|(kind, name)| (*kind, name.as_str()))
    }

    /// The unit that was being compiled, if one was set.
    pub fn unit(&self) -> Option<&str> {
        self.0.unit.as_deref()
    }

    /// Live bytes by region name, largest first. They add up to [`live`](Self::live).
    pub fn holders(&self) -> Vec<(&RegionKey, u64)> {
        let mut holders: Vec<_> = self.0.holders.iter().map(|(key, &live)| (key, live)).collect();
        holders.sort_by_key(|&(_, live)| Reverse(live));
        holders
    }

    /// How the family's segments were used. A foreign arena does not tell.
    pub fn waste(&self) -> Option<Waste> {
        self.0.space.map(Waste)
    }
}

/// The row that was running at a peak, as text views show it.
pub fn peak_label(peak: &Peak) -> String {
    path_label(peak.path())
}

/// Where a family's segment bytes had gone at the [`Peak`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waste(Space);

impl Waste {
    /// Bytes held from the provider: allocated, tails, free and headers together.
    pub fn segment_bytes(&self) -> u64 {
        sum([self.allocated(), self.tails(), self.free(), self.headers()])
    }

    /// Bytes handed out and not yet released.
    pub fn allocated(&self) -> u64 {
        self.0.allocated
    }

    /// The part of [`allocated`](Self::allocated) in buffers that collections outgrew or dropped.
    pub fn left_behind(&self) -> u64 {
        self.0.left_behind
    }

    /// The ends of segments that were abandoned because a request did not fit.
    pub fn tails(&self) -> u64 {
        self.0.tails
    }

    /// Bytes still available in the regions' current segments.
    pub fn free(&self) -> u64 {
        self.0.free
    }

    /// The segments' own bookkeeping.
    pub fn headers(&self) -> u64 {
        self.0.headers
    }
}
