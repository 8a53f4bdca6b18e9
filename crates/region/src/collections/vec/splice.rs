//! Replacing a range of a vector once its old elements have been read.

use core::mem::ManuallyDrop;
use core::ops::RangeBounds;
use core::ptr::NonNull;

use super::{Drain, Elements};
use crate::collections::storage::{self, in_bounds};

/// The iterator returned by [`Vec::splice`](super::Vec::splice).
#[derive(Debug)]
pub struct Splice<'a, 'r, I: Iterator<Item: 'a>> {
    /// Borrowed for `'a`, and used only once `removed` is gone.
    vec: NonNull<Elements<'r, I::Item>>,
    removed: ManuallyDrop<Drain<'a, 'r, I::Item>>,
    /// Where the new items go.
    start: usize,
    items: I,
}

impl<'a, 'r, I: Iterator> Splice<'a, 'r, I> {
    #[doc(hidden)]
    #[inline]
    pub fn __new(
        vec: &'a mut Elements<'r, I::Item>,
        range: impl RangeBounds<usize>,
        items: I,
    ) -> Self {
        let range = in_bounds(vec, range);
        let (start, mut vec) = (range.start, NonNull::from(vec));
        // SAFETY: the result borrows the vector, and uses `vec` only after dropping this.
        let removed = ManuallyDrop::new(Drain::__new(unsafe { vec.as_mut() }, range));
        Self { vec, removed, start, items }
    }
}

impl<I: Iterator> Iterator for Splice<'_, '_, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.removed.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.removed.size_hint()
    }
}

impl<I: Iterator> DoubleEndedIterator for Splice<'_, '_, I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.removed.next_back()
    }
}

impl<I: Iterator> ExactSizeIterator for Splice<'_, '_, I> {}

impl<I: Iterator> Drop for Splice<'_, '_, I> {
    fn drop(&mut self) {
        // SAFETY: this is the last use of `removed`, after which the vector is ours alone.
        let vec = unsafe {
            ManuallyDrop::drop(&mut self.removed);
            self.vec.as_mut()
        };
        // The items go to the end first. They are moved to their place even if the iterator panics.
        let (start, tail) = (self.start, vec.len() - self.start);
        let mut vec = scopeguard::guard(vec, |vec| vec[start..].rotate_left(tail));
        storage::extend(&mut vec, &mut self.items);
    }
}
