//! The standard traits of a vector.

#![forbid(unsafe_code)]

use core::ops::{Deref, DerefMut};

use regionscope_region::forward::{behave_like, index_as, iterate_as};

use super::Vec;

impl<T> Extend<T> for Vec<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.0.extend(items);
    }
}

impl<'a, T: Copy + 'a> Extend<&'a T> for Vec<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        self.0.extend(items);
    }
}

impl<T: Clone> Clone for Vec<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[cfg(feature = "boxed")]
impl<'b, T> From<Vec<'b, T>> for crate::boxed::Box<'b, [T]> {
    #[inline]
    fn from(vec: Vec<'b, T>) -> Self {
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

impl<T> AsRef<Self> for Vec<'_, T> {
    #[inline]
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T> AsMut<Self> for Vec<'_, T> {
    #[inline]
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

iterate_as!(impl['a, T] &'a Vec<'_, T> => &'a [T], |this| &this.0[..]);
iterate_as!(impl['a, T] &'a mut Vec<'_, T> => &'a mut [T], |this| &mut this.0[..]);
index_as!(impl[T,] Vec<'_, T> => [T]);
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

equal_to!([] Vec<'_, U>, [] &[U], [] &mut [U], [const N: usize] [U; N], [const N: usize] &[U; N], [const N: usize] &mut [U; N]);

#[cfg(feature = "std")]
impl std::io::Write for Vec<'_, u8> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes)
    }

    #[inline]
    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
