//! Removing a range of a string, character by character.

#![forbid(unsafe_code)]

use core::iter::FusedIterator;
use core::ops::{Range, RangeBounds};

use super::String;

/// The iterator returned by [`String::drain`].
#[derive(Debug)]
pub struct Drain<'a, 'r> {
    text: &'a mut String<'r>,
    removed: Range<usize>,
    /// The part of `removed` that has not been yielded.
    rest: Range<usize>,
}

impl<'r> String<'r> {
    /// Yields the characters in a range of bytes. The whole range goes when the iterator is dropped.
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> Drain<'_, 'r> {
        let removed = self.checked(range);
        Drain { text: self, rest: removed.clone(), removed }
    }
}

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

impl FusedIterator for Drain<'_, '_> {}

impl Drop for Drain<'_, '_> {
    fn drop(&mut self) {
        self.text.0.drain(self.removed.clone());
    }
}
