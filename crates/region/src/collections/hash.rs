//! Hash tables in a region.

#![forbid(unsafe_code)]

use core::any::type_name;
use core::fmt;
use core::hash::{BuildHasher, Hash};

use foldhash::fast::{FixedState, FoldHasher};

use crate::forward::{delegate, hash_as, iterate_as, wrap_collection};
use crate::{Named, Region};

/// The hasher of region maps and sets. It is fast, and its seed is fixed so that figures and
/// iteration order repeat from run to run. **It is not for keys that an attacker chooses**: for
/// those, use hashbrown's `with_hasher_in` with a keyed hasher and a `&Region`.
#[derive(Clone, Debug, Default)]
pub struct FixedHasher(FixedState);

/// The state of one hash by a [`FixedHasher`].
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "it cannot be named")]
pub struct Hashing(FoldHasher<'static>);

impl BuildHasher for FixedHasher {
    type Hasher = Hashing;

    #[inline(always)]
    fn build_hasher(&self) -> Hashing {
        Hashing(self.0.build_hasher())
    }
}

hash_as!(impl[] Hashing, |this| this.0);

/// A hash map in a region, with the [`FixedHasher`].
///
/// It derefs to hashbrown's map, which has the methods of the standard one.
#[derive(Clone)]
pub struct HashMap<'r, K, V>(hashbrown::HashMap<K, V, FixedHasher, Named<'r>>);

/// A hash set in a region, with the [`FixedHasher`].
///
/// It derefs to hashbrown's set, which has the methods of the standard one.
#[derive(Clone)]
pub struct HashSet<'r, K>(hashbrown::HashSet<K, FixedHasher, Named<'r>>);

macro_rules! table {
    ($table:ident<K $(, $value:ident)?>, $item:ty) => {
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
        }

        impl<K: Eq + Hash $(, $value)?> Extend<$item> for $table<'_, K $(, $value)?> {
            #[inline]
            fn extend<I: IntoIterator<Item = $item>>(&mut self, items: I) {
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

        wrap_collection!(
            impl['r, K $(, $value)?] $table<'r, K $(, $value)?>
                => hashbrown::$table<K $(, $value)?, FixedHasher, Named<'r>>
        );
    };
}

// Reached through `DerefMut`, these would reject `map.insert(key, map.len())`.
impl<K: Eq + Hash, V> HashMap<'_, K, V> {
    delegate! {
        /// Sets the value of `key`, and returns the one that it had.
        fn insert(&mut Self, key: K, value: V) -> Option<V>;
        /// Makes room for at least `more` entries.
        fn reserve(&mut Self, more: usize);
    }
}

impl<K: Eq + Hash> HashSet<'_, K> {
    delegate! {
        /// Adds `key`, and says whether it is new.
        fn insert(&mut Self, key: K) -> bool;
        /// Makes room for at least `more` keys.
        fn reserve(&mut Self, more: usize);
    }
}

table!(HashMap<K, V>, (K, V));
table!(HashSet<K>, K);
iterate_as!(
    impl['a, 'r, K, V] &'a mut HashMap<'r, K, V>
        => &'a mut hashbrown::HashMap<K, V, FixedHasher, Named<'r>>, |this| &mut this.0
);
