//! Names of passes and units.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

/// The name of a pass or a unit: a string, or `format_args!`, which only an enabled profile
/// formats. Any text will do. Reports roll names up on `/`.
pub trait Name: Text {}

impl<T: Text + ?Sized> Name for T {}

/// Seals [`Name`]: it cannot be named outside this crate.
pub trait Text {
    /// Calls `reader` with the text. `buffer` may be used to build it.
    #[doc(hidden)]
    fn __read<R>(&self, buffer: &Cell<String>, reader: impl FnOnce(&str) -> R) -> R;
}

impl Text for fmt::Arguments<'_> {
    #[inline]
    fn __read<R>(&self, buffer: &Cell<String>, reader: impl FnOnce(&str) -> R) -> R {
        if let Some(literal) = self.as_str() {
            return reader(literal);
        }
        // The buffer is taken, not borrowed, since a `Display` may itself open a scope.
        let mut text = buffer.take();
        text.clear();
        // A `Display` that fails names its scope with what it had written.
        _ = text.write_fmt(*self);
        let result = reader(&text);
        buffer.set(text);
        result
    }
}

impl<T: Text + ?Sized> Text for &T {
    #[inline]
    fn __read<R>(&self, buffer: &Cell<String>, reader: impl FnOnce(&str) -> R) -> R {
        T::__read(self, buffer, reader)
    }
}

macro_rules! strings {
    ($($string:ty),*) => {$(
        impl Text for $string {
            #[inline]
            fn __read<R>(&self, _: &Cell<String>, reader: impl FnOnce(&str) -> R) -> R {
                reader(self)
            }
        }
    )*};
}

strings!(
    str,
    &mut str,
    String,
    Box<str>,
    Rc<str>,
    Arc<str>,
    Cow<'_, str>,
    regionscope_region::collections::String<'_>
);
