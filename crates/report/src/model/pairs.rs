//! Saves a map as a list of `[key, value]`, since the keys of a JSON object can only be strings.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

pub(crate) fn serialize<S: Serializer>(
    map: &BTreeMap<impl Serialize, impl Serialize>,
    json: S,
) -> Result<S::Ok, S::Error> {
    json.collect_seq(map)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>, K, V>(
    json: D,
) -> Result<BTreeMap<K, V>, D::Error>
where
    (K, V): Deserialize<'de>,
    K: Ord,
{
    unique(Vec::deserialize(json)?.into_iter())
        .ok_or_else(|| Error::custom("a key is listed twice"))
}

/// The entries as a map, unless a key repeats.
pub(crate) fn unique<K: Ord, V>(
    entries: impl ExactSizeIterator<Item = (K, V)>,
) -> Option<BTreeMap<K, V>> {
    let count = entries.len();
    Some(BTreeMap::from_iter(entries)).filter(|map| map.len() == count)
}
