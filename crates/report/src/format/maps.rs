//! The saved forms of maps: an object, or a list of `[key, value]` if the keys are not strings.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Checked;
use crate::model::Map;

impl<K: Serialize, V: Serialize> Serialize for Map<K, V> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K: Deserialize<'de> + Ord, V: Deserialize<'de> + Default> Deserialize<'de> for Map<K, V> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::deserialize(json)?.into_iter().collect())
    }
}

pub(crate) mod pairs {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        map: &Map<impl Serialize, impl Serialize>,
        json: S,
    ) -> Result<S::Ok, S::Error> {
        json.collect_seq(map.iter())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, K: Ord, V: Default>(
        json: D,
    ) -> Result<Map<K, V>, D::Error>
    where
        (K, V): Deserialize<'de>,
    {
        unique(Vec::deserialize(json)?).map_err(serde::de::Error::custom)
    }
}

/// The entries as a map, unless a key repeats.
pub(super) fn unique<K: Ord, V: Default>(
    entries: impl IntoIterator<Item = (K, V)>,
) -> Checked<Map<K, V>> {
    let mut count = 0;
    let map = Map::from_iter(entries.into_iter().inspect(|_| count += 1));
    if map.iter().count() == count { Ok(map) } else { Err("lists a name twice") }
}
