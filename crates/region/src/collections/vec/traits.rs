//! The standard traits of a vector.

#![forbid(unsafe_code)]

use core::ops::{Deref, DerefMut};

use super::Vec;
use crate::boxed::Box;
use crate::forward::{behave_like, index_as, iterate_as};

impl<'a, T: Copy + 'a> Extend<&'a T> for Vec<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        self.extend(items.into_iter().copied());
    }
}

impl<'r, T> From<Vec<'r, T>> for Box<'r, [T]> {
    #[inline]
    fn from(vec: Vec<'r, T>) -> Self {
        vec.into_boxed_slice()
    }
}

impl<T> Deref for Vec<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Vec<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

iterate_as!(impl['a, T] &'a Vec<'_, T> => &'a [T], |this| &this.0[..]);
index_as!(impl[T,] Vec<'_, T> => [T]);
iterate_as!(impl['a, T] &'a mut Vec<'_, T> => &'a mut [T], |this| &mut this.0[..]);
behave_like!(impl[T] Vec<'_, T> => [T], by T);

macro_rules! equal_to {
    ($([$($generics:tt)*] $other:ty),*) => {$(
        impl<T: PartialEq<U>, U, $($generics)*> PartialEq<$other> for Vec<'_, T> {
            #[inline]
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

equal_to!([] Vec<'_, U>, [] [U], [] &[U], [] &mut [U], [const N: usize] [U; N], [const N: usize] &[U; N], [const N: usize] &mut [U; N]);

#[cfg(feature = "std")]
impl std::io::Write for Vec<'_, u8> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.extend_from_slice_copy(bytes);
        Ok(bytes.len())
    }

    #[inline]
    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
