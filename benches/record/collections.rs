//! As much of the region's `Vec` as the optimiser uses, on the noting allocator.

use std::ops::{Deref, DerefMut};

use crate::Region;

type Inner<'r, T> = allocator_api2::vec::Vec<T, &'r Region>;

pub struct Vec<'r, T>(Inner<'r, T>);

impl<'r, T> Vec<'r, T> {
    pub fn new_in(region: &'r Region) -> Self {
        Self(Inner::new_in(region))
    }

    pub fn with_capacity_in(capacity: usize, region: &'r Region) -> Self {
        Self(Inner::with_capacity_in(capacity, region))
    }

    pub fn from_iter_in(items: impl Iterator<Item = T>, region: &'r Region) -> Self {
        let mut vec = Self::with_capacity_in(items.size_hint().0, region);
        vec.extend(items);
        vec
    }

    /// Grows as the region's vector does, where allocator-api2's would start at four elements.
    fn reserve(&mut self, more: usize) {
        let (len, capacity) = (self.len(), self.capacity());
        if more > capacity - len {
            let ample = (2 * capacity).max(8 / size_of::<T>()).max(len + more);
            self.0.reserve_exact(ample - len);
        }
    }

    pub fn push(&mut self, item: T) {
        self.reserve(1);
        self.0.push(item);
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
        items.for_each(|item| self.push(item));
    }

    // Through `DerefMut`, this could not take `self.len()` as an argument.
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    pub fn resize(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.reserve(len.saturating_sub(self.len()));
        self.0.resize(len, value);
    }

    pub fn into_bump_slice(self) -> &'r [T] {
        self.into_bump_slice_mut()
    }

    pub fn into_bump_slice_mut(mut self) -> &'r mut [T] {
        self.0.shrink_to_fit();
        self.0.leak()
    }
}

impl<'r, T> Deref for Vec<'r, T> {
    type Target = Inner<'r, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Vec<'_, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'r, T> IntoIterator for Vec<'r, T> {
    type Item = T;
    type IntoIter = allocator_api2::vec::IntoIter<T, &'r Region>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
