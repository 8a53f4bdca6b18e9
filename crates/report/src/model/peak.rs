//! The moment of most live bytes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Order, RegionKey, RowKind, RowPath, sparse, sum};

sparse! {
    /// The moment at which heap and regions together held most live bytes.
    ///
    /// [`Row::held_at_peak`](crate::Row::held_at_peak) says which passes had asked for them.
    // A merge keeps the greater, so `live` must stay the first field.
    #[derive(PartialOrd, Ord)]
    pub struct Peak {
        #[doc(hidden)]
        pub live: u64,
        #[doc(hidden)]
        pub extent: Extent,
        /// Whether several threads made it together, so that it depends on their scheduling.
        #[doc(hidden)]
        pub is_shared: bool,
        #[doc(hidden)]
        pub path: RowPath,
        #[doc(hidden)]
        pub unit: Option<String>,
        /// When it came, in microseconds since 1970.
        #[doc(hidden)]
        pub micros: Option<u64>,
        #[doc(hidden)]
        #[cfg_attr(feature = "json", serde(with = "super::saved::pairs"))]
        pub regions: BTreeMap<RegionKey, Waste>,
        /// What a reader must know of a peak from an older format, in whole sentences.
        #[doc(hidden)]
        pub caveat: Option<String>,
    }
}

/// Whose bytes a peak counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
pub enum Extent {
    /// One family of regions, without the heap. Only formats 1 and 2 recorded this.
    Family,
    /// All that a plain profile saw.
    #[default]
    Profile,
    Process,
}

impl Peak {
    /// The live bytes.
    pub fn live(&self) -> u64 {
        self.live
    }

    /// The kind and name of the row that was running and of those around it, from the top down.
    ///
    /// With several threads, it is the row of whichever thread made the last request.
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &str)> {
        self.path.iter().map(|(kind, name)| (*kind, name.as_str()))
    }

    /// The unit that was being compiled there, if one was set.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// Live bytes by region name, largest first. The rest of [`live`](Self::live) was on the heap.
    pub fn holders(&self) -> Vec<(&RegionKey, u64)> {
        let holders = self.regions.iter().map(|(key, waste)| (key, waste.allocated));
        let mut holders = Vec::from_iter(holders.filter(|&(_, live)| live > 0));
        holders.order_by_key(|&(_, live)| Reverse(live));
        holders
    }

    /// How the segments of all regions were used. Foreign arenas do not tell, so it is `None` if
    /// there were no others.
    pub fn waste(&self) -> Option<Waste> {
        let all = |part: fn(&Waste) -> u64| sum(self.regions.values().map(part));
        let parts =
            [Waste::allocated, Waste::left_behind, Waste::tails, Waste::free, Waste::headers];
        let [allocated, left_behind, tails, free, headers] = parts.map(all);
        let waste = Waste { allocated, left_behind, tails, free, headers };
        (waste.segment_bytes() > waste.allocated).then_some(waste)
    }

    /// The same for the regions of each name, most segment bytes first. Formats 1 and 2 know it only
    /// for several names together, under [`RegionKey::Other`].
    pub fn waste_by_region(&self) -> Vec<(&RegionKey, Waste)> {
        if self.extent == Extent::Family && self.regions.len() > 1 {
            return Vec::from_iter(self.waste().map(|all| (&RegionKey::Other, all)));
        }
        let mut regions = Vec::from_iter(self.regions.iter().map(|(key, &waste)| (key, waste)));
        regions.order_by_key(|(_, waste)| Reverse(waste.segment_bytes()));
        regions
    }
}

/// Where the segment bytes of some regions had gone at the [`Peak`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Waste {
    #[doc(hidden)]
    pub allocated: u64,
    #[doc(hidden)]
    pub left_behind: u64,
    #[doc(hidden)]
    pub tails: u64,
    #[doc(hidden)]
    pub free: u64,
    #[doc(hidden)]
    pub headers: u64,
}

impl Waste {
    /// Bytes held from the provider: allocated, tails, free and headers together.
    pub fn segment_bytes(&self) -> u64 {
        sum([self.allocated, self.tails, self.free, self.headers])
    }

    /// Bytes handed out and not yet released.
    pub fn allocated(&self) -> u64 {
        self.allocated
    }

    /// The part of [`allocated`](Self::allocated) in buffers that collections outgrew or dropped.
    pub fn left_behind(&self) -> u64 {
        self.left_behind
    }

    /// The ends of segments that were abandoned because a request did not fit.
    pub fn tails(&self) -> u64 {
        self.tails
    }

    /// Bytes still available in the regions' current segments.
    pub fn free(&self) -> u64 {
        self.free
    }

    /// The segments' own bookkeeping.
    pub fn headers(&self) -> u64 {
        self.headers
    }
}
