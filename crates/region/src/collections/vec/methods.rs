//! The methods of a vector.
//!
//! Those that allocator-api2's vector has are not left to `Deref`, which would reject
//! `vec.push(vec.len())` and would keep `*vec` from being a slice.

/// Implements them for the `Vec` in scope, which is this crate's or the `bumpalo` patch's.
#[doc(hidden)]
#[macro_export]
macro_rules! __vec_methods {
    ($arena:ty) => {
        use core::mem::MaybeUninit;
        use core::ops::RangeBounds;

        use $crate::collections::CollectionAllocErr;
        use $crate::collections::storage::{self, Storage};
        use $crate::forward::delegate;

        impl<'r, T> Vec<'r, T> {
            /// An empty vector, which allocates nothing yet.
            #[inline]
            pub fn new_in(arena: &'r $arena) -> Self {
                Self(Storage::new_in(storage::allocator(arena)))
            }

            /// An empty vector with room for `capacity` elements.
            #[inline]
            pub fn with_capacity_in(capacity: usize, arena: &'r $arena) -> Self {
                Self(Storage::with_capacity_in(capacity, storage::allocator(arena)))
            }

            /// A vector of an iterator's items.
            #[inline]
            pub fn from_iter_in<I: IntoIterator<Item = T>>(items: I, arena: &'r $arena) -> Self {
                let items = items.into_iter();
                let mut vec = Self::with_capacity_in(items.size_hint().0, arena);
                vec.extend(items);
                vec
            }

            /// Takes over a buffer.
            ///
            /// # Safety
            ///
            /// `start` must be a block of `arena` with the layout of `capacity` elements, of which the
            /// first `len` are initialised. Nothing else may use it.
            #[inline]
            pub unsafe fn from_raw_parts_in(
                start: *mut T,
                len: usize,
                capacity: usize,
                arena: &'r $arena,
            ) -> Self {
                // SAFETY: the caller's promise is passed on.
                Self(unsafe {
                    Storage::from_raw_parts_in(start, len, capacity, storage::allocator(arena))
                })
            }

            /// The arena that holds the buffer. The name is bumpalo's.
            #[inline]
            pub fn bump(&self) -> &'r $arena {
                storage::arena_of(&self.0)
            }

            /// Freezes the vector into a slice that lasts as long as the arena. The elements'
            /// destructors will not run. A `Region` takes spare capacity back if it can.
            #[inline]
            pub fn into_bump_slice(self) -> &'r [T] {
                self.into_bump_slice_mut()
            }

            /// Like [`into_bump_slice`](Self::into_bump_slice), but the slice can be changed.
            #[inline]
            pub fn into_bump_slice_mut(self) -> &'r mut [T] {
                storage::freeze::<$arena, _, _>(self.0)
            }

            /// Freezes the vector into a box, which will drop the elements.
            #[inline]
            pub fn into_boxed_slice(self) -> Box<'r, [T]> {
                // SAFETY: the elements are initialised, last for `'r`, and have no other owner.
                unsafe { Box::from_raw(self.into_bump_slice_mut()) }
            }

            /// Moves the elements from `at` onwards into a new vector in the same arena.
            ///
            /// # Panics
            ///
            /// If `at` is past the length.
            #[inline]
            pub fn split_off(&mut self, at: usize) -> Self {
                Self(self.0.split_off(at))
            }

            /// Appends an element.
            #[inline(always)]
            pub fn push(&mut self, element: T) {
                storage::push(&mut self.0, element);
            }

            /// Removes the last element if `predicate` accepts it.
            #[inline]
            pub fn pop_if(&mut self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T> {
                if predicate(self.0.last_mut()?) { self.0.pop() } else { None }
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
                /// The room after the elements.
                fn spare_capacity_mut(&mut Self) -> &mut [MaybeUninit<T>];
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
                /// Keeps the elements that `keep` accepts.
                fn retain[F: FnMut(&T) -> bool](&mut Self, keep: F);
                /// Keeps the elements that `keep` accepts, and lets it change them.
                fn retain_mut[F: FnMut(&mut T) -> bool](&mut Self, keep: F);
                /// Removes each element that `same` finds equal to the one kept before it.
                fn dedup_by[F: FnMut(&mut T, &mut T) -> bool](&mut Self, same: F);
                /// Keeps the first of each run of elements with equal keys.
                fn dedup_by_key[F: FnMut(&mut T) -> K, K: PartialEq](&mut Self, key: F);
            }

            /// Makes room for at least `more` elements.
            #[inline]
            pub fn reserve(&mut self, more: usize) {
                storage::reserve(&mut self.0, more);
            }

            /// Like [`reserve`](Self::reserve), but returns an error if the request is refused, unless
            /// that unwinds to a region's `catch_limit`.
            #[inline]
            pub fn try_reserve(&mut self, more: usize) -> Result<(), CollectionAllocErr> {
                storage::try_reserve(&mut self.0, more, false)
            }

            /// Like [`try_reserve`](Self::try_reserve), with no spare room.
            #[inline]
            pub fn try_reserve_exact(&mut self, more: usize) -> Result<(), CollectionAllocErr> {
                storage::try_reserve(&mut self.0, more, true)
            }

            /// Inserts an element at `index`, and moves the later ones up.
            #[inline]
            pub fn insert(&mut self, index: usize, element: T) {
                // allocator-api2 offsets a pointer by the index before it checks it.
                assert!(index <= self.len(), "index {index} is past the length {}", self.len());
                self.reserve(1);
                self.0.insert(index, element);
            }

            /// Truncates to `len`, or grows to it by calling `make`.
            #[inline]
            pub fn resize_with<F: FnMut() -> T>(&mut self, len: usize, make: F) {
                self.truncate(len);
                self.extend(core::iter::repeat_with(make).take(len - self.len()));
            }

            /// Removes a range, and yields its elements.
            #[inline]
            pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, 'r, T> {
                Drain::__new(&mut self.0, range)
            }

            /// Removes and yields the elements that `filter` accepts, as the iterator advances.
            /// Dropping the iterator runs it to its end.
            pub fn drain_filter<F>(&mut self, filter: F) -> DrainFilter<'_, 'r, T, F>
            where
                F: FnMut(&mut T) -> bool,
            {
                DrainFilter::__new(&mut self.0, filter)
            }

            /// Yields the elements of a range. Dropping the iterator puts `items` in their place.
            #[inline]
            pub fn splice<R, I>(&mut self, range: R, items: I) -> Splice<'_, 'r, I::IntoIter>
            where
                R: RangeBounds<usize>,
                I: IntoIterator<Item = T>,
            {
                Splice::__new(&mut self.0, range, items.into_iter())
            }

            /// Moves every element of `other`, which may be in another arena, to the end.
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
            /// Truncates to `len`, or grows to it with clones of `value`.
            #[inline]
            pub fn resize(&mut self, len: usize, value: T) {
                self.reserve(len.saturating_sub(self.len()));
                self.0.resize(len, value);
            }

            /// Appends clones of the elements of `other`.
            #[inline]
            pub fn extend_from_slice(&mut self, other: &[T]) {
                storage::append_clones(&mut self.0, other);
            }

            /// Appends clones of a range of the vector's own elements.
            #[inline]
            pub fn extend_from_within<R: RangeBounds<usize>>(&mut self, range: R) {
                let range = storage::in_bounds(self, range);
                self.reserve(range.len());
                self.0.extend_from_within(range);
            }
        }

        impl<T: Copy> Vec<'_, T> {
            /// Appends the elements of `other` with one copy.
            #[inline]
            pub fn extend_from_slice_copy(&mut self, other: &[T]) {
                storage::append_copies(&mut self.0, other);
            }

            /// Appends the elements of several slices, growing at most once.
            #[inline]
            pub fn extend_from_slices_copy(&mut self, slices: &[&[T]]) {
                self.reserve(slices.iter().fold(0, |len, slice| slice.len().saturating_add(len)));
                slices.iter().for_each(|slice| self.extend_from_slice_copy(slice));
            }
        }

        impl<T: PartialEq> Vec<'_, T> {
            delegate! {
                /// Keeps the first of each run of equal elements.
                fn dedup(&mut Self);
            }
        }
    };
}
