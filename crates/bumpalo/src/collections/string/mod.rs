//! A growable string in an arena.
//!
//! It holds a [`Vec`] of bytes rather than regionscope's string, because
//! [`as_mut_vec`](String::as_mut_vec) must lend out that very type.

mod decode;
mod drain;

use core::ops::{Range, RangeBounds};
use core::str;

use regionscope_region::forward::delegate;
use regionscope_region::patch::in_bounds;

pub use self::decode::{FromUtf8Error, FromUtf16Error};
pub use self::drain::Drain;
use super::Vec;
use crate::Bump;

/// Formats a [`String`]: `format!(in bump, "bb{}", 7)`.
///
/// If a formatting trait returns an error, the result is the text written until then.
#[macro_export]
macro_rules! format {
    (in $bump:expr, $($format:tt)+) => {{
        let mut text = $crate::collections::String::new_in($bump);
        let _ = ::core::fmt::Write::write_fmt(&mut text, ::core::format_args!($($format)+));
        text
    }};
}

/// A growable string in an arena. Its methods are those of the standard `String`, and panic as
/// those do when an index is out of range or inside a character.
#[derive(Clone)]
pub struct String<'b>(
    /// Always UTF-8.
    Vec<'b, u8>,
);

regionscope_region::__string_traits!();

impl<'b> String<'b> {
    /// An empty string, which allocates nothing yet.
    #[inline]
    pub fn new_in(bump: &'b Bump) -> Self {
        Self(Vec::new_in(bump))
    }

    /// An empty string with room for `capacity` bytes.
    #[inline]
    pub fn with_capacity_in(capacity: usize, bump: &'b Bump) -> Self {
        Self(Vec::with_capacity_in(capacity, bump))
    }

    /// A copy of `text`.
    #[inline]
    pub fn from_str_in(text: &str, bump: &'b Bump) -> Self {
        Self::with_capacity_in(text.len(), bump) + text
    }

    /// A string of an iterator's characters.
    pub fn from_iter_in<I: IntoIterator<Item = char>>(chars: I, bump: &'b Bump) -> Self {
        let mut text = Self::new_in(bump);
        text.extend(chars);
        text
    }

    /// Takes over `bytes`.
    ///
    /// # Safety
    ///
    /// They must be UTF-8.
    #[inline]
    pub unsafe fn from_utf8_unchecked(bytes: Vec<'b, u8>) -> Self {
        Self(bytes)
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
        bump: &'b Bump,
    ) -> Self {
        // SAFETY: the caller's promise is passed on.
        Self(unsafe { Vec::from_raw_parts_in(start, len, capacity, bump) })
    }

    delegate! {
        /// The arena that holds the buffer.
        fn bump(&Self) -> &'b Bump;
        /// The length in bytes.
        fn len(&Self) -> usize;
        /// Whether there is no text.
        fn is_empty(&Self) -> bool;
        /// The bytes that the string can hold without growing.
        fn capacity(&Self) -> usize;
        /// Makes room for at least `more` bytes.
        fn reserve(&mut Self, more: usize);
        /// Makes room for `more` bytes, and no spare.
        fn reserve_exact(&mut Self, more: usize);
        /// Gives up spare capacity.
        fn shrink_to_fit(&mut Self);
        /// Removes all the text, and keeps the capacity.
        fn clear(&mut Self);
    }

    /// Gives up the buffer.
    #[inline]
    pub fn into_bytes(self) -> Vec<'b, u8> {
        self.0
    }

    /// Freezes the string into a `str` that lasts as long as the arena.
    #[inline]
    pub fn into_bump_str(self) -> &'b str {
        // SAFETY: the bytes are UTF-8.
        unsafe { str::from_utf8_unchecked(self.0.into_bump_slice()) }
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

    /// The buffer.
    ///
    /// # Safety
    ///
    /// It must hold UTF-8 when the borrow ends.
    #[inline]
    pub unsafe fn as_mut_vec(&mut self) -> &mut Vec<'b, u8> {
        &mut self.0
    }

    /// Appends text.
    #[inline]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice_copy(text.as_bytes());
    }

    /// Appends a character.
    #[inline]
    pub fn push(&mut self, character: char) {
        if character.is_ascii() {
            self.0.push(character as u8);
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
            self.0.truncate(self.checked(len..).start);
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
        self.0.drain(at..at + character.len_utf8());
        character
    }

    /// Replaces a range of bytes with `text`.
    pub fn replace_range<R: RangeBounds<usize>>(&mut self, range: R, text: &str) {
        let range = self.checked(range);
        // Growing can panic, so it comes before anything is removed.
        self.0.reserve(text.len().saturating_sub(range.len()));
        self.0.splice(range, text.bytes());
    }

    /// Moves the text from byte `at` onwards into a new string in the same arena.
    pub fn split_off(&mut self, at: usize) -> Self {
        Self(self.0.split_off(self.checked(at..).start))
    }

    /// Keeps the characters that `keep` accepts. If it panics, those that it has accepted are left.
    pub fn retain<F: FnMut(char) -> bool>(&mut self, mut keep: F) {
        let mut next = 0;
        let mut guard = scopeguard::guard((&mut self.0, 0), |(bytes, kept)| bytes.truncate(kept));
        let (bytes, kept) = &mut *guard;
        loop {
            // SAFETY: `next` is between characters, and nothing from there on has been overwritten.
            let unseen = unsafe { str::from_utf8_unchecked(&bytes[next..]) };
            let Some(character) = unseen.chars().next() else { return };
            next += character.len_utf8();
            if keep(character) {
                *kept += character.encode_utf8(&mut bytes[*kept..]).len();
            }
        }
    }

    /// `range` as offsets that are known to lie between characters.
    fn checked(&self, range: impl RangeBounds<usize>) -> Range<usize> {
        let range = in_bounds(&self.0, range);
        range.start..range.start + self[range].len()
    }
}
