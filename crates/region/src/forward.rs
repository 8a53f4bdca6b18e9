//! The methods and traits that owning types pass on to what they hold.
//!
//! The `bumpalo` patch defines its box and its collections with these too.

/// Implements the named traits for `$owner`, by passing each call on to a `$target`. Where there is
/// an `$element`, the owner has the trait as far as that does.
///
/// `DerefMut` brings `Deref`, `Borrow` brings `AsRef`, `BorrowMut` brings `AsMut`, `Index` brings
/// `IndexMut`, and `Ord` brings `Eq`, `PartialOrd` and `Hash`.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward {
    (impl $generics:tt $first:ident $(, $other:ident)+ for $($rest:tt)*) => {
        $crate::__forward!(impl $generics $first for $($rest)*);
        $crate::__forward!(impl $generics $($other),+ for $($rest)*);
    };
    (impl[$($generics:tt)*] Deref for $owner:ty => $target:ty, |$this:ident| $get:expr) => {
        impl<$($generics)*> core::ops::Deref for $owner {
            type Target = $target;

            #[inline(always)]
            fn deref(&$this) -> &$target {
                $get
            }
        }
    };
    (impl[$($generics:tt)*] DerefMut for $owner:ty => $target:ty, |$this:ident| $get:expr, $get_mut:expr) => {
        $crate::__forward!(impl[$($generics)*] Deref for $owner => $target, |$this| $get);

        impl<$($generics)*> core::ops::DerefMut for $owner {
            #[inline(always)]
            fn deref_mut(&mut $this) -> &mut $target {
                $get_mut
            }
        }
    };
    (impl $generics:tt Borrow for $owner:ty => $target:ty, by $element:ty) => {
        $crate::__forward!(lend $generics AsRef<$target>, as_ref, for $owner => $target);
        $crate::__forward!(lend $generics core::borrow::Borrow<$target>, borrow, for $owner => $target);
    };
    (impl $generics:tt BorrowMut for $owner:ty => $target:ty, by $element:ty) => {
        $crate::__forward!(lend $generics AsMut<$target>, as_mut, for $owner => $target, mut);
        $crate::__forward!(lend $generics core::borrow::BorrowMut<$target>, borrow_mut, for $owner => $target, mut);
    };
    (lend[$($generics:tt)*] $trait:path, $method:ident, for $owner:ty => $target:ty $(, $mut:tt)?) => {
        impl<$($generics)*> $trait for $owner {
            #[inline]
            fn $method(&$($mut)? self) -> &$($mut)? $target {
                self
            }
        }
    };
    (impl[$($generics:tt)*] PartialEq for $owner:ty => $target:ty, by $element:ty) => {
        impl<$($generics)*> PartialEq<$owner> for $owner where $element: PartialEq {
            #[inline]
            fn eq(&self, other: &$owner) -> bool {
                <$target>::eq(self, other)
            }
        }
    };
    (impl[$($generics:tt)*] Ord for $owner:ty => $target:ty, by $element:ty) => {
        impl<$($generics)*> Eq for $owner where $element: Eq {}

        #[allow(clippy::non_canonical_partial_ord_impl, reason = "the target may lack `Ord`")]
        impl<$($generics)*> PartialOrd<$owner> for $owner where $element: PartialOrd {
            #[inline]
            fn partial_cmp(&self, other: &$owner) -> Option<core::cmp::Ordering> {
                <$target>::partial_cmp(self, other)
            }
        }

        impl<$($generics)*> Ord for $owner where $element: Ord {
            #[inline]
            fn cmp(&self, other: &Self) -> core::cmp::Ordering {
                <$target>::cmp(self, other)
            }
        }

        impl<$($generics)*> core::hash::Hash for $owner where $element: core::hash::Hash {
            #[inline]
            fn hash<H: core::hash::Hasher>(&self, state: &mut H) {
                <$target>::hash(self, state);
            }
        }
    };
    (impl[$($generics:tt)*] Index for $owner:ty => $target:ty, by $element:ty) => {
        impl<I: core::slice::SliceIndex<$target>, $($generics)*> core::ops::Index<I> for $owner {
            type Output = I::Output;

            #[inline(always)]
            fn index(&self, index: I) -> &I::Output {
                &(**self)[index]
            }
        }

        impl<I: core::slice::SliceIndex<$target>, $($generics)*> core::ops::IndexMut<I> for $owner {
            #[inline(always)]
            fn index_mut(&mut self, index: I) -> &mut I::Output {
                &mut (**self)[index]
            }
        }
    };
    (impl[$($generics:tt)*] Serialize for $owner:ty => $target:ty, by $element:ty) => {
        impl<$($generics)*> ::serde::Serialize for $owner where $element: ::serde::Serialize {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$target as ::serde::Serialize>::serialize(self, serializer)
            }
        }
    };
    (impl[$($generics:tt)*] IntoIterator for $owner:ty => $target:ty, |$this:ident| $items:expr) => {
        impl<$($generics)*> IntoIterator for $owner {
            type Item = <$target as IntoIterator>::Item;
            type IntoIter = <$target as IntoIterator>::IntoIter;

            #[inline(always)]
            fn into_iter($this) -> Self::IntoIter {
                IntoIterator::into_iter($items)
            }
        }
    };
    (impl[$($generics:tt)*] Hasher for $owner:ty, |$this:ident| $inner:expr) => {
        impl<$($generics)*> core::hash::Hasher for $owner {
            $crate::__forward!(
                |$this| $inner, write(&[u8]), write_u8(u8), write_u16(u16), write_u32(u32),
                write_u64(u64), write_u128(u128), write_usize(usize)
            );

            #[inline(always)]
            fn finish(&$this) -> u64 {
                $inner.finish()
            }
        }
    };
    (|$this:ident| $inner:expr, $($write:ident($value:ty)),*) => {$(
        #[inline(always)]
        fn $write(&mut $this, value: $value) {
            $inner.$write(value);
        }
    )*};
    // This one calls the owner's own `from_iter_in`.
    (impl[$($generics:tt)*] FromIteratorIn<$item:ty> for $owner:ty, in $arena:ty) => {
        impl<$($generics)*> $crate::collections::FromIteratorIn<$item> for $owner {
            type Alloc = $arena;

            #[inline]
            fn from_iter_in<I: IntoIterator<Item = $item>>(items: I, arena: $arena) -> Self {
                <$owner>::from_iter_in(items, arena)
            }
        }
    };
    // Any other name is that of a formatting trait.
    (impl[$($generics:tt)*] $format:ident for $owner:ty => $target:ty, by $element:ty) => {
        impl<$($generics)*> core::fmt::$format for $owner where $element: core::fmt::$format {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                <$target as core::fmt::$format>::fmt(self, f)
            }
        }
    };
}

/// Lets each `$left` be compared with its `$right`, as slices or as text.
#[doc(hidden)]
#[macro_export]
macro_rules! __comparable {
    ($([$($generics:tt)*] $left:ty, $right:ty;)*) => {$(
        impl<$($generics)*> PartialEq<$right> for $left {
            #[inline]
            fn eq(&self, other: &$right) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

/// Defines public methods of a newtype that call those of the same name on its one field.
#[doc(hidden)]
#[macro_export]
macro_rules! __delegate {
    ($(
        $(#[$doc:meta])*
        fn $name:ident $([$($generics:tt)*])? ($this:ty $(, $argument:ident: $type:ty)*) $(-> $output:ty)?;
    )*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name $(<$($generics)*>)? (self: $this $(, $argument: $type)*) $(-> $output)? {
            self.0.$name($($argument),*)
        }
    )*};
}

pub use {__comparable as comparable, __delegate as delegate, __forward as forward};
