//! The standard traits of a vector.

/// Implements them for the `Vec` in scope, which is this crate's or the `bumpalo` patch's.
#[doc(hidden)]
#[macro_export]
macro_rules! __vec_traits {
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
        use $crate::forward::forward;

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

        forward!(impl[T] DerefMut for Vec<'_, T> => [T], |self| &self.0, &mut self.0);
        forward!(impl[T] Borrow, BorrowMut, Index, Ord, Debug for Vec<'_, T> => [T], by T);
        forward!(impl['a, T] IntoIterator for &'a Vec<'_, T> => &'a [T], |self| &self.0[..]);
        forward!(impl['a, T] IntoIterator for &'a mut Vec<'_, T> => &'a mut [T], |self| &mut self.0[..]);
        forward!(impl['r, T] FromIteratorIn<T> for Vec<'r, T>, in &'r $arena);

        $crate::forward::comparable! {
            [T: PartialEq<U>, U] Vec<'_, T>, Vec<'_, U>;
            [T: PartialEq<U>, U] Vec<'_, T>, [U];
            [T: PartialEq<U>, U] Vec<'_, T>, &[U];
            [T: PartialEq<U>, U] Vec<'_, T>, &mut [U];
            [T: PartialEq<U>, U, const N: usize] Vec<'_, T>, [U; N];
            [T: PartialEq<U>, U, const N: usize] Vec<'_, T>, &[U; N];
            [T: PartialEq<U>, U, const N: usize] Vec<'_, T>, &mut [U; N];
        }
    };
}
