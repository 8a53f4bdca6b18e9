//! Slices and strings whose length is not known until they are complete.

use core::cell::Cell;
use core::{fmt, str};

use allocator_api2::vec::Vec;

use crate::Region;
use crate::allocator::KeepsRefusal;
use crate::collections::storage::append_copies;
use crate::error::{AllocErr, Failure, infallible};
use crate::raw::{Label, label_of};

impl Region {
    /// Makes a slice of every item of any iterator, which may allocate in the region meanwhile.
    ///
    /// ```
    /// # use regionscope_region::Region;
    /// let region = Region::new();
    /// let words = region.alloc_slice_from_iter("let x = 1".split(' ').map(|w| &*region.alloc_str(w)));
    /// assert_eq!(words, ["let", "x", "=", "1"]);
    /// ```
    ///
    /// # Panics
    ///
    /// If memory runs out or a limit is reached, as [`alloc`](Self::alloc) does.
    #[inline]
    pub fn alloc_slice_from_iter<T>(&self, items: impl IntoIterator<Item = T>) -> &mut [T] {
        infallible(self.gather(items.into_iter()))
    }

    /// Like [`alloc_slice_from_iter`](Self::alloc_slice_from_iter), but returns an error if the request is refused.
    #[inline]
    pub fn try_alloc_slice_from_iter<T>(
        &self,
        items: impl IntoIterator<Item = T>,
    ) -> Result<&mut [T], AllocErr> {
        self.gather(items.into_iter())
    }

    #[inline]
    fn gather<T, X: Failure>(&self, items: impl Iterator<Item = T>) -> Result<&mut [T], X> {
        let mut draft = GrowingBlock::new(self, label_of::<[T]>());
        draft.reserve_exactly(items.size_hint().0)?;
        for item in items {
            draft.reserve(1)?;
            draft.items.push(item);
        }
        Ok(draft.finish())
    }

    /// Formats a string into the region.
    ///
    /// ```
    /// # use regionscope_region::Region;
    /// let (region, block) = (Region::new(), 7);
    /// assert_eq!(region.alloc_fmt(format_args!("bb{block}")), "bb7");
    /// ```
    ///
    /// # Panics
    ///
    /// If a formatting trait returns an error of its own, as `format!` does, and as
    /// [`alloc`](Self::alloc) does.
    #[inline]
    pub fn alloc_fmt(&self, text: fmt::Arguments<'_>) -> &mut str {
        infallible(self.format(text))
    }

    /// Like [`alloc_fmt`](Self::alloc_fmt), but returns an error if the request is refused.
    #[inline]
    pub fn try_alloc_fmt(&self, text: fmt::Arguments<'_>) -> Result<&mut str, AllocErr> {
        self.format(text)
    }

    fn format<X: Failure>(&self, text: fmt::Arguments<'_>) -> Result<&mut str, X> {
        struct Writer<'r, X>(GrowingBlock<'r, u8>, Option<X>);

        impl<X: Failure> fmt::Write for Writer<'_, X> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                if let Err(failure) = self.0.reserve(piece.len()) {
                    self.1 = Some(failure);
                    return Err(fmt::Error);
                }
                append_copies(&mut self.0.items, piece.as_bytes());
                Ok(())
            }
        }

        let mut writer = Writer(GrowingBlock::new(self, label_of::<str>()), None);
        let written = fmt::write(&mut writer, text);
        if let Some(failure) = writer.1 {
            return Err(failure);
        }
        written.expect("a formatting trait returned an error");
        // SAFETY: the bytes are whole `str`s, one after another.
        Ok(unsafe { str::from_utf8_unchecked_mut(writer.0.finish()) })
    }
}

/// A vector that reports a refusal in the caller's way.
struct GrowingBlock<'r, T> {
    items: Vec<T, KeepsRefusal<'r>>,
}

impl<'r, T> GrowingBlock<'r, T> {
    #[inline]
    fn new(region: &'r Region, label: Label) -> Self {
        Self { items: Vec::new_in(KeepsRefusal { region, label, refusal: Cell::new(None) }) }
    }

    #[inline]
    fn reserve<X: Failure>(&mut self, more: usize) -> Result<(), X> {
        self.items.try_reserve(more).map_err(|_| self.refusal(more))
    }

    #[inline]
    fn reserve_exactly<X: Failure>(&mut self, more: usize) -> Result<(), X> {
        self.items.try_reserve_exact(more).map_err(|_| self.refusal(more))
    }

    #[cold]
    fn refusal<X: Failure>(&self, more: usize) -> X {
        let KeepsRefusal { region, refusal, .. } = self.items.allocator();
        let requested = self.items.len().saturating_add(more).saturating_mul(size_of::<T>());
        X::refuse(region, refusal.take().unwrap_or_else(|| AllocErr::too_large(region, requested)))
    }

    #[inline]
    fn finish(mut self) -> &'r mut [T] {
        self.items.shrink_to_fit();
        self.items.leak()
    }
}
