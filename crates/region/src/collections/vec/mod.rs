//! A growable array in a region.

mod append;
mod delegated;
mod iter;
mod traits;

use core::mem::ManuallyDrop;

use allocator_api2::vec::Vec as Inner;

pub(crate) use self::append::append_copies;
pub(super) use self::append::push;
pub use self::iter::{Drain, IntoIter, Splice};
use crate::Region;
use crate::allocator::Buffer;
use crate::boxed::Box;

/// Makes a [`Vec`] in a region: `vec![in region]`, `vec![in region; a, b]` or `vec![in region; a; n]`.
///
/// Without `in` it is the standard macro, which importing this one hides.
///
/// ```
/// # use regionscope_region::{Region, vec};
/// let region = Region::new();
/// assert_eq!(vec![in &region; 7; 3], vec![in &region; 7, 7, 7]);
/// assert_eq!(vec![7; 3], std::vec![7, 7, 7]);
/// ```
#[macro_export]
macro_rules! vec {
    (in $region:expr $(;)?) => {
        $crate::collections::Vec::new_in($region)
    };
    (in $region:expr; $element:expr; $len:expr) => {
        $crate::collections::Vec::from_iter_in(::core::iter::repeat_n($element, $len), $region)
    };
    (in $region:expr; $($element:expr),+ $(,)?) => {
        $crate::collections::Vec::from_iter_in([$($element),+], $region)
    };
    ($($standard:tt)*) => {
        $crate::__alloc::vec![$($standard)*]
    };
}

/// A growable array in a region. Its methods are those of the standard `Vec`, and panic as those do.
pub struct Vec<'r, T>(Inner<T, Buffer<'r, Self>>);

impl<'r, T> Vec<'r, T> {
    /// An empty vector, which allocates nothing yet.
    #[inline]
    pub fn new_in(region: &'r Region) -> Self {
        Self(Inner::new_in(Buffer::new(region)))
    }

    /// An empty vector with room for `capacity` elements.
    #[inline]
    pub fn with_capacity_in(capacity: usize, region: &'r Region) -> Self {
        Self(Inner::with_capacity_in(capacity, Buffer::new(region)))
    }

    /// A vector of an iterator's items.
    #[inline]
    pub fn from_iter_in<I: IntoIterator<Item = T>>(items: I, region: &'r Region) -> Self {
        let items = items.into_iter();
        let mut vec = Self::with_capacity_in(items.size_hint().0, region);
        vec.extend(items);
        vec
    }

    /// Takes over a buffer.
    ///
    /// # Safety
    ///
    /// `start` must be a block of `region` with the layout of `capacity` elements, of which the
    /// first `len` are initialised. Nothing else may use it.
    #[inline]
    pub unsafe fn from_raw_parts_in(
        start: *mut T,
        len: usize,
        capacity: usize,
        region: &'r Region,
    ) -> Self {
        // SAFETY: the caller's promise is passed on.
        Self(unsafe { Inner::from_raw_parts_in(start, len, capacity, Buffer::new(region)) })
    }

    /// The region that holds the buffer. The name is bumpalo's.
    #[inline]
    pub fn bump(&self) -> &'r Region {
        self.0.allocator().region
    }

    /// Freezes the vector into a slice that lasts as long as the region. The elements' destructors
    /// will not run. Spare capacity is released if it can be.
    #[inline]
    pub fn into_bump_slice(self) -> &'r [T] {
        self.into_bump_slice_mut()
    }

    /// Like [`into_bump_slice`](Self::into_bump_slice), but the slice can be changed.
    #[inline]
    pub fn into_bump_slice_mut(mut self) -> &'r mut [T] {
        self.0.shrink_to_fit();
        self.0.leak()
    }

    /// Freezes the vector into a box, which will drop the elements.
    #[inline]
    pub fn into_boxed_slice(self) -> Box<'r, [T]> {
        // SAFETY: the elements are initialised, last for `'r`, and have no other owner.
        unsafe { Box::from_raw(self.into_bump_slice_mut()) }
    }

    /// Moves the elements from `at` onwards into a new vector in the same region.
    ///
    /// # Panics
    ///
    /// If `at` is past the length.
    #[inline]
    #[must_use = "use `truncate` if the tail is not needed"]
    pub fn split_off(&mut self, at: usize) -> Self {
        Self(self.0.split_off(at))
    }

    /// Appends an element.
    #[inline(always)]
    pub fn push(&mut self, element: T) {
        push(&mut self.0, element);
    }

    /// Removes the last element if `predicate` accepts it.
    #[inline]
    pub fn pop_if(&mut self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T> {
        if predicate(self.0.last_mut()?) { self.0.pop() } else { None }
    }

    /// Removes the elements that `filter` accepts, all at once, and yields them in order.
    pub fn drain_filter(&mut self, filter: impl FnMut(&mut T) -> bool) -> IntoIter<'r, T> {
        let verdicts: alloc::vec::Vec<bool> = self.iter_mut().map(filter).collect();
        let count = verdicts.iter().filter(|&&remove| remove).count();
        let mut removed = Self::with_capacity_in(count, self.bump());
        let start = self.0.as_mut_ptr();
        let mut kept = 0;
        // SAFETY: there is one verdict for each element, which is moved once: to `removed`, or to
        // a place already vacated. Nothing here can panic, since `removed` has room.
        unsafe {
            for (index, remove) in verdicts.into_iter().enumerate() {
                let element = start.add(index).read();
                if remove {
                    removed.push(element);
                } else {
                    start.add(kept).write(element);
                    kept += 1;
                }
            }
            self.0.set_len(kept);
        }
        removed.into_iter()
    }

    /// Appends clones of the elements of `other`.
    #[inline]
    pub fn extend_from_slice(&mut self, other: &[T])
    where
        T: Clone,
    {
        self.0.reserve(other.len());
        // SAFETY: that room has just been made.
        unsafe { self.append_clones(other) }
    }

    /// Appends the elements of `other` with one copy.
    #[inline]
    pub fn extend_from_slice_copy(&mut self, other: &[T])
    where
        T: Copy,
    {
        append_copies(&mut self.0, other);
    }

    /// Appends the elements of several slices, growing at most once.
    #[inline]
    pub fn extend_from_slices_copy(&mut self, slices: &[&[T]])
    where
        T: Copy,
    {
        self.0.reserve(slices.iter().fold(0, |len, slice| slice.len().saturating_add(len)));
        slices.iter().for_each(|slice| self.extend_from_slice_copy(slice));
    }

    #[inline]
    pub(super) fn from_buffer<C>(buffer: Inner<T, Buffer<'r, C>>) -> Self {
        Self(rename(buffer))
    }

    #[inline]
    pub(super) fn into_buffer<C>(self) -> Inner<T, Buffer<'r, C>> {
        rename(self.0)
    }
}

/// Hands a buffer from one type of collection to another.
#[inline]
fn rename<'r, T, Old, New>(buffer: Inner<T, Buffer<'r, Old>>) -> Inner<T, Buffer<'r, New>> {
    let mut old = ManuallyDrop::new(buffer);
    let allocator = Buffer::new(old.allocator().region);
    // SAFETY: the old vector is not dropped, and both allocators are the same region.
    unsafe { Inner::from_raw_parts_in(old.as_mut_ptr(), old.len(), old.capacity(), allocator) }
}
