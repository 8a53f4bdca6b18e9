//! An owning pointer into an arena.

use core::any::Any;
use core::borrow::{Borrow, BorrowMut};
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::pin::Pin;
use core::task::{Context, Poll};

use regionscope_region::boxed::Box as Inner;
use regionscope_region::forward::hash_as;

use crate::Bump;

/// A pointer that drops its value. The value's bytes stay in the arena until that is freed.
///
/// It cannot be pinned: a forgotten box's value would be freed without being dropped.
#[repr(transparent)]
pub struct Box<'b, T: ?Sized>(
    Inner<'b, T>,
    /// Makes the type imply `T: 'b`, as bumpalo's does, and leaves its auto traits alone.
    PhantomData<fn() -> &'b T>,
);

impl<'b, T> Box<'b, T> {
    /// Moves `value` into `bump`.
    #[inline(always)]
    pub fn new_in(value: T, bump: &'b Bump) -> Self {
        Self::wrap(Inner::new_in(value, &bump.0))
    }

    /// Moves the value out.
    #[inline]
    pub fn into_inner(this: Self) -> T {
        Inner::into_inner(this.0)
    }
}

#[cfg(feature = "collections")]
impl<'b, T> Box<'b, [T]> {
    /// A boxed slice of an iterator's items.
    #[inline]
    pub fn from_iter_in<I: IntoIterator<Item = T>>(items: I, bump: &'b Bump) -> Self {
        Self::wrap(Inner::from_iter_in(items, &bump.0))
    }
}

impl<'b, T: ?Sized> Box<'b, T> {
    #[inline(always)]
    fn wrap(inner: Inner<'b, T>) -> Self {
        Self(inner, PhantomData)
    }

    /// Takes ownership of a value.
    ///
    /// # Safety
    ///
    /// `value` must be initialised and valid for `'b`. Nothing else may use or drop it.
    #[inline]
    pub unsafe fn from_raw(value: *mut T) -> Self {
        // SAFETY: the caller's promise is passed on.
        Self::wrap(unsafe { Inner::from_raw(value) })
    }

    /// Gives up ownership of the value, which is then not dropped.
    #[inline]
    pub fn into_raw(this: Self) -> *mut T {
        Inner::into_raw(this.0)
    }

    /// Leaves the value in the arena, never to be dropped.
    #[inline]
    pub fn leak(this: Self) -> &'b mut T {
        Inner::leak(this.0)
    }
}

macro_rules! downcast {
    ($($any:ty),*) => {$(
        impl<'b> Box<'b, $any> {
            /// The same box as a `Box<T>`, if it holds a `T`.
            pub fn downcast<T: Any>(self) -> Result<Box<'b, T>, Self> {
                self.0.downcast().map(Box::wrap).map_err(Self::wrap)
            }
        }
    )*};
}

downcast!(dyn Any, dyn Any + Send);

/// Implements traits whose one method gives a reference to the value.
macro_rules! refer {
    ($($trait:ty => $method:ident($($mut:tt)?) $(, $target:ident)?;)*) => {$(
        impl<T: ?Sized> $trait for Box<'_, T> {
            $(type $target = T;)?

            #[inline(always)]
            fn $method(&$($mut)? self) -> &$($mut)? T {
                &$($mut)? self.0
            }
        }
    )*};
}

refer! {
    Deref => deref(), Target;
    DerefMut => deref_mut(mut);
    AsRef<T> => as_ref();
    AsMut<T> => as_mut(mut);
    Borrow<T> => borrow();
    BorrowMut<T> => borrow_mut(mut);
}

impl<T: ?Sized + RefUnwindSafe> UnwindSafe for Box<'_, T> {}

hash_as!(impl[T: ?Sized + Hasher] Box<'_, T>, |this| **this);

impl<T: ?Sized + PartialEq> PartialEq<Box<'_, T>> for Box<'_, T> {
    #[inline]
    fn eq(&self, other: &Box<'_, T>) -> bool {
        T::eq(self, other)
    }
}

impl<T: ?Sized + Eq> Eq for Box<'_, T> {}

impl<T: ?Sized + PartialOrd> PartialOrd<Box<'_, T>> for Box<'_, T> {
    #[inline]
    fn partial_cmp(&self, other: &Box<'_, T>) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

impl<T: ?Sized + Ord> Ord for Box<'_, T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(self, other)
    }
}

impl<T: ?Sized + Hash> Hash for Box<'_, T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}

macro_rules! print {
    ($($trait:path $(: $bound:path)?),*) => {$(
        impl<T: ?Sized $(+ $bound)?> $trait for Box<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                <Inner<'_, T> as $trait>::fmt(&self.0, f)
            }
        }
    )*};
}

print!(fmt::Debug: fmt::Debug, fmt::Display: fmt::Display, fmt::Pointer);

impl<T> Default for Box<'_, [T]> {
    fn default() -> Self {
        Self::wrap(Inner::default())
    }
}

impl Default for Box<'_, str> {
    fn default() -> Self {
        Self::wrap(Inner::default())
    }
}

impl<'b, T, const N: usize> From<Box<'b, [T; N]>> for Box<'b, [T]> {
    fn from(array: Box<'b, [T; N]>) -> Self {
        Self::wrap(array.0.into())
    }
}

impl<'b, T, const N: usize> TryFrom<Box<'b, [T]>> for Box<'b, [T; N]> {
    type Error = Box<'b, [T]>;

    fn try_from(slice: Box<'b, [T]>) -> Result<Self, Self::Error> {
        slice.0.try_into().map(Self::wrap).map_err(Box::wrap)
    }
}

impl<I: Iterator + ?Sized> Iterator for Box<'_, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        I::next(self)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        I::size_hint(self)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        I::nth(self, n)
    }
}

impl<I: DoubleEndedIterator + ?Sized> DoubleEndedIterator for Box<'_, I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        I::next_back(self)
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<I::Item> {
        I::nth_back(self, n)
    }
}

impl<I: ExactSizeIterator + ?Sized> ExactSizeIterator for Box<'_, I> {
    #[inline]
    fn len(&self) -> usize {
        I::len(self)
    }
}

impl<I: FusedIterator + ?Sized> FusedIterator for Box<'_, I> {}

impl<F: Future + Unpin + ?Sized> Future for Box<'_, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        Pin::new(&mut self.0).poll(context)
    }
}
