//! Removing a range of a string, character by character.

use core::iter::FusedIterator;
use core::ops::RangeBounds;
use core::str::{self, Chars};

use super::String;
use crate::collections::vec;

/// The iterator returned by [`String::drain`].
#[derive(Debug)]
pub struct Drain<'a, 'b>(
    /// The bytes that it has left are whole characters.
    vec::Drain<'a, 'b, u8>,
);

impl<'b> String<'b> {
    /// Yields the characters in a range of bytes. The whole range goes when the iterator is dropped.
    pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, 'b> {
        Drain(self.0.drain(self.checked(range)))
    }
}

impl Drain<'_, '_> {
    #[inline]
    fn rest(&self) -> Chars<'_> {
        // SAFETY: the bytes that are left are whole characters.
        unsafe { str::from_utf8_unchecked(self.0.0.as_slice()) }.chars()
    }
}

impl Iterator for Drain<'_, '_> {
    type Item = char;

    #[inline]
    fn next(&mut self) -> Option<char> {
        let character = self.rest().next()?;
        self.0.nth(character.len_utf8() - 1);
        Some(character)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest().size_hint()
    }
}

impl DoubleEndedIterator for Drain<'_, '_> {
    #[inline]
    fn next_back(&mut self) -> Option<char> {
        let character = self.rest().next_back()?;
        self.0.nth_back(character.len_utf8() - 1);
        Some(character)
    }
}

impl FusedIterator for Drain<'_, '_> {}
