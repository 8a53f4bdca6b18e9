//! The kinds of type that this crate declares more than once, and how they derive their saved form.

/// Declares a struct that is saved without the fields that have their default value. They are no part of the API.
macro_rules! sparse {
    ($(#[$about:meta])* pub struct $name:ident { $($(#[$note:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize), serde(default))]
        pub struct $name {$(
            $(#[$note])*
            #[doc(hidden)]
            #[cfg_attr(feature = "json", serde(skip_serializing_if = "crate::model::macros::is_default"))]
            pub $field: $type,
        )*}
    };
}

#[cfg(feature = "json")]
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares an enum with a name for each variant, and the list of them all.
macro_rules! named {
    ($(#[$about:meta])* pub enum $type:ident { $($(#[$note:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $type { $($(#[$note])* $variant,)* }

        impl $type {
            /// All of them, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            #[doc(hidden)]
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

/// Declares a struct of counts that add up field by field. The fields are no part of the API, but one
/// with a line of documentation gets a method that is.
macro_rules! counts {
    ($(#[$about:meta])* $type:ident $(as $saved:literal)? { $($(#[$note:meta])? $field:ident),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
        $(#[cfg_attr(feature = "json", serde(into = $saved))])?
        pub struct $type { $(#[doc(hidden)] pub $field: u64),* }

        impl $type {
            $($(#[$note] pub fn $field(&self) -> u64 { self.$field })?)*

            #[inline]
            pub(crate) fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
                Self { $($field: join(self.$field, other.$field)),* }
            }

            #[doc(hidden)]
            #[inline]
            pub fn merge(&mut self, other: &Self) {
                *self = self.zip(*other, u64::saturating_add);
            }
        }
    };
}

pub(crate) use {counts, named, sparse};
