//! Removing a range of a string, character by character.

/// Defines the iterator for the `String` in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! __string_drain {
    () => {
        /// The iterator returned by [`String::drain`].
        #[derive(Debug)]
        pub struct Drain<'a, 'r> {
            text: &'a mut String<'r>,
            removed: Range<usize>,
            /// The part of `removed` that has not been yielded.
            rest: Range<usize>,
        }

        // SAFETY: it reads and moves bytes within the buffer, and never uses the region.
        unsafe impl Send for Drain<'_, '_> {}
        // SAFETY: a shared reference to it can only print the text.
        unsafe impl Sync for Drain<'_, '_> {}

        impl Iterator for Drain<'_, '_> {
            type Item = char;

            #[inline]
            fn next(&mut self) -> Option<char> {
                let character = self.text[self.rest.clone()].chars().next()?;
                self.rest.start += character.len_utf8();
                Some(character)
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.text[self.rest.clone()].chars().size_hint()
            }
        }

        impl DoubleEndedIterator for Drain<'_, '_> {
            #[inline]
            fn next_back(&mut self) -> Option<char> {
                let character = self.text[self.rest.clone()].chars().next_back()?;
                self.rest.end -= character.len_utf8();
                Some(character)
            }
        }

        impl core::iter::FusedIterator for Drain<'_, '_> {}

        impl Drop for Drain<'_, '_> {
            fn drop(&mut self) {
                self.text.0.drain(self.removed.clone());
            }
        }
    };
}
