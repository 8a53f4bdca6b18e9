//! The methods of a string.

/// Implements them for the `String` in scope, which is this crate's or the `bumpalo` patch's.
#[doc(hidden)]
#[macro_export]
macro_rules! __string_methods {
    ($arena:ty) => {
        use core::ops::{Range, RangeBounds};
        use core::str;

        use $crate::collections::storage::{self, Storage};
        use $crate::forward::{delegate, forward};

        impl<'r> String<'r> {
            /// An empty string, which allocates nothing yet.
            #[inline]
            pub fn new_in(arena: &'r $arena) -> Self {
                Self(Storage::new_in(storage::allocator(arena)))
            }

            /// An empty string with room for `capacity` bytes.
            #[inline]
            pub fn with_capacity_in(capacity: usize, arena: &'r $arena) -> Self {
                Self(Storage::with_capacity_in(capacity, storage::allocator(arena)))
            }

            /// A copy of `text`.
            #[inline]
            pub fn from_str_in(text: &str, arena: &'r $arena) -> Self {
                Self::with_capacity_in(text.len(), arena) + text
            }

            /// A string of an iterator's characters.
            pub fn from_iter_in<I: IntoIterator<Item = char>>(chars: I, arena: &'r $arena) -> Self {
                let mut text = Self::new_in(arena);
                text.extend(chars);
                text
            }

            /// Takes over `bytes` if they are UTF-8.
            pub fn from_utf8(bytes: Vec<'r, u8>) -> Result<Self, FromUtf8Error<'r>> {
                match str::from_utf8(&bytes) {
                    Ok(_) => Ok(Self(storage::rename(bytes.0))),
                    Err(error) => Err(FromUtf8Error { bytes, error }),
                }
            }

            /// Takes over `bytes`.
            ///
            /// # Safety
            ///
            /// They must be UTF-8.
            #[inline]
            pub unsafe fn from_utf8_unchecked(bytes: Vec<'r, u8>) -> Self {
                Self(storage::rename(bytes.0))
            }

            /// A copy of `bytes`, with U+FFFD for whatever is not UTF-8.
            pub fn from_utf8_lossy_in(bytes: &[u8], arena: &'r $arena) -> Self {
                Self::from_str_in(&HeapString::from_utf8_lossy(bytes), arena)
            }

            /// Decodes UTF-16.
            pub fn from_utf16_in(units: &[u16], arena: &'r $arena) -> Result<Self, FromUtf16Error> {
                let chars = char::decode_utf16(units.iter().copied());
                let mut text = Self::with_capacity_in(chars.size_hint().0, arena);
                for character in chars {
                    text.push(character.map_err(|_| FromUtf16Error(()))?);
                }
                Ok(text)
            }

            /// Takes over a buffer.
            ///
            /// # Safety
            ///
            /// As for [`Vec::from_raw_parts_in`], and the first `len` bytes must be UTF-8.
            #[inline]
            pub unsafe fn from_raw_parts_in(
                start: *mut u8,
                len: usize,
                capacity: usize,
                arena: &'r $arena,
            ) -> Self {
                // SAFETY: the caller's promises are passed on.
                unsafe { Self::from_utf8_unchecked(Vec::from_raw_parts_in(start, len, capacity, arena)) }
            }

            /// The arena that holds the buffer. The name is bumpalo's.
            #[inline]
            pub fn bump(&self) -> &'r $arena {
                storage::arena_of(&self.0)
            }

            /// Gives up the buffer.
            #[inline]
            pub fn into_bytes(self) -> Vec<'r, u8> {
                Vec(storage::rename(self.0))
            }

            /// Freezes the string into a `str` that lasts as long as the arena. A `Region` takes
            /// spare capacity back if it can.
            #[inline]
            pub fn into_bump_str(self) -> &'r str {
                // SAFETY: the bytes are UTF-8.
                unsafe { str::from_utf8_unchecked(storage::freeze::<$arena, _, _>(self.0)) }
            }

            /// The text.
            #[inline]
            pub fn as_str(&self) -> &str {
                // SAFETY: the bytes are UTF-8.
                unsafe { str::from_utf8_unchecked(&self.0) }
            }

            /// The text, to change in place.
            #[inline]
            pub fn as_mut_str(&mut self) -> &mut str {
                // SAFETY: the bytes are UTF-8, and `str` keeps them so.
                unsafe { str::from_utf8_unchecked_mut(&mut self.0) }
            }

            /// The text, as bytes.
            #[inline]
            pub fn as_bytes(&self) -> &[u8] {
                &self.0
            }

            delegate! {
                /// The length in bytes.
                fn len(&Self) -> usize;
                /// Whether there is no text.
                fn is_empty(&Self) -> bool;
                /// The bytes that the string can hold without growing.
                fn capacity(&Self) -> usize;
                /// Makes room for `more` bytes, and no spare.
                fn reserve_exact(&mut Self, more: usize);
                /// Gives up spare capacity.
                fn shrink_to_fit(&mut Self);
                /// Removes all the text, and keeps the capacity.
                fn clear(&mut Self);
            }

            /// Makes room for at least `more` bytes.
            #[inline]
            pub fn reserve(&mut self, more: usize) {
                storage::reserve(&mut self.0, more);
            }

            /// Appends text.
            #[inline]
            pub fn push_str(&mut self, text: &str) {
                storage::append_copies(&mut self.0, text.as_bytes());
            }

            /// Appends a character.
            #[inline]
            pub fn push(&mut self, character: char) {
                if character.is_ascii() {
                    storage::push(&mut self.0, character as u8);
                } else {
                    self.push_str(character.encode_utf8(&mut [0; 4]));
                }
            }

            /// Removes the last character.
            #[inline]
            pub fn pop(&mut self) -> Option<char> {
                let (at, character) = self.char_indices().next_back()?;
                self.0.truncate(at);
                Some(character)
            }

            /// Keeps at most the first `len` bytes.
            #[inline]
            pub fn truncate(&mut self, len: usize) {
                if len < self.len() {
                    let tail = self.checked(len..);
                    self.0.truncate(tail.start);
                }
            }

            /// Inserts text at byte `at`.
            pub fn insert_str(&mut self, at: usize, text: &str) {
                self.replace_range(at..at, text);
            }

            /// Inserts a character at byte `at`.
            pub fn insert(&mut self, at: usize, character: char) {
                self.insert_str(at, character.encode_utf8(&mut [0; 4]));
            }

            /// Removes the character at byte `at`.
            pub fn remove(&mut self, at: usize) -> char {
                let character = self[at..].chars().next().expect("no character at the end of a string");
                self.replace_range(at..at + character.len_utf8(), "");
                character
            }

            /// Replaces a range of bytes with `text`.
            pub fn replace_range<R: RangeBounds<usize>>(&mut self, range: R, text: &str) {
                let range = self.checked(range);
                // Growing can unwind, so it comes first: a half-done splice would not be UTF-8.
                self.reserve(text.len().saturating_sub(range.len()));
                self.0.splice(range, text.bytes());
            }

            /// Moves the text from byte `at` onwards into a new string in the same arena.
            pub fn split_off(&mut self, at: usize) -> Self {
                let tail = Self::from_str_in(&self[at..], self.bump());
                self.0.truncate(at);
                tail
            }

            /// Keeps the characters that `keep` accepts. If it panics, those that it has accepted are left.
            pub fn retain<F: FnMut(char) -> bool>(&mut self, keep: F) {
                // SAFETY: the bytes are UTF-8.
                unsafe { storage::retain_chars(&mut self.0, keep) }
            }

            /// Yields the characters in a range of bytes. The whole range goes when the iterator is dropped.
            pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, 'r> {
                let removed = self.checked(range);
                Drain { text: self, rest: removed.clone(), removed }
            }

            /// `range` as offsets that are known to lie between characters.
            fn checked(&self, range: impl RangeBounds<usize>) -> Range<usize> {
                let range = storage::in_bounds(&self.0, range);
                range.start..range.start + self[range].len()
            }
        }

        forward!(impl['r] FromIteratorIn<char> for String<'r>, in &'r $arena);
    };
}
