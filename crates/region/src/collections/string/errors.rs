//! Why text could not be decoded.

#![forbid(unsafe_code)]

use core::char::DecodeUtf16Error;
use core::fmt;
use core::str::Utf8Error;

use crate::collections::Vec;

/// The bytes given to [`from_utf8`](super::String::from_utf8) were not UTF-8.
#[derive(Debug)]
pub struct FromUtf8Error<'r> {
    pub(super) bytes: Vec<'r, u8>,
    pub(super) error: Utf8Error,
}

impl<'r> FromUtf8Error<'r> {
    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Gives the bytes back.
    pub fn into_bytes(self) -> Vec<'r, u8> {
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

impl core::error::Error for FromUtf8Error<'_> {}

/// The units given to [`from_utf16_in`](super::String::from_utf16_in) were not UTF-16.
#[derive(Debug)]
pub struct FromUtf16Error(pub(super) DecodeUtf16Error);

impl fmt::Display for FromUtf16Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl core::error::Error for FromUtf16Error {}
