//! A growable string in a region.

mod drain;
mod errors;
mod methods;
mod traits;

use super::Vec;
use crate::Region;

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
pub struct String<'r>(
    /// Always UTF-8.
    Storage<'r, u8, Self>,
);

crate::__string_methods!(Region);
crate::__string_traits!();
crate::__string_drain!();
crate::__string_errors!();

impl<'r> String<'r> {
    /// The buffer.
    ///
    /// # Safety
    ///
    /// It must hold UTF-8 when the borrow ends.
    #[inline]
    pub unsafe fn as_mut_vec(&mut self) -> &mut Storage<'r, u8, Self> {
        &mut self.0
    }
}
