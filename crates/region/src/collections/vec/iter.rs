//! The iterators that move elements out of a vector.

use core::fmt;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::{Range, RangeBounds};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::ptr::NonNull;

use super::{Elements, Vec};
use crate::allocator::Buffer;
use crate::collections::storage::in_bounds;

/// The iterator that moves elements out of a [`Vec`]. Dropping it frees the buffer, which is `B`.
// allocator-api2's own miscounts and misaligns zero-sized elements.
pub struct IntoIter<'r, T, B = Elements<'r, T>> {
    start: NonNull<T>,
    /// The elements from `start` that are initialised, and owned by this iterator.
    left: Range<usize>,
    _buffer: B,
    owns: PhantomData<(&'r (), T)>,
}

// SAFETY: the iterator owns its elements, and only `B` can reach the region.
unsafe impl<T: Send, B: Send> Send for IntoIter<'_, T, B> {}
// SAFETY: a shared reference to it gives only shared references to elements.
unsafe impl<T: Sync, B: Sync> Sync for IntoIter<'_, T, B> {}

impl<T: RefUnwindSafe, B: UnwindSafe> UnwindSafe for IntoIter<'_, T, B> {}

impl<'r, T, B> IntoIter<'r, T, B> {
    /// # Safety
    ///
    /// `keep` gets the emptied vector, whose buffer must stay as it is while the result exists.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __new(mut vec: Elements<'r, T>, keep: impl FnOnce(Elements<'r, T>) -> B) -> Self {
        let left = 0..vec.len();
        // SAFETY: a length of 0 is always valid, and a vector's pointer is never null.
        let start = unsafe {
            vec.set_len(0);
            NonNull::new_unchecked(vec.as_mut_ptr())
        };
        Self { start, left, _buffer: keep(vec), owns: PhantomData }
    }

    #[inline]
    fn rest(&self) -> NonNull<[T]> {
        // SAFETY: `left` is within the buffer.
        NonNull::slice_from_raw_parts(unsafe { self.start.add(self.left.start) }, self.left.len())
    }

    /// The elements that are left.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: they are initialised, and the iterator owns them.
        unsafe { self.rest().as_ref() }
    }

    /// The elements that are left, to change in place.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: they are initialised, and the iterator owns them.
        unsafe { self.rest().as_mut() }
    }

    /// Moves out the element whose index `take` removes from those that are left.
    #[inline]
    fn move_out(&mut self, take: fn(&mut Range<usize>) -> Option<usize>) -> Option<T> {
        // SAFETY: the element was initialised, and is no longer among those that are left.
        take(&mut self.left).map(|index| unsafe { self.start.add(index).read() })
    }
}

impl<T, B> Drop for IntoIter<'_, T, B> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the iterator owns these elements, and this is its last use of them.
        unsafe { self.rest().drop_in_place() }
    }
}

/// The iterator returned by [`Vec::drain`].
pub struct Drain<'a, 'r, T>(allocator_api2::vec::Drain<'a, T, Buffer<'r, Vec<'r, T>>>);

// SAFETY: it moves and drops elements within the buffer, and never uses the region.
unsafe impl<T: Send> Send for Drain<'_, '_, T> {}
// SAFETY: a shared reference to it gives only shared references to elements.
unsafe impl<T: Sync> Sync for Drain<'_, '_, T> {}

impl<'a, 'r, T> Drain<'a, 'r, T> {
    #[doc(hidden)]
    #[inline]
    pub fn __new(vec: &'a mut Elements<'r, T>, range: impl RangeBounds<usize>) -> Self {
        Self(vec.drain(in_bounds(vec, range)))
    }

    /// The elements that are left.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        self.0.as_slice()
    }
}

macro_rules! iterator {
    ($name:ident<$($lifetime:lifetime),*; T $(, $owner:ident)?>, |$this:ident| $next:expr, $next_back:expr) => {
        impl<T $(, $owner)?> Iterator for $name<$($lifetime,)* T $(, $owner)?> {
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

        impl<T $(, $owner)?> DoubleEndedIterator for $name<$($lifetime,)* T $(, $owner)?> {
            #[inline]
            fn next_back(&mut self) -> Option<T> {
                let $this = self;
                $next_back
            }
        }

        impl<T $(, $owner)?> ExactSizeIterator for $name<$($lifetime,)* T $(, $owner)?> {}

        impl<T $(, $owner)?> FusedIterator for $name<$($lifetime,)* T $(, $owner)?> {}

        impl<T: fmt::Debug $(, $owner)?> fmt::Debug for $name<$($lifetime,)* T $(, $owner)?> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.as_slice()).finish()
            }
        }
    };
}

iterator!(IntoIter<'_; T, B>, |this| this.move_out(Range::next), this.move_out(Range::next_back));
iterator!(Drain<'_, '_; T>, |this| this.0.next(), this.0.next_back());
