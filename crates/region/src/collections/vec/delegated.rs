//! The methods that allocator-api2's vector already has.
//!
//! They are not left to `Deref`, which would reject `vec.push(vec.len())` and would keep `*vec`
//! from being a slice.

use core::mem::MaybeUninit;
use core::ops::RangeBounds;

use super::{Drain, Vec};
use crate::collections::{CollectionAllocErr, in_bounds};
use crate::forward::delegate;

impl<'r, T> Vec<'r, T> {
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
        /// The room after the elements.
        fn spare_capacity_mut(&mut Self) -> &mut [MaybeUninit<T>];
        /// Makes room for at least `more` elements.
        fn reserve(&mut Self, more: usize);
        /// Makes room for `more` elements, and no spare.
        fn reserve_exact(&mut Self, more: usize);
        /// Gives up spare capacity.
        fn shrink_to_fit(&mut Self);
        /// Gives up spare capacity beyond `capacity`.
        fn shrink_to(&mut Self, capacity: usize);
        /// Removes the last element.
        fn pop(&mut Self) -> Option<T>;
        /// Removes the element at `index`, and moves the later ones down.
        fn remove(&mut Self, index: usize) -> T;
        /// Removes the element at `index`, and puts the last one in its place.
        fn swap_remove(&mut Self, index: usize) -> T;
        /// Keeps at most the first `len` elements.
        fn truncate(&mut Self, len: usize);
        /// Drops every element, and keeps the capacity.
        fn clear(&mut Self);
        /// Truncates to `len`, or grows to it by calling `make`.
        fn resize_with[F: FnMut() -> T](&mut Self, len: usize, make: F);
        /// Keeps the elements that `keep` accepts.
        fn retain[F: FnMut(&T) -> bool](&mut Self, keep: F);
        /// Keeps the elements that `keep` accepts, and lets it change them.
        fn retain_mut[F: FnMut(&mut T) -> bool](&mut Self, keep: F);
        /// Removes each element that `same` finds equal to the one kept before it.
        fn dedup_by[F: FnMut(&mut T, &mut T) -> bool](&mut Self, same: F);
        /// Keeps the first of each run of elements with equal keys.
        fn dedup_by_key[F: FnMut(&mut T) -> K, K: PartialEq](&mut Self, key: F);
    }

    /// Inserts an element at `index`, and moves the later ones up.
    #[inline]
    pub fn insert(&mut self, index: usize, element: T) {
        // allocator-api2 offsets a pointer by the index before it checks it.
        assert!(index <= self.len(), "insertion index {index} is past the length {}", self.len());
        self.0.insert(index, element);
    }

    /// Removes a range, and yields its elements.
    #[inline]
    pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, 'r, T> {
        Drain(self.0.drain(in_bounds(self, range)))
    }

    /// Replaces a range with `items`, which it takes at once, and yields the elements that it had.
    pub fn splice<R: RangeBounds<usize>, I: IntoIterator<Item = T>>(
        &mut self,
        range: R,
        items: I,
    ) -> Drain<'_, 'r, T> {
        let (range, len) = (in_bounds(self, range), self.len());
        self.extend(items);
        self[range.end..].rotate_left(len - range.end);
        self.drain(range)
    }

    /// Like [`reserve`](Self::reserve), but returns an error if the request is refused, unless
    /// that unwinds to [`catch_limit`](crate::Region::catch_limit).
    #[inline]
    pub fn try_reserve(&mut self, more: usize) -> Result<(), CollectionAllocErr> {
        self.0.try_reserve(more).map_err(CollectionAllocErr::new)
    }

    /// Like [`try_reserve`](Self::try_reserve), with no spare room.
    #[inline]
    pub fn try_reserve_exact(&mut self, more: usize) -> Result<(), CollectionAllocErr> {
        self.0.try_reserve_exact(more).map_err(CollectionAllocErr::new)
    }

    /// Moves every element of `other`, which may be in another region, to the end.
    #[inline]
    pub fn append(&mut self, other: &mut Vec<'_, T>) {
        // A refusal must come before `other` gives anything up.
        self.reserve(other.len());
        self.extend(other.drain(..));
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
}

impl<T: Clone> Vec<'_, T> {
    delegate! {
        /// Truncates to `len`, or grows to it with clones of `value`.
        fn resize(&mut Self, len: usize, value: T);
    }

    /// Appends clones of a range of the vector's own elements.
    #[inline]
    pub fn extend_from_within<R: RangeBounds<usize>>(&mut self, range: R) {
        self.0.extend_from_within(in_bounds(self, range));
    }
}

impl<T: PartialEq> Vec<'_, T> {
    delegate! {
        /// Keeps the first of each run of equal elements.
        fn dedup(&mut Self);
    }
}
