//! A growable array in a region.

mod delegated;
mod iter;
mod traits;

use core::mem::ManuallyDrop;
use core::ptr;

use allocator_api2::alloc::Allocator;
use allocator_api2::vec::Vec as Inner;

pub use self::iter::{Drain, IntoIter, Splice};
use crate::Region;
use crate::allocator::Buffer;
use crate::boxed::Box;
use crate::raw::unlikely;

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
        self.extend(other.iter().cloned());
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

/// Appends with the growth out of line, where allocator-api2 would put it in the caller's loop.
#[inline(always)]
pub(super) fn push<T, C>(vec: &mut Inner<T, Buffer<'_, C>>, element: T) {
    /// Takes and gives the buffer by value, so that the caller's vector can stay in registers.
    #[cold]
    #[inline(never)]
    fn grown<T, C>(mut full: ManuallyDrop<Inner<T, Buffer<'_, C>>>) -> (*mut T, usize) {
        full.reserve(1);
        (full.as_mut_ptr(), full.capacity())
    }

    let len = vec.len();
    // SAFETY: the copy of the vector is never dropped. If it grows, its buffer replaces the old one
    // at once; if it unwinds, the old one stands. Either way there is then room at `len`.
    unsafe {
        if len == vec.capacity() {
            unlikely();
            let (start, capacity) = grown(ManuallyDrop::new(ptr::read(vec)));
            ptr::write(
                vec,
                Inner::from_raw_parts_in(start, len, capacity, vec.allocator().clone()),
            );
        }
        vec.as_mut_ptr().add(len).write(element);
        vec.set_len(len + 1);
    }
}

/// Appends with one `memcpy`, where allocator-api2 would push each element.
#[inline]
pub(crate) fn append_copies<T: Copy>(vec: &mut Inner<T, impl Allocator>, source: &[T]) {
    vec.reserve(source.len());
    // SAFETY: there is room for the copies, apart from `source`, and they are then initialised.
    unsafe {
        vec.as_mut_ptr().add(vec.len()).copy_from_nonoverlapping(source.as_ptr(), source.len());
        vec.set_len(vec.len() + source.len());
    }
}

impl<T> Extend<T> for Vec<'_, T> {
    /// Writes the items that the iterator promises without checking the capacity for each.
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let mut items = items.into_iter();
        let promised = items.size_hint().0;
        self.0.reserve(promised);
        let (start, len) = (self.0.as_mut_ptr(), self.0.len());
        {
            // SAFETY: the first `filled` elements are initialised, even if the iterator panics.
            let mut filled = scopeguard::guard(len, |filled| unsafe { self.0.set_len(filled) });
            for index in len..len + promised {
                let Some(item) = items.next() else { return };
                // SAFETY: room for `promised` more elements was reserved.
                unsafe { start.add(index).write(item) };
                *filled = index + 1;
            }
        }
        items.for_each(|item| self.0.push(item));
    }
}
