//! A sorted map and a sorted set that are quick to compile.
//!
//! A report has twenty kinds of map, and `BTreeMap` is compiled anew for each. That was a quarter of
//! this crate's build time.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::iter;

use super::{Order, search};

/// The most entries in a part, which bounds how many an insertion moves.
const PART: usize = 48;

/// Entries in order of their keys. They are kept in parts, none of which is empty.
#[derive(Clone, Debug)]
pub struct Map<K, V>(Vec<Vec<(K, V)>>);

impl<K, V> Map<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        let (mut parts, mut entries) = (self.0.iter(), [].iter());
        iter::from_fn(move || {
            if entries.len() == 0 {
                entries = parts.next()?.iter();
            }
            entries.next()
        })
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().flatten().map(|(_, value)| value)
    }

    pub(crate) fn retain(&mut self, keep: fn(&V) -> bool) {
        self.0.retain_mut(|part| {
            part.retain(|(_, value)| keep(value));
            !part.is_empty()
        });
    }
}

impl<K: Ord, V> Map<K, V> {
    /// The part that a key belongs in, and where it is or would go there.
    fn find(&self, compare: impl Fn(&K) -> Ordering) -> (usize, Result<usize, usize>) {
        let part = search(self.0.len(), &|part| compare(&self.0[part][0].0));
        let part = part.unwrap_or_else(|after| after.saturating_sub(1));
        let entries = self.0.get(part).map_or(&[][..], Vec::as_slice);
        (part, search(entries.len(), &|at| compare(&entries[at].0)))
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let (part, at) = self.find(|it| it.borrow().cmp(key));
        at.ok().map(|at| &self.0[part][at].1)
    }
}

impl<K: Ord, V: Default> Map<K, V> {
    /// The value of a key, which starts from its default.
    pub fn entry(&mut self, key: K) -> &mut V {
        let (mut part, place) = self.find(|it| it.cmp(&key));
        let (Ok(mut at) | Err(mut at)) = place;
        if place.is_err() {
            if self.0.is_empty() {
                self.0 = vec![Vec::with_capacity(1)];
            } else if self.0[part].len() == PART {
                let upper = self.0[part].split_off(PART / 2);
                self.0.insert(part + 1, upper);
                (part, at) = if at > PART / 2 { (part + 1, at - PART / 2) } else { (part, at) };
            }
            self.0[part].insert(at, (key, V::default()));
        }
        &mut self.0[part][at].1
    }

    /// Merges each value of `other` into that of the same key.
    pub(crate) fn merge(&mut self, other: &Self, merge: fn(&mut V, &V))
    where
        K: Clone,
    {
        for (key, more) in other.iter() {
            merge(self.entry(key.clone()), more);
        }
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord, V: Default> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        for (key, value) in entries {
            *map.entry(key) = value;
        }
        map
    }
}

// Equal maps may be cut into parts differently.
impl<K: PartialEq, V: PartialEq> PartialEq for Map<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<K: Eq, V: Eq> Eq for Map<K, V> {}

impl<K: Ord, V: Ord> Ord for Map<K, V> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other.iter())
    }
}

impl<K: Ord, V: Ord> PartialOrd for Map<K, V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Distinct items, in order. These sets are small, so they are in one part.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(from = "Vec<T>"))]
pub struct Set<T: Ord>(Vec<T>);

impl<T: Ord> Set<T> {
    /// Says whether the item is new.
    pub fn insert(&mut self, item: T) -> bool {
        search(self.len(), &|at| self[at].cmp(&item)).map_err(|at| self.0.insert(at, item)).is_err()
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.insert(item);
        }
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

impl<T: Ord> std::ops::Deref for Set<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_has_what_the_standard_one_has() {
        let (mut random, mut map) = (fastrand::Rng::with_seed(1), Map::<u16, u32>::default());
        let mut model = std::collections::BTreeMap::new();
        for key in iter::repeat_with(|| random.u16(..3000)).take(5000) {
            assert_eq!(map.get(&key), model.get(&key));
            *map.entry(key) += 1;
            *model.entry(key).or_default() += 1;
        }
        assert!(map.iter().copied().eq(model.clone()));
        assert_eq!(map, model.into_iter().collect());
    }
}
