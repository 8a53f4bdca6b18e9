//! The saved forms of maps: an object, or a list of `[key, value]` if the keys are not strings.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Checked;
use crate::model::{Map, Order};

impl<K: Serialize, V: Serialize> Serialize for Map<K, V> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K: Deserialize<'de> + Ord, V: Deserialize<'de>> Deserialize<'de> for Map<K, V> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Ok(Self(BTreeMap::deserialize(json)?.into_iter().collect()))
    }
}

pub(crate) mod pairs {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        map: &[impl Serialize],
        json: S,
    ) -> Result<S::Ok, S::Error> {
        map.serialize(json)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, K: Ord, V>(
        json: D,
    ) -> Result<Map<K, V>, D::Error>
    where
        (K, V): Deserialize<'de>,
    {
        unique(Vec::deserialize(json)?).map_err(serde::de::Error::custom)
    }
}

/// The entries as a map, unless a key repeats.
pub(super) fn unique<K: Ord, V>(entries: impl IntoIterator<Item = (K, V)>) -> Checked<Map<K, V>> {
    let mut map = Map(Vec::from_iter(entries));
    map.0.order_by(|a, b| a.0.cmp(&b.0));
    map.is_sorted_by(|a, b| a.0 < b.0).then_some(map).ok_or("lists a name twice")
}
