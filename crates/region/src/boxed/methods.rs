//! The methods and traits of a box.

/// Implements them for the `Box` in scope, which is this crate's or the `bumpalo` patch's.
#[doc(hidden)]
#[macro_export]
macro_rules! __box_methods {
    (downcast: $($any:ty),*) => {$(
        impl<'r> Box<'r, $any> {
            /// The same box as a `Box<T>`, if it holds a `T`.
            pub fn downcast<T: Any>(self) -> Result<Box<'r, T>, Self> {
                if !self.is::<T>() {
                    return Err(self);
                }
                // SAFETY: the value is a `T`, and ownership passes from one box to the other.
                Ok(unsafe { Box::from_raw(Self::into_raw(self).cast()) })
            }
        }
    )*};
    ($arena:ty) => {
        use core::any::Any;
        use core::fmt;
        use core::hash::Hasher;
        use core::iter::FusedIterator;
        use core::marker::PhantomData;
        use core::mem::ManuallyDrop;
        use core::pin::Pin;
        use core::ptr::NonNull;
        use core::task::{Context, Poll};

        use $crate::collections::storage::Arena;
        use $crate::forward::forward;

        // SAFETY: a box is the only way to its value, and gives no way to the arena.
        unsafe impl<T: ?Sized + Send> Send for Box<'_, T> {}
        // SAFETY: `&Box<T>` gives only `&T`.
        unsafe impl<T: ?Sized + Sync> Sync for Box<'_, T> {}

        impl<T: ?Sized> Unpin for Box<'_, T> {}

        impl<'r, T> Box<'r, T> {
            /// Moves `value` into `arena`.
            #[inline(always)]
            pub fn new_in(value: T, arena: &'r $arena) -> Self {
                // SAFETY: the value is new, lasts for `'r`, and is one that the arena will not drop.
                unsafe { Self::from_raw(Arena::region(arena).alloc(value)) }
            }

            /// Moves the value out.
            #[inline]
            pub fn into_inner(this: Self) -> T {
                // SAFETY: the value is initialised, and the box that owned it is gone.
                unsafe { Self::into_raw(this).read() }
            }
        }

        impl<'r, T> Box<'r, [T]> {
            /// A boxed slice of an iterator's items.
            #[inline]
            pub fn from_iter_in<I: IntoIterator<Item = T>>(items: I, arena: &'r $arena) -> Self {
                // SAFETY: the slice is new, lasts for `'r`, and is one that the arena will not drop.
                unsafe { Self::from_raw(Arena::region(arena).alloc_slice_from_iter(items)) }
            }
        }

        impl<'r, T: ?Sized> Box<'r, T> {
            /// Takes ownership of a value.
            ///
            /// # Safety
            ///
            /// `value` must be initialised and valid for `'r`. Nothing else may use or drop it.
            #[inline]
            pub unsafe fn from_raw(value: *mut T) -> Self {
                // SAFETY: a valid pointer is not null.
                Self { value: unsafe { NonNull::new_unchecked(value) }, owns: PhantomData }
            }

            /// Gives up ownership of the value, which is then not dropped.
            #[inline]
            pub fn into_raw(this: Self) -> *mut T {
                ManuallyDrop::new(this).value.as_ptr()
            }

            /// Leaves the value in the arena, never to be dropped.
            #[inline]
            pub fn leak(this: Self) -> &'r mut T {
                // SAFETY: the value is valid for `'r`, and the box that owned it is gone.
                unsafe { &mut *Self::into_raw(this) }
            }
        }

        $crate::__box_methods!(downcast: dyn Any, dyn Any + Send);

        impl<T: ?Sized> Drop for Box<'_, T> {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: the box owns the value, and this is its last use.
                unsafe { self.value.drop_in_place() }
            }
        }

        forward!(
            impl[T: ?Sized] DerefMut for Box<'_, T> => T,
            // SAFETY: the box owns the value.
            |self| unsafe { self.value.as_ref() }, unsafe { self.value.as_mut() }
        );
        forward!(impl[T: ?Sized] Borrow, BorrowMut, PartialEq, Ord, Debug, Display for Box<'_, T> => T, by T);
        forward!(impl['r, T] FromIteratorIn<T> for Box<'r, [T]>, in &'r $arena);
        forward!(impl[T: ?Sized + Hasher] Hasher for Box<'_, T>, |self| **self);

        impl<T: ?Sized> fmt::Pointer for Box<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Pointer::fmt(&self.value, f)
            }
        }

        impl<T> Default for Box<'_, [T]> {
            fn default() -> Self {
                // SAFETY: an empty slice is always valid.
                unsafe { Self::from_raw(<&mut [T]>::default()) }
            }
        }

        impl Default for Box<'_, str> {
            fn default() -> Self {
                // SAFETY: an empty string is always valid.
                unsafe { Self::from_raw(<&mut str>::default()) }
            }
        }

        impl<'r, T, const N: usize> From<Box<'r, [T; N]>> for Box<'r, [T]> {
            fn from(array: Box<'r, [T; N]>) -> Self {
                // SAFETY: ownership passes from one box to the other.
                unsafe { Self::from_raw(Box::<[T; N]>::into_raw(array)) }
            }
        }

        impl<'r, T, const N: usize> TryFrom<Box<'r, [T]>> for Box<'r, [T; N]> {
            type Error = Box<'r, [T]>;

            fn try_from(slice: Box<'r, [T]>) -> Result<Self, Self::Error> {
                if slice.len() != N {
                    return Err(slice);
                }
                // SAFETY: the slice has `N` elements, and ownership passes from one box to the other.
                Ok(unsafe { Self::from_raw(Box::into_raw(slice).cast()) })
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

        impl<I: ExactSizeIterator + ?Sized> ExactSizeIterator for Box<'_, I> {}

        impl<I: FusedIterator + ?Sized> FusedIterator for Box<'_, I> {}

        impl<F: Future + Unpin + ?Sized> Future for Box<'_, F> {
            type Output = F::Output;

            fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
                F::poll(Pin::new(&mut self), context)
            }
        }
    };
}
