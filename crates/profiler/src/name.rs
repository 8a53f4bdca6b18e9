//! Names of passes and units.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use regionscope_tally::Uncounted;

/// The name of a pass or a unit: a string, or `format_args!`, which only an enabled profile
/// formats. Any text will do. Reports roll names up on `/`.
pub trait Name: Text {}

impl<T: Text + ?Sized> Name for T {}

/// Seals [`Name`]: it cannot be named outside this crate.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a name of a pass or a unit",
    note = "to name it by a `Display` value, pass `format_args!(\"{{value}}\")`"
)]
pub trait Text {
    /// Calls `reader` with the text.
    #[doc(hidden)]
    fn __read<R>(&self, reader: impl FnOnce(&str) -> R) -> R;
}

impl Text for fmt::Arguments<'_> {
    #[inline]
    fn __read<R>(&self, reader: impl FnOnce(&str) -> R) -> R {
        if let Some(literal) = self.as_str() {
            return reader(literal);
        }
        let mut text = Formatted { short: [0; SHORT], len: 0, long: None };
        // A `Display` that fails names its scope with what it had written.
        _ = text.write_fmt(*self);
        reader(text.long.as_deref().map_or_else(|| text.short(), String::as_str))
    }
}

/// The most bytes of a name that are formatted without using the heap.
const SHORT: usize = 96;

/// A name being formatted. Each has a buffer of its own, since a `Display` may itself open a scope.
struct Formatted {
    short: [u8; SHORT],
    len: usize,
    long: Option<Uncounted<String>>,
}

impl Formatted {
    #[inline]
    #[expect(unsafe_code, reason = "checking the text again would cost a tenth of the scope")]
    fn short(&self) -> &str {
        // SAFETY: these bytes are whole strings, which `write_str` has put end to end.
        unsafe { str::from_utf8_unchecked(&self.short[..self.len]) }
    }

    #[cold]
    fn write_long(&mut self, piece: &str) -> fmt::Result {
        if self.long.is_none() {
            let mut long = Uncounted::default();
            append(&mut long, self.short())?;
            self.long = Some(long);
        }
        append(self.long.get_or_insert_default(), piece)
    }
}

impl Write for Formatted {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let (start, end) = (self.len, self.len + piece.len());
        match self.short.get_mut(start..end).filter(|_| self.long.is_none()) {
            Some(room) => room.copy_from_slice(piece.as_bytes()),
            None => return self.write_long(piece),
        }
        self.len = end;
        Ok(())
    }
}

fn append(text: &mut Uncounted<String>, piece: &str) -> fmt::Result {
    text.change(|text| text.try_reserve(piece.len()).map(|()| text.push_str(piece)))
        .or(Err(fmt::Error))
}

impl<T: Text + ?Sized> Text for &T {
    #[inline]
    fn __read<R>(&self, reader: impl FnOnce(&str) -> R) -> R {
        T::__read(self, reader)
    }
}

macro_rules! strings {
    ($($string:ty),*) => {$(
        impl Text for $string {
            #[inline]
            fn __read<R>(&self, reader: impl FnOnce(&str) -> R) -> R {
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
