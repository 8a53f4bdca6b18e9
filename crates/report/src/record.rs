//! The plain data inside a [`Report`](crate::Report), as the profiler fills it in.
//!
//! Not part of the public API. `Report: From<record::Report>` puts it in canonical order.

use std::collections::BTreeMap;

pub use crate::distribution::{Distribution, Recorder};
pub use crate::keys::{RegionKey, RowKind, TypeKey};
pub use crate::mark::{Mark, Marks};
pub use crate::name::Escaped;
pub use crate::size::Kb;

/// The most levels of [`RowKind::Pass`] rows in a report.
pub const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The top-level rows.
    pub passes: Vec<Pass>,
    /// The moment at which one family held most live bytes. Merge: the higher; ties by name.
    pub peak: Option<Peak>,
    /// Most bytes of each type live at once in one family. Empty without the census. Merge: max.
    pub most_live: BTreeMap<TypeKey, u64>,
    /// One per profile that kept a timeline. Merge: all of them.
    pub tracks: Vec<Track>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pass {
    /// `Pass` rows have the user's name (any text, maybe empty); the other kinds have an empty one.
    pub name: String,
    pub kind: RowKind,
    /// Position among its siblings when first seen. Merge: min. Rows sort by (kind, order, name).
    pub order: u32,
    pub calls: u64,
    /// `allocated` is this plus the children's `allocated`.
    pub self_allocated: u64,
    /// `segment_bytes` is this plus the children's `segment_bytes`.
    pub self_segment_bytes: u64,
    pub retained: i64,
    pub peak: u64,
    /// Wall time, nested scopes included, if time was on.
    pub nanos: Option<u64>,
    pub marks: Marks,
    /// Allocated bytes per call, nested scopes included. May hold fewer values than `calls`
    /// (overflow rows), and its sum need not equal `allocated` (open scopes).
    pub per_call: Distribution,
    /// Unit label to the bytes of its largest call. Merge: union, max per label, no cap.
    pub worst_units: BTreeMap<String, u64>,
    /// The row's self bytes by (region name, type). Their `allocated` sums to at most
    /// `self_allocated`; views put whatever is missing under [`TypeKey::Other`].
    pub types: BTreeMap<(RegionKey, TypeKey), Tally>,
    /// At most [`MAX_DEPTH`] levels of `Pass` rows, and one overflow row under them.
    pub children: Vec<Pass>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub count: u64,
    pub allocated: u64,
    pub released: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peak {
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
pub struct Space {
    pub allocated: u64,
    pub tails: u64,
    pub free: u64,
    pub headers: u64,
    /// The part of `allocated` in buffers that collections outgrew or dropped.
    pub left_behind: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Track {
    /// When the track began, in microseconds since 1970; spans count from here.
    pub start_micros: u64,
    /// Scope names and unit labels that spans refer to by index.
    pub names: Vec<String>,
    /// In order of entry.
    pub spans: Vec<Span>,
    /// Scopes that came after the timeline was full.
    pub dropped: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Span {
    pub name: u32,
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Option::is_none"))]
    pub unit: Option<u32>,
    pub start_nanos: u64,
    pub nanos: u64,
    pub allocated: u64,
    /// Live bytes of the scope's family: absolute levels.
    pub live_at_entry: u64,
    pub live_at_exit: u64,
    pub most_live: u64,
}
