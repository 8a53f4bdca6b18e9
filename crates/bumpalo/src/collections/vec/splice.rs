//! Replacing a range of a vector once its old elements have been read.

use core::mem::ManuallyDrop;
use core::ops::RangeBounds;
use core::ptr::NonNull;

use regionscope_region::patch::in_bounds;

use super::{Drain, Vec};

/// The iterator returned by [`Vec::splice`].
#[derive(Debug)]
pub struct Splice<'a, 'b, I: Iterator<Item: 'a + 'b>> {
    /// Borrowed for `'a`, and used only once `removed` is gone.
    vec: NonNull<Vec<'b, I::Item>>,
    removed: ManuallyDrop<Drain<'a, 'b, I::Item>>,
    /// Where the new items go.
    start: usize,
    items: I,
}

impl<'b, T> Vec<'b, T> {
    /// Yields the elements of a range. Dropping the iterator puts `items` in their place.
    #[inline]
    pub fn splice<R: RangeBounds<usize>, I: IntoIterator<Item = T>>(
        &mut self,
        range: R,
        items: I,
    ) -> Splice<'_, 'b, I::IntoIter> {
        let (range, items) = (in_bounds(self, range), items.into_iter());
        let (start, mut vec) = (range.start, NonNull::from(self));
        // SAFETY: the result borrows the vector, and uses `vec` only after dropping this.
        let removed = ManuallyDrop::new(unsafe { vec.as_mut() }.drain(range));
        Splice { vec, removed, start, items }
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
        scopeguard::guard(vec, |vec| vec[start..].rotate_left(tail)).extend(&mut self.items);
    }
}
