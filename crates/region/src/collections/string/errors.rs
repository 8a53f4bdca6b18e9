//! Why text could not be decoded.

/// Defines the errors of the `String` in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! __string_errors {
    () => {
        /// The bytes given to [`from_utf8`](String::from_utf8) were not UTF-8.
        #[derive(Debug)]
        pub struct FromUtf8Error<'r> {
            bytes: Vec<'r, u8>,
            error: str::Utf8Error,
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
            pub fn utf8_error(&self) -> str::Utf8Error {
                self.error
            }
        }

        impl fmt::Display for FromUtf8Error<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.error, f)
            }
        }

        impl core::error::Error for FromUtf8Error<'_> {}

        /// The units given to [`from_utf16_in`](String::from_utf16_in) were not UTF-16.
        #[derive(Debug)]
        pub struct FromUtf16Error(());

        impl fmt::Display for FromUtf16Error {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad("invalid utf-16: lone surrogate found")
            }
        }

        impl core::error::Error for FromUtf16Error {}
    };
}
