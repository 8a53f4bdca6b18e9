//! Removing a vector's elements one by one, as a filter picks them.

use super::Elements;

/// The iterator returned by [`Vec::drain_filter`](super::Vec::drain_filter).
///
/// The vector's length counts the elements kept so far. After them comes a gap, and then the
/// elements from `next` to `end`, which the filter has not seen.
#[derive(Debug)]
pub struct DrainFilter<'a, 'r, T, F: FnMut(&mut T) -> bool> {
    vec: &'a mut Elements<'r, T>,
    next: usize,
    end: usize,
    filter: F,
    /// Stays set if the filter panics, so that it is not called again.
    is_filtering: bool,
}

impl<'a, 'r, T, F: FnMut(&mut T) -> bool> DrainFilter<'a, 'r, T, F> {
    #[doc(hidden)]
    pub fn __new(vec: &'a mut Elements<'r, T>, filter: F) -> Self {
        let end = vec.len();
        // SAFETY: a length of 0 is always valid. The iterator owns the elements from here on.
        unsafe { vec.set_len(0) };
        Self { vec, next: 0, end, filter, is_filtering: false }
    }

    /// Gives the next `count` unseen elements back to the vector. There must be that many.
    unsafe fn keep(&mut self, count: usize) {
        let (start, kept) = (self.vec.as_mut_ptr(), self.vec.len());
        // SAFETY: the elements are initialised, and move down over the gap, which holds none.
        unsafe {
            start.add(self.next).copy_to(start.add(kept), count);
            self.vec.set_len(kept + count);
        }
        self.next += count;
    }
}

impl<T, F: FnMut(&mut T) -> bool> Iterator for DrainFilter<'_, '_, T, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        while self.next < self.end {
            // SAFETY: the element at `next` is initialised and unseen. It is either moved out and
            // stepped over, or kept.
            unsafe {
                let element = self.vec.as_mut_ptr().add(self.next);
                self.is_filtering = true;
                let is_removed = (self.filter)(&mut *element);
                self.is_filtering = false;
                if is_removed {
                    self.next += 1;
                    return Some(element.read());
                }
                self.keep(1);
            }
        }
        None
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.end - self.next))
    }
}

impl<T, F: FnMut(&mut T) -> bool> Drop for DrainFilter<'_, '_, T, F> {
    fn drop(&mut self) {
        // SAFETY: exactly that many elements are unseen. There are some only after a panic.
        let mut this = scopeguard::guard(self, |this| unsafe { this.keep(this.end - this.next) });
        if !this.is_filtering {
            this.by_ref().for_each(drop);
        }
    }
}
