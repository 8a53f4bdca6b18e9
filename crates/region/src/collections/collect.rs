//! Collecting an iterator into a region.

#![forbid(unsafe_code)]

use core::hash::Hash;

use super::{HashMap, HashSet};
use crate::Region;
use crate::forward::forward;

/// A collection that can be built from an iterator, given somewhere to put it.
pub trait FromIteratorIn<A> {
    /// Where it goes: [`collect_in`](CollectIn::collect_in) needs this to be `&Region`.
    type Alloc;

    /// Builds the collection.
    fn from_iter_in<I: IntoIterator<Item = A>>(items: I, alloc: Self::Alloc) -> Self;
}

/// Gives every iterator `collect_in`.
pub trait CollectIn: Iterator + Sized {
    /// Like [`Iterator::collect`], into a region or a child.
    #[inline]
    fn collect_in<'r, C>(self, region: &'r Region) -> C
    where
        C: FromIteratorIn<Self::Item, Alloc = &'r Region>,
    {
        C::from_iter_in(self, region)
    }
}

impl<I: Iterator> CollectIn for I {}

forward!(impl['r, K: Eq + Hash, V] FromIteratorIn<(K, V)> for HashMap<'r, K, V>, in &'r Region);
forward!(impl['r, K: Eq + Hash] FromIteratorIn<K> for HashSet<'r, K>, in &'r Region);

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
