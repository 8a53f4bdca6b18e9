//! The moment of most live bytes.

use std::cmp::Reverse;

use crate::name::path_label;
use crate::size::sum;
use crate::{RegionKey, RowKind, record};

/// The moment at which one family of regions held most live bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peak(pub(crate) record::Peak);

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

    /// The path as text views show it.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        if self.0.path.is_empty() {
            return RowKind::Outside.label("");
        }
        path_label(self.path())
    }
}

/// Where a family's segment bytes had gone at the [`Peak`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waste(record::Space);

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
