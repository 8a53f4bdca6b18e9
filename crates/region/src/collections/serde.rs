//! Serialising the box and the collections, and deserialising them into a region.

#![forbid(unsafe_code)]

use core::fmt;
use core::hash::Hash;
use core::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::{HashMap, HashSet, String, Vec};
use crate::Region;
use crate::boxed::Box;
use crate::boxed::contents::CloneIntoBox;
use crate::forward::forward;

forward!(impl[T: ?Sized] Serialize for Box<'_, T> => T, by T);
forward!(impl[] Serialize for String<'_> => str, by str);
forward!(impl[T] Serialize for Vec<'_, T> => [T], by T);

impl<K: Serialize> Serialize for HashSet<'_, K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

impl<K: Serialize, V: Serialize> Serialize for HashMap<'_, K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

/// A type that serde can read, given a region to put its contents in.
///
/// The box and the collections have this, however they are nested, and so has every type that is
/// `Deserialize`. For a type of your own that holds them, write a visitor that reads each such
/// field with a [`Seed`].
///
/// It needs the feature `serde`.
///
/// ```
/// # use regionscope_region::{Region, collections::{DeserializeIn, HashMap, String, Vec}};
/// let region = Region::new();
/// let mut json = serde_json::Deserializer::from_str(r#"{"entry": [1, 2]}"#);
/// let successors = HashMap::<String, Vec<u32>>::deserialize_in(&mut json, &region)?;
/// assert_eq!(successors["entry"], [1, 2]);
/// # Ok::<(), serde_json::Error>(())
/// ```
pub trait DeserializeIn<'de, 'r>: Sized {
    /// Reads a value. The region's limit applies as it does to any collection that grows.
    fn deserialize_in<D: Deserializer<'de>>(input: D, region: &'r Region)
    -> Result<Self, D::Error>;
}

/// serde's `DeserializeSeed` for a `T` that goes in a region. It needs the feature `serde`.
pub struct Seed<'r, T> {
    region: &'r Region,
    makes: PhantomData<fn() -> T>,
}

impl<'r, T> Seed<'r, T> {
    /// A seed for one value.
    pub fn new(region: &'r Region) -> Self {
        Self { region, makes: PhantomData }
    }
}

impl<T> fmt::Debug for Seed<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Seed").field(self.region).finish()
    }
}

impl<'de, 'r, T: DeserializeIn<'de, 'r>> DeserializeSeed<'de> for Seed<'r, T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<T, D::Error> {
        T::deserialize_in(input, self.region)
    }
}

macro_rules! deserialize_in {
    ($([$($generics:tt)*] $owner:ty => |$input:ident, $region:ident| $body:expr),*) => {$(
        impl<'de, 'r, $($generics)*> DeserializeIn<'de, 'r> for $owner {
            fn deserialize_in<D: Deserializer<'de>>($input: D, $region: &'r Region) -> Result<Self, D::Error> {
                $body
            }
        }
    )*};
}

deserialize_in! {
    [T: Deserialize<'de>] T => |input, _region| T::deserialize(input),
    [T: DeserializeIn<'de, 'r>] Box<'r, T> => |input, region| {
        T::deserialize_in(input, region).map(|value| Box::new_in(value, region))
    },
    [T: DeserializeIn<'de, 'r>] Box<'r, [T]> => |input, region| {
        Vec::deserialize_in(input, region).map(Vec::into_boxed_slice)
    },
    [] Box<'r, str> => |input, region| {
        input.deserialize_str(TextVisitor(|text: &str| text.clone_into_box(region)))
    },
    [] String<'r> => |input, region| {
        input.deserialize_str(TextVisitor(|text: &str| String::from_str_in(text, region)))
    },
    [T: DeserializeIn<'de, 'r>] Vec<'r, T> => |input, region| {
        input.deserialize_seq(Sequence(Vec::new_in(region), Seed::<T>::new(region)))
    },
    [K: DeserializeIn<'de, 'r> + Eq + Hash] HashSet<'r, K> => |input, region| {
        input.deserialize_seq(Sequence(HashSet::new_in(region), Seed::<K>::new(region)))
    },
    [K: DeserializeIn<'de, 'r> + Eq + Hash, V: DeserializeIn<'de, 'r>] HashMap<'r, K, V> => |input, region| {
        input.deserialize_map(Map(HashMap::new_in(region), region))
    }
}

/// Reads a string, and makes a value of it.
struct TextVisitor<F>(F);

impl<T, F: FnOnce(&str) -> T> Visitor<'_> for TextVisitor<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<T, E> {
        match str::from_utf8(bytes) {
            Ok(text) => self.visit_str(text),
            Err(_) => Err(E::invalid_value(de::Unexpected::Bytes(bytes), &self)),
        }
    }
}

/// Fills a collection from a sequence. It reserves nothing, since the input may lie about its length.
struct Sequence<'r, C, T>(C, Seed<'r, T>);

impl<'de, 'r, C: Extend<T>, T: DeserializeIn<'de, 'r>> Visitor<'de> for Sequence<'r, C, T> {
    type Value = C;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<C, A::Error> {
        while let Some(item) = items.next_element_seed(Seed::new(self.1.region))? {
            self.0.extend([item]);
        }
        Ok(self.0)
    }
}

/// Fills a hash map. Of two entries with one key, the later is kept.
struct Map<'r, K, V>(HashMap<'r, K, V>, &'r Region);

impl<'de, 'r, K, V> Visitor<'de> for Map<'r, K, V>
where
    K: DeserializeIn<'de, 'r> + Eq + Hash,
    V: DeserializeIn<'de, 'r>,
{
    type Value = HashMap<'r, K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let Self(mut map, region) = self;
        while let Some((key, value)) =
            entries.next_entry_seed(Seed::new(region), Seed::new(region))?
        {
            map.insert(key, value);
        }
        Ok(map)
    }
}
