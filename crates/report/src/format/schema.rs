//! The records of a saved report, where they differ from those in memory.
//!
//! Rows are a flat list with depths, so that the JSON nests no deeper than any reader allows. Maps
//! are lists, so that a repeated key is noticed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{remote, statistic, tree::Rows};
use crate::model::peak::Space;
use crate::model::run::{Notices, Shared, Target};
use crate::model::sites::Frame;
use crate::model::timeline::TrackRecord;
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
    pub(super) passes: Rows,
    pub(super) peak: Option<Peak>,
    #[serde(default)]
    pub(super) most_live: Vec<TypeBytes>,
    #[serde(default)]
    pub(super) tracks: Vec<TrackRecord>,
    #[serde(default, deserialize_with = "statistic::read_list")]
    pub(super) statistics: Statistics,
    // Version 1 has none of the rest.
    #[serde(default)]
    pub(super) targets: BTreeSet<Target>,
    #[serde(default)]
    pub(super) heap_peak: u64,
    #[serde(default)]
    pub(super) notices: Notices,
    #[serde(default)]
    pub(super) shared: Shared,
    #[serde(default)]
    pub(super) frames: Vec<Frame>,
    pub(super) process: Option<Process>,
    pub(super) site_interval: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Process {
    pub(super) live: u64,
    pub(super) peak: u64,
    pub(super) path: Vec<Step>,
    pub(super) unit: Option<String>,
    pub(super) resident: Option<u64>,
    pub(super) peak_resident: Option<u64>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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

/// The entries as a map, unless a key repeats.
pub(super) fn unique<K: Ord, V>(
    entries: impl ExactSizeIterator<Item = (K, V)>,
) -> Option<BTreeMap<K, V>> {
    let count = entries.len();
    Some(BTreeMap::from_iter(entries)).filter(|map| map.len() == count)
}
