//! Making a string from bytes or units that may not be text.

#![forbid(unsafe_code)]

use core::fmt;
use core::str::{self, Utf8Error};

use super::String;
use crate::Bump;
use crate::collections::Vec;

impl<'b> String<'b> {
    /// Takes over `bytes` if they are UTF-8.
    pub fn from_utf8(bytes: Vec<'b, u8>) -> Result<Self, FromUtf8Error<'b>> {
        match str::from_utf8(&bytes) {
            Ok(_) => Ok(Self(bytes)),
            Err(error) => Err(FromUtf8Error { bytes, error }),
        }
    }

    /// A copy of `bytes`, with U+FFFD for whatever is not UTF-8.
    pub fn from_utf8_lossy_in(bytes: &[u8], bump: &'b Bump) -> Self {
        Self::from_str_in(&core_alloc::string::String::from_utf8_lossy(bytes), bump)
    }

    /// Decodes UTF-16.
    pub fn from_utf16_in(units: &[u16], bump: &'b Bump) -> Result<Self, FromUtf16Error> {
        let chars = char::decode_utf16(units.iter().copied());
        let mut text = Self::with_capacity_in(chars.size_hint().0, bump);
        for character in chars {
            text.push(character.map_err(|_| FromUtf16Error(()))?);
        }
        Ok(text)
    }
}

/// The bytes given to [`String::from_utf8`] were not UTF-8.
#[derive(Debug)]
pub struct FromUtf8Error<'b> {
    bytes: Vec<'b, u8>,
    error: Utf8Error,
}

impl<'b> FromUtf8Error<'b> {
    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Gives the bytes back.
    pub fn into_bytes(self) -> Vec<'b, u8> {
        self.bytes
    }

    /// Where they went wrong.
    pub fn utf8_error(&self) -> Utf8Error {
        self.error
    }
}

impl fmt::Display for FromUtf8Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

/// The units given to [`String::from_utf16_in`] were not UTF-16.
#[derive(Debug)]
pub struct FromUtf16Error(());

impl fmt::Display for FromUtf16Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("invalid utf-16: lone surrogate found")
    }
}
