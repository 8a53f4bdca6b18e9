//! Hash tables in a region.

#![forbid(unsafe_code)]

use core::any::type_name;
use core::fmt;
use core::hash::{BuildHasher, Hash};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::{FixedState, FoldHasher};
use hashbrown::hash_map::Entry;

use crate::forward::{delegate, forward};
use crate::{Named, Region};

/// The hasher of region maps and sets. It is fast, and has no random seed, so figures and iteration
/// order repeat from run to run. **It is not for keys that an attacker chooses**: for those, use
/// hashbrown's `with_hasher_in` with a keyed hasher and a `&Region`.
///
/// An empty table takes its seed from the key that `insert`, `entry` or `extend` first gives it. If
/// two tables had one seed, the keys of one would come out sorted by their places in the other, and
/// pile up there while it is the smaller.
#[derive(Debug, Default)]
pub struct FixedHasher {
    /// An atomic only because hashbrown gives no mutable access to a table's hasher.
    seed: AtomicUsize,
}

impl FixedHasher {
    /// For the hasher of an empty table only: it would lose any keys that it had.
    #[cold]
    #[inline]
    fn take_seed_from(&self, key: &impl Hash) {
        self.seed.store(Self::default().hash_one(key) as usize, Relaxed);
    }
}

impl Clone for FixedHasher {
    #[inline]
    fn clone(&self) -> Self {
        Self { seed: self.seed.load(Relaxed).into() }
    }
}

/// The state of one hash by a [`FixedHasher`].
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "it cannot be named")]
pub struct Hashing(FoldHasher<'static>);

impl BuildHasher for FixedHasher {
    type Hasher = Hashing;

    #[inline(always)]
    fn build_hasher(&self) -> Hashing {
        Hashing(FixedState::with_seed(self.seed.load(Relaxed) as u64).build_hasher())
    }
}

forward!(impl[] Hasher for Hashing, |self| self.0);

/// A hash map in a region, with the [`FixedHasher`].
///
/// It derefs to hashbrown's map, which has the methods of the standard one.
#[derive(Clone)]
pub struct HashMap<'r, K, V>(InnerMap<'r, K, V>);

type InnerMap<'r, K, V> = hashbrown::HashMap<K, V, FixedHasher, Named<'r>>;

/// A hash set in a region, with the [`FixedHasher`].
///
/// It derefs to hashbrown's set, which has the methods of the standard one.
#[derive(Clone)]
pub struct HashSet<'r, K>(hashbrown::HashSet<K, FixedHasher, Named<'r>>);

macro_rules! table {
    ($table:ident<K $(, $value:ident)?>, $inner:ty, $item:ty, |$pattern:pat_param| $key:ident) => {
        impl<'r, K $(, $value)?> $table<'r, K $(, $value)?> {
            /// An empty table, which allocates nothing yet.
            #[inline]
            pub fn new_in(region: &'r Region) -> Self {
                Self::named_in(type_name::<Self>(), region)
            }

            /// An empty table whose buffers the census counts under `label`.
            #[inline]
            pub fn named_in(label: &'static str, region: &'r Region) -> Self {
                Self(hashbrown::$table::with_hasher_in(FixedHasher::default(), region.named(label)))
            }

            /// An empty table with room for `capacity` entries.
            #[inline]
            pub fn with_capacity_in(capacity: usize, region: &'r Region) -> Self {
                let (hasher, allocator) = (FixedHasher::default(), region.named(type_name::<Self>()));
                Self(hashbrown::$table::with_capacity_and_hasher_in(capacity, hasher, allocator))
            }

            /// A table of an iterator's items.
            #[inline]
            pub fn from_iter_in<I: IntoIterator<Item = $item>>(items: I, region: &'r Region) -> Self
            where
                K: Eq + Hash,
            {
                let mut table = Self::new_in(region);
                table.extend(items);
                table
            }

            #[inline(always)]
            fn seed_if_empty(&mut self, key: &K)
            where
                K: Hash,
            {
                if self.0.is_empty() {
                    self.0.hasher().take_seed_from(key);
                }
            }
        }

        impl<K: Eq + Hash $(, $value)?> Extend<$item> for $table<'_, K $(, $value)?> {
            #[inline]
            fn extend<I: IntoIterator<Item = $item>>(&mut self, items: I) {
                let mut items = items.into_iter().peekable();
                if let Some($pattern) = items.peek() {
                    self.seed_if_empty($key);
                }
                self.0.extend(items);
            }
        }

        impl<K: Eq + Hash $(, $value: PartialEq)?> PartialEq for $table<'_, K $(, $value)?> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<K: Eq + Hash $(, $value: Eq)?> Eq for $table<'_, K $(, $value)?> {}

        impl<K: fmt::Debug $(, $value: fmt::Debug)?> fmt::Debug for $table<'_, K $(, $value)?> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        forward!(impl['r, K $(, $value)?] DerefMut for $table<'r, K $(, $value)?> => $inner, |self| &self.0, &mut self.0);
        forward!(impl['r, K $(, $value)?] IntoIterator for $table<'r, K $(, $value)?> => $inner, |self| self.0);
        forward!(impl['a, 'r, K $(, $value)?] IntoIterator for &'a $table<'r, K $(, $value)?> => &'a $inner, |self| &self.0);
    };
}

// Reached through `DerefMut`, these would set no seed, and would reject `map.reserve(map.len())`.
impl<'r, K: Eq + Hash, V> HashMap<'r, K, V> {
    /// Sets the value of `key`, and returns the one that it had.
    #[inline(always)]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.seed_if_empty(&key);
        self.0.insert(key, value)
    }

    /// The place of `key`, to read, fill or change.
    #[inline(always)]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, FixedHasher, Named<'r>> {
        self.seed_if_empty(&key);
        self.0.entry(key)
    }

    delegate! {
        /// Makes room for at least `more` entries.
        fn reserve(&mut Self, more: usize);
    }
}

impl<K: Eq + Hash> HashSet<'_, K> {
    /// Adds `key`, and says whether it is new.
    #[inline(always)]
    pub fn insert(&mut self, key: K) -> bool {
        self.seed_if_empty(&key);
        self.0.insert(key)
    }

    delegate! {
        /// Makes room for at least `more` keys.
        fn reserve(&mut Self, more: usize);
    }
}

table!(HashMap<K, V>, InnerMap<'r, K, V>, (K, V), |(key, _)| key);
table!(HashSet<K>, hashbrown::HashSet<K, FixedHasher, Named<'r>>, K, |key| key);
forward!(impl['a, 'r, K, V] IntoIterator for &'a mut HashMap<'r, K, V> => &'a mut InnerMap<'r, K, V>, |self| &mut self.0);
