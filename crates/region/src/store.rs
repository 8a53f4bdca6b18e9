//! What lists and interners need of a region, whichever kind of reference it hands out.

#![forbid(unsafe_code)]

use core::ops::Deref;

use crate::compact::{CompactChild, CompactRegion, Ref, Referent};
use crate::{ChildRegion, Region};

/// A region of any kind, as the home of a [`ListBuilder`](crate::ListBuilder)'s list or an
/// [`Interner`](crate::Interner)'s values.
pub trait Store: sealed::Sealed {
    /// What the region hands out: `&'r T`, or [`Ref<'r, T>`] if it is compact.
    type Ref<'r, T: ?Sized + Referent + 'r>: Copy + Deref<Target = T>
    where
        Self: 'r;

    /// Moves a value into the region.
    fn store<'r, T: 'r>(&'r self, value: T) -> Self::Ref<'r, T>;

    /// Moves as many items into the region as the iterator claims to have.
    fn store_slice<'r, T: 'r>(
        &'r self,
        items: impl ExactSizeIterator<Item = T>,
    ) -> Self::Ref<'r, [T]>;

    /// Copies a string into the region.
    fn store_str<'r>(&'r self, text: &str) -> Self::Ref<'r, str>;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for Region {}

impl Store for Region {
    type Ref<'r, T: ?Sized + Referent + 'r> = &'r T;

    #[inline(always)]
    fn store<'r, T: 'r>(&'r self, value: T) -> &'r T {
        self.alloc(value)
    }

    #[inline(always)]
    fn store_slice<'r, T: 'r>(&'r self, items: impl ExactSizeIterator<Item = T>) -> &'r [T] {
        self.alloc_slice_fill_iter(items)
    }

    #[inline(always)]
    fn store_str<'r>(&'r self, text: &str) -> &'r str {
        self.alloc_str(text)
    }
}

impl sealed::Sealed for CompactRegion {}

impl Store for CompactRegion {
    type Ref<'r, T: ?Sized + Referent + 'r> = Ref<'r, T>;

    #[inline(always)]
    fn store<'r, T: 'r>(&'r self, value: T) -> Ref<'r, T> {
        self.alloc_ref(value)
    }

    #[inline(always)]
    fn store_slice<'r, T: 'r>(&'r self, items: impl ExactSizeIterator<Item = T>) -> Ref<'r, [T]> {
        self.alloc_slice_mut(items).freeze()
    }

    #[inline(always)]
    fn store_str<'r>(&'r self, text: &str) -> Ref<'r, str> {
        self.alloc_str_ref(text)
    }
}

/// Makes `$owner` store in the `$region` that `$get` returns.
macro_rules! store_in {
    ($($owner:ty => $region:ty, $get:path;)*) => {$(
        impl sealed::Sealed for $owner {}

        impl Store for $owner {
            type Ref<'r, T: ?Sized + Referent + 'r> = <$region as Store>::Ref<'r, T> where Self: 'r;

            #[inline(always)]
            fn store<'r, T: 'r>(&'r self, value: T) -> Self::Ref<'r, T> {
                $get(self).store(value)
            }

            #[inline(always)]
            fn store_slice<'r, T: 'r>(
                &'r self,
                items: impl ExactSizeIterator<Item = T>,
            ) -> Self::Ref<'r, [T]> {
                $get(self).store_slice(items)
            }

            #[inline(always)]
            fn store_str<'r>(&'r self, text: &str) -> Self::Ref<'r, str> {
                $get(self).store_str(text)
            }
        }
    )*};
}

store_in! {
    ChildRegion<'_> => Region, Deref::deref;
    CompactChild<'_> => CompactRegion, Deref::deref;
}

#[cfg(feature = "std")]
store_in! {
    crate::SharedRegion => Region, Self::local;
    crate::SharedCompactRegion => CompactRegion, Self::local;
}
