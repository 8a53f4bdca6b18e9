//! Lists that are stored once, at their final size.

use allocator_api2::vec::Vec;

use crate::collections::storage;
use crate::family::Scratch;
use crate::forward::forward;
use crate::{Region, Store};

/// Collects a list outside its region, and then stores it there at its exact size.
///
/// A parser allocates each child of a list before it pushes the next, so a vector in the same region
/// cannot grow in place. It leaves its outgrown buffers behind, and keeps its spare capacity. A builder
/// keeps its items on a scratch stack that its region's family shares, or on the heap if they are over
/// 512 bytes. Limits see neither. Any number may be open at once, and one that is dropped leaves nothing in the region.
///
/// ```
/// # use regionscope_region::{ListBuilder, Region};
/// let region = Region::new();
/// let mut lines = ListBuilder::new_in(&region);
/// for line in "1 2 3\n4".lines() {
///     let mut numbers = ListBuilder::new_in(&region);
///     for word in line.split(' ') {
///         numbers.push(word.parse::<u64>()?);
///     }
///     lines.push(numbers.finish());
/// }
/// let lines = lines.finish();
/// assert_eq!(lines, [&[1, 2, 3][..], &[4]]);
/// assert_eq!(region.bytes_allocated(), 4 * 8 + size_of_val(lines));
/// # Ok::<(), std::num::ParseIntError>(())
/// ```
pub struct ListBuilder<'r, T, R = Region> {
    items: Vec<T, &'r Scratch>,
    region: &'r R,
}

impl<'r, T: 'r, R: Store> ListBuilder<'r, T, R> {
    /// An empty list, for a region of any kind.
    #[inline(always)]
    pub fn new_in(region: &'r R) -> Self {
        Self { items: region.region().family().scratch.new_list(), region }
    }

    /// Adds an item at the end.
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        // The vector's own `push` would bring all of its growth into the caller.
        storage::reserve(&mut self.items, 1);
        // SAFETY: there is room for one more item.
        unsafe { storage::push_within_capacity(&mut self.items, item) }
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    /// Moves the items into the region, where their destructors will not run. The result is a
    /// `&'r [T]`, or a [`Slice<'r, T>`](crate::compact::Slice) if the region is compact.
    ///
    /// # Panics
    ///
    /// If memory runs out or a limit is reached, as [`Region::alloc`] does.
    #[inline(always)]
    pub fn finish(mut self) -> R::Ref<'r, [T]> {
        self.region.store_slice(self.items.drain(..))
    }
}

impl<T, R> Extend<T> for ListBuilder<'_, T, R> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.items.extend(items);
    }
}

forward!(impl[T, R] DerefMut for ListBuilder<'_, T, R> => [T], |self| &self.items, &mut self.items);
forward!(impl[T, R] Debug for ListBuilder<'_, T, R> => [T], by T);
