//! The box and the collections serialise as what they hold.

#![forbid(unsafe_code)]

use serde::{Serialize, Serializer};

macro_rules! serialize_contents {
    ($([$($generics:tt)*] $owner:ty),*) => {$(
        impl<$($generics)*> Serialize for $owner {
            #[inline]
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                (**self).serialize(serializer)
            }
        }
    )*};
}

serialize_contents!([T: Serialize + ?Sized] crate::boxed::Box<'_, T>);
#[cfg(feature = "collections")]
serialize_contents!([T: Serialize] crate::collections::Vec<'_, T>, [] crate::collections::String<'_>);
