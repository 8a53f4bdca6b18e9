//! The records of a saved report, where they differ from those in memory.
//!
//! Rows are a flat list with depths, so that the JSON nests no deeper than any reader allows. Maps
//! are lists, so that a repeated key is noticed.

use serde::{Deserialize, Serialize};

use super::{remote, statistic};
use crate::record::{Space, Track};
use crate::{RegionKey, RowKind, Statistics, TypeKey};

/// What every version of the format has.
#[derive(Deserialize)]
#[serde(expecting = "a report")]
pub(super) struct Header {
    pub(super) format: String,
    pub(super) version: u64,
}

#[derive(Deserialize)]
pub(super) struct Body {
    pub(super) passes: Vec<Row>,
    pub(super) peak: Option<Peak>,
    #[serde(default)]
    pub(super) most_live: Vec<TypeBytes>,
    #[serde(default)]
    pub(super) tracks: Vec<Track>,
    #[serde(default, deserialize_with = "statistic::read_list")]
    pub(super) statistics: Statistics,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a row")]
pub(super) struct Row {
    pub(super) depth: usize,
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "is_default", with = "remote::RowKind")]
    pub(super) kind: RowKind,
    pub(super) order: u32,
    pub(super) calls: u64,
    pub(super) allocated: u64,
    pub(super) self_allocated: u64,
    pub(super) retained: i64,
    pub(super) peak: u64,
    pub(super) segment_bytes: u64,
    pub(super) self_segment_bytes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) nanos: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) marks: Vec<Mark>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) per_call: remote::Distribution,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) worst_units: Vec<UnitBytes>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) types: Vec<Tally>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Mark(#[serde(with = "remote::Mark")] pub(super) crate::Mark);

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    #[serde(with = "remote::RegionKey")]
    pub(super) region: RegionKey,
    #[serde(with = "remote::TypeKey")]
    pub(super) r#type: TypeKey,
    pub(super) count: u64,
    pub(super) allocated: u64,
    pub(super) released: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Peak {
    pub(super) live: u64,
    pub(super) path: Vec<Step>,
    pub(super) unit: Option<String>,
    pub(super) holders: Vec<RegionBytes>,
    pub(super) waste: Option<Space>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "is_default", with = "remote::RowKind")]
    pub(super) kind: RowKind,
}

#[derive(Serialize, Deserialize)]
pub(super) struct UnitBytes {
    pub(super) unit: String,
    pub(super) bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RegionBytes {
    #[serde(with = "remote::RegionKey")]
    pub(super) region: RegionKey,
    pub(super) bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TypeBytes {
    #[serde(with = "remote::TypeKey")]
    pub(super) r#type: TypeKey,
    pub(super) bytes: u64,
}
