//! A sorted map and a sorted set that are quick to compile.
//!
//! A report has twenty kinds of map, and `BTreeMap` is compiled anew for each. That was a quarter of
//! this crate's build time. An insertion here moves the later entries, so these are for small
//! collections, or for those that are filled in order.

use std::borrow::Borrow;
use std::ops::Deref;

use super::Order;

/// Entries in order of their keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Map<K, V>(pub(crate) Vec<(K, V)>);

impl<K: Ord + Clone, V: Default> Map<K, V> {
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.binary_search_by(|it| it.0.borrow().cmp(key)).ok().map(|at| &self.0[at].1)
    }

    /// The value of a key, which starts from its default.
    pub fn entry(&mut self, key: K) -> &mut V {
        let at = self.0.partition_point(|it| it.0 < key);
        if self.0.get(at).is_none_or(|it| it.0 != key) {
            // Many maps have one entry, and a vector would make room for four.
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            self.0.insert(at, (key, V::default()));
        }
        &mut self.0[at].1
    }

    /// Merges each value of `other` into that of the same key.
    pub(crate) fn merge(&mut self, other: &Self, merge: fn(&mut V, &V)) {
        other.iter().for_each(|(key, more)| merge(self.entry(key.clone()), more));
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K, V> Deref for Map<K, V> {
    type Target = [(K, V)];

    fn deref(&self) -> &[(K, V)] {
        &self.0
    }
}

impl<K: Ord + Clone, V: Default> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        entries.into_iter().for_each(|(key, value)| *map.entry(key) = value);
        map
    }
}

/// Distinct items, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(from = "Vec<T>"))]
pub struct Set<T: Ord>(Vec<T>);

impl<T: Ord> Set<T> {
    /// Says whether the item is new.
    pub fn insert(&mut self, item: T) -> bool {
        self.0.binary_search(&item).map_err(|at| self.0.insert(at, item)).is_err()
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        items.into_iter().for_each(|item| _ = self.insert(item));
    }
}

impl<T: Ord> From<Vec<T>> for Set<T> {
    fn from(mut items: Vec<T>) -> Self {
        items.order_by(Ord::cmp);
        items.dedup();
        Self(items)
    }
}

impl<T: Ord> Default for Set<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Ord> Deref for Set<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}
