//! Slices and strings whose length is not known until they are complete.

use core::fmt;

use super::requests;
use crate::Region;
use crate::collections::storage::{self, Storage};
use crate::error::Failure;

impl Region {
    requests! {
        /// Makes a slice of every item of any iterator, which may allocate in the region meanwhile.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let region = Region::new();
        /// let words = region.alloc_slice_from_iter("let x = 1".split(' ').map(|w| &*region.alloc_str(w)));
        /// assert_eq!(words, ["let", "x", "=", "1"]);
        /// ```
        fn alloc_slice_from_iter, try_alloc_slice_from_iter[T](&self, items: impl IntoIterator<Item = T>) -> &mut [T] {
            self.gather(items.into_iter())
        }

        /// Formats a string into the region. Like `format!`, it panics if a formatting trait returns
        /// an error of its own.
        ///
        /// ```
        /// # use regionscope_region::Region;
        /// let (region, block) = (Region::new(), 7);
        /// assert_eq!(region.alloc_fmt(format_args!("bb{block}")), "bb7");
        /// ```
        fn alloc_fmt, try_alloc_fmt[](&self, text: fmt::Arguments<'_>) -> &mut str {
            self.format(text)
        }
    }

    #[inline]
    fn gather<T, X: Failure>(&self, items: impl Iterator<Item = T>) -> Result<&mut [T], X> {
        let mut draft = Storage::<T, [T]>::new_in(storage::allocator(self));
        storage::reserve_or_refuse(&mut draft, items.size_hint().0)?;
        for item in items {
            storage::reserve_or_refuse(&mut draft, 1)?;
            draft.push(item);
        }
        Ok(storage::freeze::<Self, _, _>(draft))
    }

    fn format<X: Failure>(&self, text: fmt::Arguments<'_>) -> Result<&mut str, X> {
        /// The text so far, and the refusal that cut it short.
        struct Writer<'r, X>(Storage<'r, u8, str>, Result<(), X>);

        impl<X: Failure> fmt::Write for Writer<'_, X> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                if let Err(failure) = storage::reserve_or_refuse(&mut self.0, piece.len()) {
                    self.1 = Err(failure);
                    return Err(fmt::Error);
                }
                storage::append_copies(&mut self.0, piece.as_bytes());
                Ok(())
            }
        }

        let mut writer = Writer(Storage::new_in(storage::allocator(self)), Ok(()));
        let written = fmt::write(&mut writer, text);
        writer.1?;
        written.expect("a formatting trait returned an error");
        // SAFETY: the bytes are whole `str`s, one after another.
        Ok(unsafe { str::from_utf8_unchecked_mut(storage::freeze::<Self, _, _>(writer.0)) })
    }
}
