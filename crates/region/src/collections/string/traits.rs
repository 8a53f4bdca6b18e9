//! The standard traits of a string.

/// Implements them for the `String` in scope, which is this crate's or the `bumpalo` patch's.
#[doc(hidden)]
#[macro_export]
macro_rules! __string_traits {
    () => {
        use core::fmt;
        use core::ops::{Add, AddAssign};

        use $crate::__alloc::borrow::Cow;
        use $crate::__alloc::string::String as HeapString;

        impl Clone for String<'_> {
            #[inline]
            fn clone(&self) -> Self {
                Self::from_str_in(self, self.bump())
            }
        }

        forward!(impl[] DerefMut for String<'_> => str, |self| self.as_str(), self.as_mut_str());
        forward!(impl[] Borrow, BorrowMut, Index, PartialEq, Ord, Debug, Display for String<'_> => str, by str);

        impl AsRef<[u8]> for String<'_> {
            #[inline]
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl fmt::Write for String<'_> {
            #[inline]
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.push_str(text);
                Ok(())
            }
        }

        impl Add<&str> for String<'_> {
            type Output = Self;

            #[inline]
            fn add(mut self, text: &str) -> Self {
                self.push_str(text);
                self
            }
        }

        impl AddAssign<&str> for String<'_> {
            #[inline]
            fn add_assign(&mut self, text: &str) {
                self.push_str(text);
            }
        }

        $crate::__string_traits! {
            extend: char => |text, piece| text.push(piece),
            &'a char => |text, piece| text.push(*piece),
            &'a str => |text, piece| text.push_str(piece),
            String<'a> => |text, piece| text.push_str(&piece),
            HeapString => |text, piece| text.push_str(&piece),
            Cow<'a, str> => |text, piece| text.push_str(&piece)
        }

        $crate::forward::comparable! {
            [] String<'_>, str; [] str, String<'_>;
            [] String<'_>, &str; [] &str, String<'_>;
            [] String<'_>, HeapString; [] HeapString, String<'_>;
            [] String<'_>, Cow<'_, str>; [] Cow<'_, str>, String<'_>;
        }
    };
    (extend: $($item:ty => |$text:ident, $piece:ident| $push:expr),*) => {$(
        impl<'a> Extend<$item> for String<'_> {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, pieces: I) {
                let $text = self;
                pieces.into_iter().for_each(|$piece| $push);
            }
        }
    )*};
}
