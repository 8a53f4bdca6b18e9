//! Appending elements, in fewer instructions than allocator-api2's vector takes.

use core::alloc::Layout;
use core::hint;
use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};

use allocator_api2::alloc::Allocator;
use allocator_api2::vec::Vec as Inner;

use super::Vec;
use crate::allocator::Buffer;
use crate::raw::unlikely;

/// Appends with the growth out of line, where allocator-api2 would put it in the caller's loop.
#[inline(always)]
pub(in crate::collections) fn push<T, C>(vec: &mut Inner<T, Buffer<'_, C>>, element: T) {
    /// Takes and gives the buffer's parts by value, so that the caller's vector can stay in registers.
    ///
    /// # Safety
    ///
    /// They must be those of a full vector, which must use the result in place of them.
    #[cold]
    #[inline(never)]
    unsafe fn grown<T, C>(start: *mut T, len: usize, buffer: Buffer<'_, C>) -> (*mut T, usize) {
        // These are the capacities that allocator-api2 would choose.
        let least = match size_of::<T>() {
            1 => 8,
            ..=1024 => 4,
            _ => 1,
        };
        let quickly = || {
            let (region, capacity) = (buffer.region, (2 * len).max(least));
            let new = Layout::array::<T>(capacity).ok()?;
            // SAFETY: the elements exist and fill their block, which the caller gives up.
            let start = unsafe {
                let (start, old) = (NonNull::new_unchecked(start), Layout::array::<T>(len));
                match len {
                    0 => region.reserve_quickly(Layout::array::<T>(least).ok()?),
                    _ => region.grow_quickly(start.cast(), old.unwrap_unchecked(), new),
                }
            };
            Some((start?.as_ptr().cast(), capacity))
        };
        match (size_of::<T>() > 0).then(quickly).flatten() {
            Some(parts) => parts,
            // SAFETY: the caller's promise is passed on.
            None => unsafe { grown_slowly(start, len, buffer) },
        }
    }

    /// # Safety
    ///
    /// As for `grown`.
    #[cold]
    #[inline(never)]
    unsafe fn grown_slowly<T, C>(
        start: *mut T,
        len: usize,
        buffer: Buffer<'_, C>,
    ) -> (*mut T, usize) {
        // SAFETY: this copy of the vector is never dropped, so if growing unwinds, the caller's
        // still stands.
        let mut full =
            unsafe { ManuallyDrop::new(Inner::from_raw_parts_in(start, len, len, buffer)) };
        full.reserve(1);
        (full.as_mut_ptr(), full.capacity())
    }

    let len = vec.len();
    // SAFETY: a grown buffer replaces the old one at once. Either way there is then room at `len`.
    unsafe {
        if len == vec.capacity() {
            unlikely();
            let buffer = vec.allocator().clone();
            let (start, capacity) = grown(vec.as_mut_ptr(), len, buffer.clone());
            ptr::write(vec, Inner::from_raw_parts_in(start, len, capacity, buffer));
        }
        vec.as_mut_ptr().add(len).write(element);
        vec.set_len(len + 1);
    }
}

/// Appends with one `memcpy`, where allocator-api2 would push each element.
#[inline]
pub(crate) fn append_copies<T: Copy>(vec: &mut Inner<T, impl Allocator>, source: &[T]) {
    vec.reserve(source.len());
    // SAFETY: there is room for the copies, apart from `source`, and they are then initialised.
    unsafe {
        vec.as_mut_ptr().add(vec.len()).copy_from_nonoverlapping(source.as_ptr(), source.len());
        vec.set_len(vec.len() + source.len());
    }
}

impl<T: Clone> Vec<'_, T> {
    /// # Safety
    ///
    /// There must be room for all of `source`.
    #[inline(always)]
    pub(super) unsafe fn append_clones(&mut self, source: &[T]) {
        let (start, len) = (self.0.as_mut_ptr(), self.0.len());
        // SAFETY: the first `filled` elements are initialised, even if a clone panics.
        let mut filled = scopeguard::guard(len, |filled| unsafe { self.0.set_len(filled) });
        for element in source {
            // SAFETY: the caller made room.
            unsafe { start.add(*filled).write(element.clone()) };
            *filled += 1;
        }
    }
}

impl<T: Clone> Clone for Vec<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: the elements exist, so their size is valid. This spares the check for overflow.
        unsafe { hint::assert_unchecked(Layout::array::<T>(self.len()).is_ok()) };
        let mut clone = Self::with_capacity_in(self.len(), self.bump());
        // SAFETY: it was made with that room.
        unsafe { clone.append_clones(self) };
        clone
    }
}

impl<T> Extend<T> for Vec<'_, T> {
    /// Writes the items that the iterator promises without checking the capacity for each.
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let mut items = items.into_iter();
        let promised = items.size_hint().0;
        self.0.reserve(promised);
        let (start, len) = (self.0.as_mut_ptr(), self.0.len());
        {
            // SAFETY: the first `filled` elements are initialised, even if the iterator panics.
            let mut filled = scopeguard::guard(len, |filled| unsafe { self.0.set_len(filled) });
            for index in len..len + promised {
                let Some(item) = items.next() else { return };
                // SAFETY: room for `promised` more elements was reserved.
                unsafe { start.add(index).write(item) };
                *filled = index + 1;
            }
        }
        for item in items {
            self.push(item);
        }
    }
}
