//! A growable array in an arena.

mod filter;
mod iter;
mod splice;
mod traits;

use core::mem::ManuallyDrop;
use core::slice;

use regionscope_region::collections::{CollectionAllocErr as InnerErr, Vec as Inner};
use regionscope_region::forward::delegate;
use regionscope_region::patch;

pub use self::filter::DrainFilter;
pub use self::iter::{Drain, IntoIter};
pub use self::splice::Splice;
use super::CollectionAllocErr;
use crate::Bump;

/// Makes a [`Vec`]: `vec![in bump]`, `vec![in bump; a, b]` or `vec![in bump; a; n]`.
///
/// The last form does not evaluate `a` if `n` is 0.
#[macro_export]
macro_rules! vec {
    (in $bump:expr $(;)?) => {
        $crate::collections::Vec::new_in($bump)
    };
    (in $bump:expr; $element:expr; $len:expr) => {{
        let len = $len;
        let mut vec = $crate::collections::Vec::with_capacity_in(len, $bump);
        if len != 0 {
            vec.extend(::core::iter::repeat_n($element, len));
        }
        vec
    }};
    (in $bump:expr; $($element:expr),+ $(,)?) => {{
        let len = [$($crate::__unit!($element)),+].len();
        let mut vec = $crate::collections::Vec::with_capacity_in(len, $bump);
        $(vec.push($element);)+
        vec
    }};
}

/// Lets `vec!` count its elements without evaluating them.
#[doc(hidden)]
#[macro_export]
macro_rules! __unit {
    ($element:expr) => {
        ()
    };
}

/// A growable array in an arena. Its methods are those of the standard `Vec`, and panic as those do.
///
/// The type implies `T: 'b`, which programs written for bumpalo rely on.
pub struct Vec<'b, T: 'b>(pub(super) Inner<'b, T>);

impl<'b, T> Vec<'b, T> {
    /// An empty vector, which allocates nothing yet.
    #[inline]
    pub fn new_in(bump: &'b Bump) -> Self {
        Self(Inner::new_in(&bump.0))
    }

    /// An empty vector with room for `capacity` elements.
    #[inline]
    pub fn with_capacity_in(capacity: usize, bump: &'b Bump) -> Self {
        Self(Inner::with_capacity_in(capacity, &bump.0))
    }

    /// A vector of an iterator's items.
    #[inline]
    pub fn from_iter_in<I: IntoIterator<Item = T>>(items: I, bump: &'b Bump) -> Self {
        Self(Inner::from_iter_in(items, &bump.0))
    }

    /// Takes over a buffer.
    ///
    /// # Safety
    ///
    /// `start` must be a block of `bump` with the layout of `capacity` elements, of which the
    /// first `len` are initialised. Nothing else may use it.
    #[inline]
    pub unsafe fn from_raw_parts_in(
        start: *mut T,
        len: usize,
        capacity: usize,
        bump: &'b Bump,
    ) -> Self {
        // SAFETY: the caller's promise is passed on.
        Self(unsafe { Inner::from_raw_parts_in(start, len, capacity, &bump.0) })
    }

    /// The arena that holds the buffer.
    #[inline]
    pub fn bump(&self) -> &'b Bump {
        Bump::of(self.0.bump())
    }

    delegate! {
        /// The number of elements.
        fn len(&Self) -> usize;
        /// Whether there are no elements.
        fn is_empty(&Self) -> bool;
        /// The elements that the vector can hold without growing.
        fn capacity(&Self) -> usize;
        /// The elements.
        fn as_slice(&Self) -> &[T];
        /// The elements, to change in place.
        fn as_mut_slice(&mut Self) -> &mut [T];
        /// The start of the buffer, for reading.
        fn as_ptr(&Self) -> *const T;
        /// The start of the buffer, for writing anywhere in its capacity.
        fn as_mut_ptr(&mut Self) -> *mut T;
        /// Makes room for at least `more` elements.
        fn reserve(&mut Self, more: usize);
        /// Makes room for `more` elements, and no spare.
        fn reserve_exact(&mut Self, more: usize);
        /// Gives up spare capacity.
        fn shrink_to_fit(&mut Self);
        /// Appends an element.
        fn push(&mut Self, element: T);
        /// Inserts an element at `index`, and moves the later ones up.
        fn insert(&mut Self, index: usize, element: T);
        /// Removes the last element.
        fn pop(&mut Self) -> Option<T>;
        /// Removes the last element if `predicate` accepts it.
        fn pop_if(&mut Self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T>;
        /// Removes the element at `index`, and moves the later ones down.
        fn remove(&mut Self, index: usize) -> T;
        /// Removes the element at `index`, and puts the last one in its place.
        fn swap_remove(&mut Self, index: usize) -> T;
        /// Keeps at most the first `len` elements.
        fn truncate(&mut Self, len: usize);
        /// Drops every element, and keeps the capacity.
        fn clear(&mut Self);
        /// Keeps the elements that `keep` accepts.
        fn retain[F: FnMut(&T) -> bool](&mut Self, keep: F);
        /// Keeps the elements that `keep` accepts, and lets it change them.
        fn retain_mut[F: FnMut(&mut T) -> bool](&mut Self, keep: F);
        /// Removes each element that `same` finds equal to the one kept before it.
        fn dedup_by[F: FnMut(&mut T, &mut T) -> bool](&mut Self, same: F);
        /// Keeps the first of each run of elements with equal keys.
        fn dedup_by_key[F: FnMut(&mut T) -> K, K: PartialEq](&mut Self, key: F);
    }

    /// Like [`reserve`](Self::reserve), but returns an error instead of panicking.
    #[inline]
    pub fn try_reserve(&mut self, more: usize) -> Result<(), CollectionAllocErr> {
        patch::without_panic(self.0.bump(), || self.0.try_reserve(more)).map_err(convert)
    }

    /// Like [`try_reserve`](Self::try_reserve), with no spare room.
    #[inline]
    pub fn try_reserve_exact(&mut self, more: usize) -> Result<(), CollectionAllocErr> {
        patch::without_panic(self.0.bump(), || self.0.try_reserve_exact(more)).map_err(convert)
    }

    /// Moves every element of `other` to the end.
    #[inline]
    pub fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    /// Moves the elements from `at` onwards into a new vector in the same arena.
    #[inline]
    pub fn split_off(&mut self, at: usize) -> Self {
        Self(self.0.split_off(at))
    }

    /// Sets the length, and neither makes nor drops an element.
    ///
    /// # Safety
    ///
    /// `len` must be within the capacity, and that many elements must be initialised.
    #[inline(always)]
    pub unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.set_len(len) }
    }

    /// Freezes the vector into a slice that lasts as long as the arena. The elements' destructors
    /// will not run.
    #[inline]
    pub fn into_bump_slice(self) -> &'b [T] {
        self.into_bump_slice_mut()
    }

    /// Like [`into_bump_slice`](Self::into_bump_slice), but the slice can be changed.
    #[inline]
    pub fn into_bump_slice_mut(self) -> &'b mut [T] {
        let mut vec = ManuallyDrop::new(self);
        // SAFETY: the elements are initialised, and the vector is never used or dropped again.
        unsafe { slice::from_raw_parts_mut(vec.as_mut_ptr(), vec.len()) }
    }

    /// Freezes the vector into a box, which will drop the elements.
    #[cfg(feature = "boxed")]
    #[inline]
    pub fn into_boxed_slice(self) -> crate::boxed::Box<'b, [T]> {
        // SAFETY: the elements are initialised, last for `'b`, and have no other owner.
        unsafe { crate::boxed::Box::from_raw(self.into_bump_slice_mut()) }
    }
}

impl<T: Clone> Vec<'_, T> {
    delegate! {
        /// Truncates to `len`, or grows to it with clones of `value`.
        fn resize(&mut Self, len: usize, value: T);
        /// Appends clones of the elements of `other`.
        fn extend_from_slice(&mut Self, other: &[T]);
    }
}

impl<T: Copy> Vec<'_, T> {
    delegate! {
        /// Appends the elements of `other` with one copy.
        fn extend_from_slice_copy(&mut Self, other: &[T]);
        /// Appends the elements of several slices, growing at most once.
        fn extend_from_slices_copy(&mut Self, slices: &[&[T]]);
    }
}

impl<T: PartialEq> Vec<'_, T> {
    delegate! {
        /// Keeps the first of each run of equal elements.
        fn dedup(&mut Self);
    }
}

fn convert(error: InnerErr) -> CollectionAllocErr {
    match error {
        InnerErr::CapacityOverflow => CollectionAllocErr::CapacityOverflow,
        InnerErr::AllocErr => CollectionAllocErr::AllocErr,
    }
}
