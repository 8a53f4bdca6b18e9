//! A growable string in an arena.

use regionscope_region::collections::vec::Elements;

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
pub struct String<'b>(
    /// Always UTF-8. It is the buffer of a vector, because `as_mut_vec` must lend it as one.
    Elements<'b, u8>,
);

regionscope_region::__string_methods!(Bump);
regionscope_region::__string_traits!();
regionscope_region::__string_drain!();
regionscope_region::__string_errors!();

impl<'b> String<'b> {
    /// The buffer.
    ///
    /// # Safety
    ///
    /// It must hold UTF-8 when the borrow ends.
    #[inline]
    pub unsafe fn as_mut_vec(&mut self) -> &mut Vec<'b, u8> {
        // SAFETY: a vector is a transparent wrapper of its buffer.
        unsafe { &mut *(&raw mut self.0).cast() }
    }
}
