//! The methods and traits that owning types pass on to what they hold.

/// Makes `$owner` compare, hash, print and borrow as the `$target` that it derefs to, as far
/// as its `$element` can.
#[doc(hidden)]
#[macro_export]
macro_rules! __behave_like {
    (impl[$($generics:tt)*] $owner:ty => $target:ty, by $element:ty) => {
        $crate::forward::behave_like!(impl[$($generics)*] $owner => $target, by $element, beside Self);
    };
    (impl[$($generics:tt)*] $owner:ty => $target:ty, by $element:ty, beside $other:ty) => {
        impl<$($generics)*> AsRef<$target> for $owner {
            #[inline]
            fn as_ref(&self) -> &$target {
                self
            }
        }

        impl<$($generics)*> AsMut<$target> for $owner {
            #[inline]
            fn as_mut(&mut self) -> &mut $target {
                self
            }
        }

        impl<$($generics)*> core::borrow::Borrow<$target> for $owner {
            #[inline]
            fn borrow(&self) -> &$target {
                self
            }
        }

        impl<$($generics)*> core::borrow::BorrowMut<$target> for $owner {
            #[inline]
            fn borrow_mut(&mut self) -> &mut $target {
                self
            }
        }

        impl<$($generics)*> Eq for $owner where $element: Eq {}

        #[allow(clippy::non_canonical_partial_ord_impl, reason = "the target may lack `Ord`")]
        impl<$($generics)*> PartialOrd<$other> for $owner where $element: PartialOrd {
            #[inline]
            fn partial_cmp(&self, other: &$other) -> Option<core::cmp::Ordering> {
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

        impl<$($generics)*> core::fmt::Debug for $owner where $element: core::fmt::Debug {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                <$target as core::fmt::Debug>::fmt(self, f)
            }
        }
    };
}

/// Makes the newtype `$owner` deref to and iterate as the collection `$inner` in its one field.
macro_rules! wrap_collection {
    (impl[$($generics:tt)*] $owner:ty => $inner:ty) => {
        impl<$($generics)*> core::ops::Deref for $owner {
            type Target = $inner;

            #[inline(always)]
            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl<$($generics)*> core::ops::DerefMut for $owner {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.0
            }
        }

        $crate::forward::iterate_as!(impl[$($generics)*] $owner => $inner, |this| this.0);
        $crate::forward::iterate_as!(impl['a, $($generics)*] &'a $owner => &'a $inner, |this| &this.0);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __iterate_as {
    (impl[$($generics:tt)*] $owner:ty => $inner:ty, |$this:ident| $items:expr) => {
        impl<$($generics)*> IntoIterator for $owner {
            type Item = <$inner as IntoIterator>::Item;
            type IntoIter = <$inner as IntoIterator>::IntoIter;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                let $this = self;
                IntoIterator::into_iter($items)
            }
        }
    };
}

/// Makes `$owner` index as the `$target` that it derefs to.
#[doc(hidden)]
#[macro_export]
macro_rules! __index_as {
    (impl[$($generics:tt)*] $owner:ty => $target:ty) => {
        impl<$($generics)* I: core::slice::SliceIndex<$target>> core::ops::Index<I> for $owner {
            type Output = I::Output;

            #[inline(always)]
            fn index(&self, index: I) -> &I::Output {
                &(**self)[index]
            }
        }

        impl<$($generics)* I: core::slice::SliceIndex<$target>> core::ops::IndexMut<I> for $owner {
            #[inline(always)]
            fn index_mut(&mut self, index: I) -> &mut I::Output {
                &mut (**self)[index]
            }
        }
    };
}

/// Makes `$owner` a hasher that gives the same hashes as the one inside it.
#[doc(hidden)]
#[macro_export]
macro_rules! __hash_as {
    (impl[$($generics:tt)*] $owner:ty, |$this:ident| $inner:expr) => {
        impl<$($generics)*> core::hash::Hasher for $owner {
            $crate::forward::hash_as!(
                |$this| $inner, write(&[u8]), write_u8(u8), write_u16(u16), write_u32(u32),
                write_u64(u64), write_u128(u128), write_usize(usize)
            );

            #[inline(always)]
            fn finish(&self) -> u64 {
                let $this = self;
                $inner.finish()
            }
        }
    };
    (|$this:ident| $inner:expr, $($write:ident($value:ty)),*) => {$(
        #[inline(always)]
        fn $write(&mut self, value: $value) {
            let $this = self;
            $inner.$write(value);
        }
    )*};
}

/// Lets `collect_in` make an `$owner`, by its own `from_iter_in`.
#[doc(hidden)]
#[macro_export]
macro_rules! __collectable {
    (impl[$($generics:tt)*] $owner:ty, from $item:ty, in $arena:ty) => {
        impl<$($generics)*> $crate::collections::FromIteratorIn<$item> for $owner {
            type Alloc = $arena;

            #[inline]
            fn from_iter_in<I: IntoIterator<Item = $item>>(items: I, arena: $arena) -> Self {
                <$owner>::from_iter_in(items, arena)
            }
        }
    };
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

pub(crate) use wrap_collection;
// The `bumpalo` patch defines its collections with these too.
pub use {
    __behave_like as behave_like, __collectable as collectable, __delegate as delegate,
    __hash_as as hash_as, __index_as as index_as, __iterate_as as iterate_as,
};
