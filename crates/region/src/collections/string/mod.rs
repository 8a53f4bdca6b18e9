//! A growable string in a region.

mod drain;
mod errors;
mod traits;

use alloc::string::String as HeapString;
use core::ops::{Range, RangeBounds};
use core::str;

use allocator_api2::vec::Vec as Inner;

pub use self::drain::Drain;
pub use self::errors::{FromUtf8Error, FromUtf16Error};
use super::{Vec, append_copies};
use crate::Region;
use crate::allocator::Buffer;
use crate::forward::delegate;

/// Formats a [`String`] in a region.
///
/// Without `in` it is the standard macro, which importing this one hides.
///
/// ```
/// # use regionscope_region::{Region, format};
/// let (region, block) = (Region::new(), 7);
/// assert_eq!(format!(in &region, "bb{block}"), format!("bb{block}"));
/// ```
#[macro_export]
macro_rules! format {
    (in $region:expr, $($format:tt)+) => {{
        let mut text = $crate::collections::String::new_in($region);
        ::core::fmt::Write::write_fmt(&mut text, ::core::format_args!($($format)+))
            .expect("a formatting trait returned an error");
        text
    }};
    ($($standard:tt)*) => {
        $crate::__alloc::format!($($standard)*)
    };
}

/// A growable string in a region. Its methods are those of the standard `String`, and panic as
/// those do when an index is out of range or inside a character.
#[derive(Clone)]
pub struct String<'r>(
    /// Always UTF-8.
    Inner<u8, Buffer<'r, Self>>,
);

impl<'r> String<'r> {
    /// An empty string, which allocates nothing yet.
    #[inline]
    pub fn new_in(region: &'r Region) -> Self {
        Self(Inner::new_in(Buffer::new(region)))
    }

    /// An empty string with room for `capacity` bytes.
    #[inline]
    pub fn with_capacity_in(capacity: usize, region: &'r Region) -> Self {
        Self(Inner::with_capacity_in(capacity, Buffer::new(region)))
    }

    /// A copy of `text`.
    #[inline]
    pub fn from_str_in(text: &str, region: &'r Region) -> Self {
        Self::with_capacity_in(text.len(), region) + text
    }

    /// A string of an iterator's characters.
    pub fn from_iter_in<I: IntoIterator<Item = char>>(chars: I, region: &'r Region) -> Self {
        let mut text = Self::new_in(region);
        text.extend(chars);
        text
    }

    /// Takes over `bytes` if they are UTF-8.
    pub fn from_utf8(bytes: Vec<'r, u8>) -> Result<Self, FromUtf8Error<'r>> {
        match str::from_utf8(&bytes) {
            Ok(_) => Ok(Self(bytes.into_buffer())),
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
        Self(bytes.into_buffer())
    }

    /// A copy of `bytes`, with U+FFFD for whatever is not UTF-8.
    pub fn from_utf8_lossy_in(bytes: &[u8], region: &'r Region) -> Self {
        Self::from_str_in(&HeapString::from_utf8_lossy(bytes), region)
    }

    /// Decodes UTF-16.
    pub fn from_utf16_in(units: &[u16], region: &'r Region) -> Result<Self, FromUtf16Error> {
        let chars = char::decode_utf16(units.iter().copied());
        let mut text = Self::with_capacity_in(chars.size_hint().0, region);
        for character in chars {
            text.push(character.map_err(FromUtf16Error)?);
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
        region: &'r Region,
    ) -> Self {
        // SAFETY: the caller's promises are passed on.
        unsafe { Self::from_utf8_unchecked(Vec::from_raw_parts_in(start, len, capacity, region)) }
    }

    /// The region that holds the buffer. The name is bumpalo's.
    #[inline]
    pub fn bump(&self) -> &'r Region {
        self.0.allocator().region
    }

    /// Gives up the buffer.
    #[inline]
    pub fn into_bytes(self) -> Vec<'r, u8> {
        Vec::from_buffer(self.0)
    }

    /// Freezes the string into a `str` that lasts as long as the region. Spare capacity is
    /// released if it can be.
    #[inline]
    pub fn into_bump_str(mut self) -> &'r str {
        self.shrink_to_fit();
        // SAFETY: the bytes are UTF-8.
        unsafe { str::from_utf8_unchecked(self.0.leak()) }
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

    /// The buffer.
    ///
    /// # Safety
    ///
    /// It must hold UTF-8 when the borrow ends.
    #[inline]
    pub unsafe fn as_mut_vec(&mut self) -> &mut Inner<u8, Buffer<'r, Self>> {
        &mut self.0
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
        /// Makes room for at least `more` bytes.
        fn reserve(&mut Self, more: usize);
        /// Makes room for `more` bytes, and no spare.
        fn reserve_exact(&mut Self, more: usize);
        /// Gives up spare capacity.
        fn shrink_to_fit(&mut Self);
        /// Removes all the text, and keeps the capacity.
        fn clear(&mut Self);
    }

    /// Appends text.
    #[inline]
    pub fn push_str(&mut self, text: &str) {
        append_copies(&mut self.0, text.as_bytes());
    }

    /// Appends a character.
    #[inline]
    pub fn push(&mut self, character: char) {
        if character.is_ascii() {
            super::vec::push(&mut self.0, character as u8);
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
    pub fn replace_range(&mut self, range: impl RangeBounds<usize>, text: &str) {
        let range = self.checked(range);
        // Growing can unwind, so it comes first: a half-done splice would not be UTF-8.
        self.0.reserve(text.len().saturating_sub(range.len()));
        self.0.splice(range, text.bytes());
    }

    /// Moves the text from byte `at` onwards into a new string in the same region.
    #[must_use = "use `truncate` if the tail is not needed"]
    pub fn split_off(&mut self, at: usize) -> Self {
        let tail = Self::from_str_in(&self[at..], self.bump());
        self.0.truncate(at);
        tail
    }

    /// Keeps the characters that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(char) -> bool) {
        let kept: HeapString = self.chars().filter(|&character| keep(character)).collect();
        self.replace_range(.., &kept);
    }

    /// `range` as offsets that are known to lie between characters.
    fn checked(&self, range: impl RangeBounds<usize>) -> Range<usize> {
        let range = super::in_bounds(&self.0, range);
        range.start..range.start + self[range].len()
    }
}
