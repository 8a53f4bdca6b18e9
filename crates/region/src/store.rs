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
    pub trait Sealed {
        /// The region that the calling thread stores in.
        fn region(&self) -> &crate::Region;
    }
}

/// Makes `$owner` hand out a `$reference` by the three methods, which are its own or its `$region`'s.
macro_rules! store_in {
    ($reference:ty, $value:ident, $slice:ident $(.$freeze:ident())?, $text:ident, for $owner:ty $(, .$region:ident())?) => {
        impl sealed::Sealed for $owner {
            #[inline(always)]
            fn region(&self) -> &Region {
                self$(.$region())?
            }
        }

        impl Store for $owner {
            type Ref<'r, T: ?Sized + Referent + 'r> = $reference where Self: 'r;

            #[inline(always)]
            fn store<'r, T: 'r>(&'r self, value: T) -> Self::Ref<'r, T> {
                self$(.$region())?.$value(value)
            }

            #[inline(always)]
            fn store_slice<'r, T: 'r>(&'r self, items: impl ExactSizeIterator<Item = T>) -> Self::Ref<'r, [T]> {
                self$(.$region())?.$slice(items)$(.$freeze())?
            }

            #[inline(always)]
            fn store_str<'r>(&'r self, text: &str) -> Self::Ref<'r, str> {
                self$(.$region())?.$text(text)
            }
        }
    };
    (plain $($owner:tt)*) => {
        store_in!(&'r T, alloc, alloc_slice_fill_iter, alloc_str, for $($owner)*);
    };
    (compact $($owner:tt)*) => {
        store_in!(Ref<'r, T>, alloc_ref, alloc_slice_mut.freeze(), alloc_str_ref, for $($owner)*);
    };
}

store_in!(plain Region);
store_in!(plain ChildRegion<'_>);
store_in!(compact CompactRegion);
store_in!(compact CompactChild<'_>);
#[cfg(feature = "std")]
store_in!(plain crate::SharedRegion, .local());
#[cfg(feature = "std")]
store_in!(compact crate::SharedCompactRegion, .local());
