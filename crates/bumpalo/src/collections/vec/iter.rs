//! The iterators that move elements out of a vector. They never touch the arena, so they can be sent
//! to another thread.

use core::fmt;
use core::iter::FusedIterator;
use core::mem::ManuallyDrop;
use core::ops::RangeBounds;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::ptr;

use regionscope_region::collections::vec as inner;
use regionscope_region::forward::delegate;

use super::Vec;

/// The iterator that moves elements out of a [`Vec`]. The buffer stays in the arena.
pub struct IntoIter<'b, T: 'b>(
    /// Never dropped, since that would free the buffer in the region.
    ManuallyDrop<inner::IntoIter<'b, T>>,
);

impl<'b, T> IntoIterator for Vec<'b, T> {
    type Item = T;
    type IntoIter = IntoIter<'b, T>;

    #[inline]
    fn into_iter(self) -> IntoIter<'b, T> {
        IntoIter(ManuallyDrop::new(self.0.into_iter()))
    }
}

impl<T> IntoIter<'_, T> {
    delegate! {
        /// The elements that are left.
        fn as_slice(&Self) -> &[T];
        /// The elements that are left, to change in place.
        fn as_mut_slice(&mut Self) -> &mut [T];
    }
}

impl<T: RefUnwindSafe> UnwindSafe for IntoIter<'_, T> {}

impl<T: RefUnwindSafe> RefUnwindSafe for IntoIter<'_, T> {}

impl<T> Drop for IntoIter<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the iterator owns these elements, and this is its last use of them.
        unsafe { ptr::drop_in_place(self.as_mut_slice()) }
    }
}

/// The iterator returned by [`Vec::drain`].
pub struct Drain<'a, 'b, T: 'a + 'b>(pub(in crate::collections) inner::Drain<'a, 'b, T>);

impl<'b, T> Vec<'b, T> {
    /// Removes a range, and yields its elements.
    #[inline]
    pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, 'b, T> {
        Drain(self.0.drain(range))
    }
}

macro_rules! iterator {
    ($name:ident<$($lifetime:lifetime),*>) => {
        impl<T> Iterator for $name<$($lifetime,)* T> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                self.0.next()
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl<T> DoubleEndedIterator for $name<$($lifetime,)* T> {
            #[inline]
            fn next_back(&mut self) -> Option<T> {
                self.0.next_back()
            }
        }

        impl<T> ExactSizeIterator for $name<$($lifetime,)* T> {}

        impl<T> FusedIterator for $name<$($lifetime,)* T> {}

        impl<T: fmt::Debug> fmt::Debug for $name<$($lifetime,)* T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0.as_slice()).finish()
            }
        }

        // SAFETY: it moves and drops elements within the buffer, and never uses the region.
        unsafe impl<T: Send> Send for $name<$($lifetime,)* T> {}
        // SAFETY: a shared reference to it gives only shared references to elements.
        unsafe impl<T: Sync> Sync for $name<$($lifetime,)* T> {}
    };
}

iterator!(IntoIter<'_>);
iterator!(Drain<'_, '_>);
