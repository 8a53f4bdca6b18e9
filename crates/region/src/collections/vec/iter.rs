//! The iterators that move elements out of a vector.

use core::fmt;
use core::iter::FusedIterator;
use core::ops::Range;
use core::ptr;

use super::Vec;
use crate::allocator::Buffer;

/// The iterator that moves elements out of a [`Vec`].
// allocator-api2's own miscounts and misaligns zero-sized elements.
pub struct IntoIter<'r, T> {
    /// Its length is 0, so dropping it frees only the buffer.
    buffer: Vec<'r, T>,
    /// The elements of the buffer that are initialised, and owned by this iterator.
    left: Range<usize>,
}

impl<'r, T> IntoIterator for Vec<'r, T> {
    type Item = T;
    type IntoIter = IntoIter<'r, T>;

    #[inline]
    fn into_iter(mut self) -> IntoIter<'r, T> {
        let left = 0..self.len();
        // SAFETY: a length of 0 is always valid.
        unsafe { self.set_len(0) };
        IntoIter { buffer: self, left }
    }
}

impl<T> IntoIter<'_, T> {
    /// The elements that are left.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: `left` is within the buffer, and its elements are initialised.
        unsafe {
            &*ptr::slice_from_raw_parts(self.buffer.as_ptr().add(self.left.start), self.left.len())
        }
    }

    /// The elements that are left, to change in place.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: `left` is within the buffer, and its elements are initialised.
        unsafe {
            &mut *ptr::slice_from_raw_parts_mut(
                self.buffer.as_mut_ptr().add(self.left.start),
                self.left.len(),
            )
        }
    }

    /// Moves out the element whose index `take` removes from those that are left.
    #[inline]
    fn move_out(&mut self, take: fn(&mut Range<usize>) -> Option<usize>) -> Option<T> {
        // SAFETY: the element was initialised, and is no longer among those that are left.
        take(&mut self.left).map(|index| unsafe { self.buffer.as_ptr().add(index).read() })
    }
}

impl<T> Drop for IntoIter<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the iterator owns these elements, and this is its last use of them.
        unsafe { ptr::drop_in_place(self.as_mut_slice()) }
    }
}

/// The iterator returned by [`Vec::splice`], under bumpalo's name for it.
pub type Splice<'a, 'r, I> = Drain<'a, 'r, <I as Iterator>::Item>;

/// The iterator returned by [`Vec::drain`].
pub struct Drain<'a, 'r, T>(pub(super) allocator_api2::vec::Drain<'a, T, Buffer<'r, Vec<'r, T>>>);

impl<T> Drain<'_, '_, T> {
    /// The elements that are left.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        self.0.as_slice()
    }
}

macro_rules! iterator {
    ($name:ident<$($lifetime:lifetime),*>, |$this:ident| $next:expr, $next_back:expr) => {
        impl<T> Iterator for $name<$($lifetime,)* T> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                let $this = self;
                $next
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.as_slice().len(), Some(self.as_slice().len()))
            }
        }

        impl<T> DoubleEndedIterator for $name<$($lifetime,)* T> {
            #[inline]
            fn next_back(&mut self) -> Option<T> {
                let $this = self;
                $next_back
            }
        }

        impl<T> ExactSizeIterator for $name<$($lifetime,)* T> {}

        impl<T> FusedIterator for $name<$($lifetime,)* T> {}

        impl<T: fmt::Debug> fmt::Debug for $name<$($lifetime,)* T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.as_slice()).finish()
            }
        }
    };
}

iterator!(IntoIter<'_>, |this| this.move_out(Range::next), this.move_out(Range::next_back));
iterator!(Drain<'_, '_>, |this| this.0.next(), this.0.next_back());
