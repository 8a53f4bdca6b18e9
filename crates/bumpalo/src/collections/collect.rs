//! Collecting an iterator into an arena.

#![forbid(unsafe_code)]

use super::{String, Vec};
use crate::Bump;

/// A collection that can be built from an iterator, given somewhere to put it.
pub trait FromIteratorIn<A> {
    /// Where it goes.
    type Alloc;

    /// Builds the collection.
    fn from_iter_in<I: IntoIterator<Item = A>>(items: I, alloc: Self::Alloc) -> Self;
}

/// Gives every iterator `collect_in`.
pub trait CollectIn: Iterator + Sized {
    /// Like [`Iterator::collect`], into an arena.
    #[inline]
    fn collect_in<C: FromIteratorIn<Self::Item>>(self, alloc: C::Alloc) -> C {
        C::from_iter_in(self, alloc)
    }
}

impl<I: Iterator> CollectIn for I {}

macro_rules! collectable {
    ($([$($generics:tt)*] $item:ty => $collection:ty),*) => {$(
        impl<'b, $($generics)*> FromIteratorIn<$item> for $collection {
            type Alloc = &'b Bump;

            #[inline]
            fn from_iter_in<I: IntoIterator<Item = $item>>(items: I, bump: &'b Bump) -> Self {
                <$collection>::from_iter_in(items, bump)
            }
        }
    )*};
}

collectable!([T] T => Vec<'b, T>, [] char => String<'b>);
#[cfg(feature = "boxed")]
collectable!([T] T => crate::boxed::Box<'b, [T]>);

/// Stops at the first error.
impl<T, E, C: FromIteratorIn<T>> FromIteratorIn<Result<T, E>> for Result<C, E> {
    type Alloc = C::Alloc;

    fn from_iter_in<I: IntoIterator<Item = Result<T, E>>>(items: I, alloc: C::Alloc) -> Self {
        let mut failure = None;
        let good =
            items.into_iter().map_while(|item| item.map_err(|error| failure = Some(error)).ok());
        let collection = C::from_iter_in(good.fuse(), alloc);
        failure.map_or(Ok(collection), Err)
    }
}

/// Stops at the first `None`.
impl<T, C: FromIteratorIn<T>> FromIteratorIn<Option<T>> for Option<C> {
    type Alloc = C::Alloc;

    fn from_iter_in<I: IntoIterator<Item = Option<T>>>(items: I, alloc: C::Alloc) -> Self {
        Result::from_iter_in(items.into_iter().map(|item| item.ok_or(())), alloc).ok()
    }
}
