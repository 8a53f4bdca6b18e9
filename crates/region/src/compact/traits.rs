//! The traits that compact references have because plain ones do.

#![forbid(unsafe_code)]

use core::borrow::{Borrow, BorrowMut};
use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::{fmt, slice};

use super::reference::{Mut, Ref, Referent, Slice, Str};

macro_rules! act_as_value {
    ($($reference:ident),*) => {$(
        impl<T: ?Sized + Referent> AsRef<T> for $reference<'_, T> {
            #[inline]
            fn as_ref(&self) -> &T {
                self
            }
        }

        impl<T: ?Sized + Referent> Borrow<T> for $reference<'_, T> {
            #[inline]
            fn borrow(&self) -> &T {
                self
            }
        }

        impl<T: ?Sized + Referent + PartialEq> PartialEq for $reference<'_, T> {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl<T: ?Sized + Referent + Eq> Eq for $reference<'_, T> {}

        impl<T: ?Sized + Referent + PartialOrd> PartialOrd for $reference<'_, T> {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                T::partial_cmp(self, other)
            }
        }

        impl<T: ?Sized + Referent + Ord> Ord for $reference<'_, T> {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                T::cmp(self, other)
            }
        }

        impl<T: ?Sized + Referent + Hash> Hash for $reference<'_, T> {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                T::hash(self, state);
            }
        }

        impl<T: ?Sized + Referent + fmt::Debug> fmt::Debug for $reference<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: ?Sized + Referent + fmt::Display> fmt::Display for $reference<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: ?Sized + Referent> fmt::Pointer for $reference<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Pointer::fmt(&&**self, f)
            }
        }

        #[cfg(feature = "serde")]
        impl<T: ?Sized + Referent + serde::Serialize> serde::Serialize for $reference<'_, T> {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                T::serialize(self, serializer)
            }
        }
    )*};
}

act_as_value!(Ref, Mut);

impl<T: ?Sized + Referent> AsMut<T> for Mut<'_, T> {
    #[inline]
    fn as_mut(&mut self) -> &mut T {
        self
    }
}

impl<T: ?Sized + Referent> BorrowMut<T> for Mut<'_, T> {
    #[inline]
    fn borrow_mut(&mut self) -> &mut T {
        self
    }
}

macro_rules! compare {
    ($([$($generics:tt)*] $left:ty, $right:ty;)*) => {$(
        impl<$($generics)*> PartialEq<$right> for $left {
            #[inline]
            fn eq(&self, other: &$right) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

compare! {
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

impl<'r, T> IntoIterator for Slice<'r, T> {
    type Item = &'r T;
    type IntoIter = slice::Iter<'r, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'r, T> IntoIterator for &Slice<'r, T> {
    type Item = &'r T;
    type IntoIter = slice::Iter<'r, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl From<Str<'_>> for alloc::string::String {
    fn from(text: Str<'_>) -> Self {
        text.as_str().into()
    }
}
