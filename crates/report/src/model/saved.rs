//! How the model's types derive their saved form.

/// Declares a struct that is saved without the fields that have their default value.
macro_rules! sparse {
    ($(#[$about:meta])* pub struct $name:ident { $($(#[$note:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize), serde(default))]
        pub struct $name {$(
            $(#[$note])*
            #[cfg_attr(feature = "json", serde(skip_serializing_if = "crate::model::saved::is_default"))]
            pub $field: $type,
        )*}
    };
}

pub(crate) use sparse;

#[cfg(feature = "json")]
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Saves a map as a list of `[key, value]`, since the keys of a JSON object can only be strings.
#[cfg(feature = "json")]
pub(crate) mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(
        map: &BTreeMap<impl Serialize, impl Serialize>,
        json: S,
    ) -> Result<S::Ok, S::Error> {
        json.collect_seq(map)
    }

    pub(crate) fn deserialize<'de, D, K, V>(json: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        D: Deserializer<'de>,
        (K, V): Deserialize<'de>,
        K: Ord,
    {
        unique(Vec::deserialize(json)?).map_err(Error::custom)
    }

    /// The entries as a map, unless a key repeats.
    pub(crate) fn unique<K: Ord, V>(
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<BTreeMap<K, V>, &'static str> {
        let mut map = BTreeMap::new();
        let is_unique = entries.into_iter().all(|(key, value)| map.insert(key, value).is_none());
        if is_unique { Ok(map) } else { Err("lists a name twice") }
    }
}
