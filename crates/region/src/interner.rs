//! Storing each distinct string, slice or value once.

#![forbid(unsafe_code)]

use core::cell::RefCell;
use core::hash::{BuildHasher, Hash, Hasher};
use core::ops::Deref;
use core::{fmt, ptr};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::compact::{Ref, Referent};
use crate::forward::forward;
use crate::{Region, Store};

/// Stores each distinct `T` once in a region of any kind. `T` is `str`, a slice or a sized type.
///
/// The results borrow the region and not the interner. Its table is on the heap, so drop it when
/// there is no more to intern. Threads can share one on a shared region, in a `Mutex`.
///
/// ```
/// # use regionscope_region::{CompactRegion, Interned, Interner, compact::Ref};
/// #[derive(Clone, PartialEq, Eq, Hash)]
/// enum Type<'r> {
///     Int,
///     Pointer(Interned<Ref<'r, Type<'r>>>),
/// }
///
/// let ir = CompactRegion::new();
/// let (names, types) = (Interner::new_in(&ir), Interner::new_in(&ir));
/// assert_eq!(names.intern("main"), names.intern(&"MAIN".to_lowercase()));
///
/// let int = types.intern(&Type::Int);
/// assert!(types.intern(&Type::Pointer(int)) == types.intern(&Type::Pointer(int)));
/// assert_eq!((names.len(), types.len()), (1, 2));
/// ```
pub struct Interner<'r, T: ?Sized + Referent + 'r, R: Store + 'r = Region> {
    table: RefCell<HashTable<R::Ref<'r, T>>>,
    /// The table is never iterated, so a random seed changes no result and no figure.
    hasher: RandomState,
    region: &'r R,
}

impl<'r, T: ?Sized + Internable, R: Store> Interner<'r, T, R> {
    /// An empty interner, which allocates nothing yet.
    pub fn new_in(region: &'r R) -> Self {
        Self { table: RefCell::default(), hasher: RandomState::default(), region }
    }

    /// The one stored copy of `value`, which is made now if there is none. Its destructor will not run.
    ///
    /// # Panics
    ///
    /// If memory runs out or a limit is reached, as [`Region::alloc`] does. The interner stays usable.
    #[inline]
    pub fn intern(&self, value: &T) -> Interned<R::Ref<'r, T>> {
        let hash = value.hash_by(&self.hasher);
        self.find(hash, value).unwrap_or_else(|| self.insert(hash, value))
    }

    /// The stored copy of `value`, if there is one.
    #[inline]
    pub fn get(&self, value: &T) -> Option<Interned<R::Ref<'r, T>>> {
        self.find(value.hash_by(&self.hasher), value)
    }

    /// How many distinct values have been stored.
    pub fn len(&self) -> usize {
        self.table.borrow().len()
    }

    /// Whether nothing has been stored.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn find(&self, hash: u64, value: &T) -> Option<Interned<R::Ref<'r, T>>> {
        self.table.borrow().find(hash, |stored| **stored == *value).copied().map(Interned)
    }

    #[inline(never)]
    fn insert(&self, hash: u64, value: &T) -> Interned<R::Ref<'r, T>> {
        let stored = value.clone_into_region(self.region);
        let (mut table, rehash) =
            (self.table.borrow_mut(), |it: &R::Ref<'r, T>| T::hash_by(it, &self.hasher));
        // Growing reads every value again in no order, so a table that is still small grows fourfold.
        if let len @ ..8192 = table.len()
            && len == table.capacity()
        {
            table.reserve((3 * len).max(7), rehash);
        }
        table.insert_unique(hash, stored, rehash);
        Interned(stored)
    }
}

impl<T: ?Sized + Internable, R: Store> fmt::Debug for Interner<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interner").field("len", &self.len()).finish()
    }
}

/// What an [`Interner`] can store: a `str`, a value that is `Clone + Eq + Hash`, or a slice of those.
pub trait Internable: Referent + Eq + Hash {
    #[doc(hidden)]
    fn clone_into_region<'r, R: Store>(&self, region: &'r R) -> R::Ref<'r, Self>;

    #[doc(hidden)]
    #[inline(always)]
    fn hash_by(&self, hasher: &impl BuildHasher) -> u64 {
        hasher.hash_one(self)
    }
}

impl Internable for str {
    fn clone_into_region<'r, R: Store>(&self, region: &'r R) -> R::Ref<'r, str> {
        region.store_str(self)
    }

    /// `Hash` adds a byte that marks the end, which costs a second multiplication.
    #[inline(always)]
    fn hash_by(&self, hasher: &impl BuildHasher) -> u64 {
        let mut state = hasher.build_hasher();
        state.write(self.as_bytes());
        state.finish()
    }
}

impl<T: Clone + Eq + Hash> Internable for [T] {
    fn clone_into_region<'r, R: Store>(&self, region: &'r R) -> R::Ref<'r, [T]> {
        region.store_slice(self.iter().cloned())
    }
}

impl<T: Clone + Eq + Hash> Internable for T {
    fn clone_into_region<'r, R: Store>(&self, region: &'r R) -> R::Ref<'r, T> {
        region.store(self.clone())
    }
}

/// A reference from an [`Interner`], such as `Interned<&'r str>` or `Interned<Str<'r>>`.
///
/// It compares and hashes by identity, without reading its value, so compare only the results of one
/// interner. It has no order, since addresses differ from run to run: sort by the values.
#[derive(Clone, Copy)]
pub struct Interned<P>(P);

impl<P> Interned<P> {
    /// The reference itself, which lasts as long as the region and compares by value.
    #[inline(always)]
    pub fn into_inner(self) -> P {
        self.0
    }
}

forward!(impl[P: Deref] Deref for Interned<P> => P::Target, |self| &self.0);
forward!(impl[P: Deref] Debug, Display for Interned<P> => P::Target, by P::Target);
#[cfg(feature = "serde")]
forward!(impl[P: Deref] Serialize for Interned<P> => P::Target, by P::Target);

/// Makes an interned `$reference` compare and hash as its `$identity`.
macro_rules! by_identity {
    ($($reference:ty => $identity:path),*) => {$(
        impl<T: ?Sized> PartialEq for Interned<$reference> {
            #[inline(always)]
            #[allow(ambiguous_wide_pointer_comparisons, reason = "no trait object is interned")]
            fn eq(&self, other: &Self) -> bool {
                $identity(self.0) == $identity(other.0)
            }
        }

        impl<T: ?Sized> Eq for Interned<$reference> {}

        impl<T: ?Sized> Hash for Interned<$reference> {
            #[inline(always)]
            fn hash<H: Hasher>(&self, state: &mut H) {
                $identity(self.0).hash(state);
            }
        }
    )*};
}

// A plain pointer has its length in it, which tells an empty slice from the one after it.
by_identity!(&T => ptr::from_ref, Ref<'_, T> => Ref::id);
