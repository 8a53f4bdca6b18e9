//! The standard traits of a vector.

/// Implements them for the `Vec` in scope, which is this crate's or the `bumpalo` patch's.
#[doc(hidden)]
#[macro_export]
macro_rules! __vec_traits {
    (equal: $([$($generics:tt)*] $other:ty),*) => {$(
        impl<T: PartialEq<U>, U, $($generics)*> PartialEq<$other> for Vec<'_, T> {
            #[inline]
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }
    )*};
    (std) => {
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
    };
    ($arena:ty) => {
        use core::ops::{Deref, DerefMut};

        use $crate::forward::{behave_like, collectable, index_as, iterate_as};

        impl<T: Clone> Clone for Vec<'_, T> {
            #[inline]
            fn clone(&self) -> Self {
                Self(storage::clone(&self.0))
            }
        }

        impl<T> Extend<T> for Vec<'_, T> {
            #[inline]
            fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
                storage::extend(&mut self.0, items.into_iter());
            }
        }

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

        collectable!(impl['r, T] Vec<'r, T>, from T, in &'r $arena);
        $crate::__vec_traits! {
            equal: [] Vec<'_, U>, [] [U], [] &[U], [] &mut [U],
            [const N: usize] [U; N], [const N: usize] &[U; N], [const N: usize] &mut [U; N]
        }
    };
}
