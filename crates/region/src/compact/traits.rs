//! The traits that compact references have because plain ones do.

#![forbid(unsafe_code)]

use core::fmt;

use super::reference::{Mut, Ref, Referent, Slice, Str};
use crate::forward::{comparable, forward};

macro_rules! act_as_value {
    ($($reference:ty),*) => {$(
        forward!(impl[T: ?Sized + Referent] Borrow, PartialEq, Ord, Debug, Display for $reference => T, by T);
        #[cfg(feature = "serde")]
        forward!(impl[T: ?Sized + Referent] Serialize for $reference => T, by T);

        impl<T: ?Sized + Referent> fmt::Pointer for $reference {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Pointer::fmt(&&**self, f)
            }
        }
    )*};
}

act_as_value!(Ref<'_, T>, Mut<'_, T>);
forward!(impl[T: ?Sized + Referent] BorrowMut for Mut<'_, T> => T, by T);
forward!(impl['r, T] IntoIterator for Slice<'r, T> => &'r [T], |self| self.to_ref());
forward!(impl['r, T] IntoIterator for &Slice<'r, T> => &'r [T], |self| self.to_ref());

comparable! {
    [] Str<'_>, str;
    [] Str<'_>, &str;
    [] str, Str<'_>;
    [] &str, Str<'_>;
    [T: PartialEq<U>, U] Slice<'_, T>, &[U];
    [T: PartialEq<U>, U, const N: usize] Slice<'_, T>, [U; N];
    [T: PartialEq<U>, U, const N: usize] Slice<'_, T>, &[U; N];
}

impl<T> Default for Slice<'_, T> {
    #[inline]
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Default for Str<'_> {
    #[inline]
    fn default() -> Self {
        Self::EMPTY
    }
}

impl From<Str<'_>> for alloc::string::String {
    fn from(text: Str<'_>) -> Self {
        text.as_str().into()
    }
}
