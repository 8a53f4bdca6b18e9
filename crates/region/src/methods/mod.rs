//! The `alloc` methods.

mod growing;
pub(crate) mod slices;
mod values;

/// Defines a panicking method and its `try_` form from one body, whose result may have any
/// [`Failure`](crate::error::Failure) as its error.
macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        fn $name:ident, $try_name:ident [$($generics:tt)*] (&$this:ident $(, $argument:ident: $type:ty)*)
            -> $block:ty $body:block
    )*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        ///
        /// If memory runs out, a limit is reached or the size is impossible. Inside
        /// [`catch_limit`](crate::Region::catch_limit), it unwinds to there instead.
        #[inline(always)]
        pub fn $name<$($generics)*>(&$this $(, $argument: $type)*) -> $block {
            $crate::error::infallible($body)
        }

        #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "),")]
        /// but returns an error if the request is refused.
        #[inline(always)]
        pub fn $try_name<$($generics)*>(&$this $(, $argument: $type)*) -> Result<$block, $crate::AllocErr> {
            $body
        }
    )*};
}

pub(crate) use requests;
