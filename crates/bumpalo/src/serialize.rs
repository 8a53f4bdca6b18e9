//! The box and the collections serialise as what they hold.

#![forbid(unsafe_code)]

use regionscope_region::forward::forward;

forward!(impl[T: ?Sized] Serialize for crate::boxed::Box<'_, T> => T, by T);
#[cfg(feature = "collections")]
forward!(impl[T] Serialize for crate::collections::Vec<'_, T> => [T], by T);
#[cfg(feature = "collections")]
forward!(impl[] Serialize for crate::collections::String<'_> => str, by str);
