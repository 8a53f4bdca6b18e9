//! Slices and strings whose length is known beforehand.

use core::alloc::Layout;
use core::ptr::NonNull;

use scopeguard::ScopeGuard;

use super::requests;
use crate::Region;
use crate::error::{AllocErr, Failure, infallible};
use crate::raw::{Label, label_of};

/// # Slices and strings
///
/// Initialisers and iterators may allocate in the region meanwhile. If one fails or panics, the
/// elements made so far are dropped, and the room is taken back unless something came after it.
impl Region {
    requests! {
        /// Copies a slice into the region.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// let operands = region.alloc_slice_copy(&[3, 1, 2]);
        /// operands.sort();
        /// assert_eq!(operands, [1, 2, 3]);
        /// ```
        fn alloc_slice_copy, try_alloc_slice_copy[T: Copy](&self, source: &[T]) -> &mut [T] {
            self.copy(source, label_of::<[T]>())
        }

        /// Copies a string into the region.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// let name = region.alloc_str(&String::from("main"));
        /// assert_eq!(name, "main");
        /// ```
        fn alloc_str, try_alloc_str[](&self, source: &str) -> &mut str {
            let bytes = self.copy(source.as_bytes(), label_of::<str>());
            // SAFETY: the bytes are those of a `str`.
            bytes.map(|bytes| unsafe { str::from_utf8_unchecked_mut(bytes) })
        }

        /// Clones a slice into the region.
        fn alloc_slice_clone, try_alloc_slice_clone[T: Clone](&self, source: &[T]) -> &mut [T] {
            self.fill((source.len(), |index: usize| source[index].clone()))
        }

        /// Makes a slice of `len` copies of `value`.
        fn alloc_slice_fill_copy, try_alloc_slice_fill_copy[T: Copy](&self, len: usize, value: T) -> &mut [T] {
            self.fill((len, |_| value))
        }

        /// Makes a slice of `len` clones of `value`.
        fn alloc_slice_fill_clone, try_alloc_slice_fill_clone[T: Clone](&self, len: usize, value: &T) -> &mut [T] {
            self.fill((len, |_| value.clone()))
        }

        /// Makes a slice of `len` default values.
        fn alloc_slice_fill_default, try_alloc_slice_fill_default[T: Default](&self, len: usize) -> &mut [T] {
            self.fill((len, |_| T::default()))
        }

        /// Makes a slice of as many items as the iterator claims to have, and panics if it has fewer.
        /// For any other iterator, see [`alloc_slice_from_iter`](Self::alloc_slice_from_iter).
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// let lengths = region.alloc_slice_fill_iter(["if", "else"].map(str::len));
        /// assert_eq!(lengths, [2, 4]);
        /// ```
        fn alloc_slice_fill_iter, try_alloc_slice_fill_iter
            [T, I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>](&self, items: I) -> &mut [T]
        {
            self.fill(promised(items))
        }

        /// Makes a slice of `len` elements by calling `make` with each index in turn.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// let offsets = region.alloc_slice_fill_with(4, |index| index * 8);
        /// assert_eq!(offsets, [0, 8, 16, 24]);
        /// ```
        fn alloc_slice_fill_with, try_alloc_slice_fill_with
            [T, F: FnMut(usize) -> T](&self, len: usize, make: F) -> &mut [T]
        {
            self.fill((len, make))
        }
    }

    /// Like [`alloc_slice_fill_iter`](Self::alloc_slice_fill_iter), but stops at the first error.
    #[inline(always)]
    pub fn alloc_slice_try_fill_iter<T, I, E>(&self, items: I) -> Result<&mut [T], E>
    where
        I: IntoIterator<Item = Result<T, E>, IntoIter: ExactSizeIterator>,
    {
        let (len, next) = promised(items);
        self.alloc_slice_try_fill_with(len, next)
    }

    /// Like [`alloc_slice_fill_with`](Self::alloc_slice_fill_with), but stops at the first error.
    #[inline(always)]
    pub fn alloc_slice_try_fill_with<T, F: FnMut(usize) -> Result<T, E>, E>(
        &self,
        len: usize,
        make: F,
    ) -> Result<&mut [T], E> {
        infallible(self.try_fill(len, make))
    }

    #[inline(always)]
    pub(crate) fn copy<T: Copy, X: Failure>(
        &self,
        source: &[T],
        label: Label,
    ) -> Result<&mut [T], X> {
        let start = self.reserve(Layout::for_value(source), label)?.cast::<T>();
        // SAFETY: the block is new, has the layout of `source`, and lasts as long as this borrow.
        unsafe {
            start.as_ptr().copy_from_nonoverlapping(source.as_ptr(), source.len());
            Ok(NonNull::slice_from_raw_parts(start, source.len()).as_mut())
        }
    }

    /// The layout of `len` elements, or a refusal if no block can be that large.
    #[inline(always)]
    pub(crate) fn array<T, X: Failure>(&self, len: usize) -> Result<Layout, X> {
        let too_large = || AllocErr::too_large(self, len.saturating_mul(size_of::<T>()));
        Layout::array::<T>(len).map_err(|_| X::refuse(self, too_large()))
    }

    #[inline(always)]
    fn fill<T, X: Failure>(
        &self,
        (len, mut make): (usize, impl FnMut(usize) -> T),
    ) -> Result<&mut [T], X> {
        self.try_fill(len, |index| Ok(make(index))).map(infallible)
    }

    #[inline(always)]
    fn try_fill<T, E, X: Failure>(
        &self,
        len: usize,
        mut make: impl FnMut(usize) -> Result<T, E>,
    ) -> Result<Result<&mut [T], E>, X> {
        let layout = self.array::<T, X>(len)?;
        let start = self.reserve(layout, label_of::<[T]>())?.cast::<T>();
        // SAFETY: this runs only if `make` fails, when nothing else has seen the block, and its
        // first `filled` elements are initialised.
        let mut filled = scopeguard::guard(0, |filled| unsafe {
            NonNull::slice_from_raw_parts(start, filled).drop_in_place();
            self.truncate(start.cast(), layout.size(), 0, label_of::<[T]>());
        });
        for index in 0..len {
            match make(index) {
                // SAFETY: the block has room for `len` elements.
                Ok(element) => unsafe { start.add(index).write(element) },
                Err(error) => return Ok(Err(error)),
            }
            *filled = index + 1;
        }
        ScopeGuard::into_inner(filled);
        // SAFETY: the block is new and now full, and lasts as long as this borrow.
        Ok(Ok(unsafe { NonNull::slice_from_raw_parts(start, len).as_mut() }))
    }
}

/// The length that an iterator claims, and an initialiser that holds it to that claim.
#[inline(always)]
pub fn promised<T>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> (usize, impl FnMut(usize) -> T) {
    let mut items = items.into_iter();
    (items.len(), move |_| items.next().expect("the iterator has fewer items than it claimed"))
}
