//! The `alloc` methods. Each is the region's, with the arena's minimum alignment and error type.

use core::alloc::Layout;
use core::ptr::{self, NonNull};

use regionscope_region::{Region, patch};

use crate::Bump;
use crate::error::{AllocErr, AllocOrInitError, out_of_memory};

/// Defines a panicking method and its `try_` form, which call the region's of the same names.
macro_rules! forward {
    ($(
        $(#[$doc:meta])*
        fn $name:ident, $try_name:ident [$($generics:tt)*] ($($argument:ident: $type:ty),*) -> $block:ty;
    )*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<$($generics)*>(&self, $($argument: $type),*) -> &mut $block {
            Self::aligned(self.region().$name($($argument),*))
        }

        #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "),")]
        /// but returns an error if there is no room.
        #[inline(always)]
        pub fn $try_name<$($generics)*>(&self, $($argument: $type),*) -> Result<&mut $block, AllocErr> {
            self.region().$try_name($($argument),*).map(Self::aligned).map_err(|_| AllocErr)
        }
    )*};
}

/// # Allocation
///
/// No destructor of these values will run. When memory runs out or the limit is reached, a `try_`
/// method returns an error and any other panics.
impl<const MIN_ALIGN: usize> Bump<MIN_ALIGN> {
    forward! {
        /// Moves `value` into the arena.
        fn alloc, try_alloc[T](value: T) -> T;
        /// Takes room for a value, then makes it, so that the optimiser can build it in place.
        fn alloc_with, try_alloc_with[F: FnOnce() -> T, T](make: F) -> T;
        /// Copies a string into the arena.
        fn alloc_str, try_alloc_str[](source: &str) -> str;
        /// Copies a slice into the arena.
        fn alloc_slice_copy, try_alloc_slice_copy[T: Copy](source: &[T]) -> [T];
        /// Clones a slice into the arena.
        fn alloc_slice_clone, try_alloc_slice_clone[T: Clone](source: &[T]) -> [T];
        /// Makes a slice of `len` copies of `value`.
        fn alloc_slice_fill_copy, try_alloc_slice_fill_copy[T: Copy](len: usize, value: T) -> [T];
        /// Makes a slice of `len` clones of `value`.
        fn alloc_slice_fill_clone, try_alloc_slice_fill_clone[T: Clone](len: usize, value: &T) -> [T];
        /// Makes a slice of `len` default values.
        fn alloc_slice_fill_default, try_alloc_slice_fill_default[T: Default](len: usize) -> [T];
        /// Makes a slice of `len` elements by calling `make` with each index in turn.
        fn alloc_slice_fill_with, try_alloc_slice_fill_with[T, F: FnMut(usize) -> T](len: usize, make: F) -> [T];
    }

    /// Like [`alloc_with`](Self::alloc_with), for an initialiser that can fail.
    #[inline(always)]
    pub fn alloc_try_with<F: FnOnce() -> Result<T, E>, T, E>(&self, make: F) -> Result<&mut T, E> {
        let made = patch::try_in_place(self.region(), make);
        made.unwrap_or_else(|error| out_of_memory(error)).map(Self::aligned)
    }

    /// Like [`alloc_try_with`](Self::alloc_try_with), but returns an error if there is no room.
    #[inline(always)]
    pub fn try_alloc_try_with<F: FnOnce() -> Result<T, E>, T, E>(
        &self,
        make: F,
    ) -> Result<&mut T, AllocOrInitError<E>> {
        let made = patch::try_in_place(self.region(), make).map_err(|_| AllocErr)?;
        made.map(Self::aligned).map_err(AllocOrInitError::Init)
    }

    /// Like [`alloc_slice_fill_with`](Self::alloc_slice_fill_with), but stops at the first error.
    #[inline(always)]
    pub fn alloc_slice_try_fill_with<T, F: FnMut(usize) -> Result<T, E>, E>(
        &self,
        len: usize,
        make: F,
    ) -> Result<&mut [T], E> {
        self.region().alloc_slice_try_fill_with(len, make).map(Self::aligned)
    }

    /// Makes a slice of as many items as the iterator claims to have. It panics if there are fewer.
    #[inline(always)]
    pub fn alloc_slice_fill_iter<T, I>(&self, items: I) -> &mut [T]
    where
        I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    {
        let (len, next) = patch::promised(items);
        self.alloc_slice_fill_with(len, next)
    }

    /// Like [`alloc_slice_fill_iter`](Self::alloc_slice_fill_iter), but returns an error if there
    /// is no room.
    #[inline(always)]
    pub fn try_alloc_slice_fill_iter<T, I>(&self, items: I) -> Result<&mut [T], AllocErr>
    where
        I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    {
        let (len, next) = patch::promised(items);
        self.try_alloc_slice_fill_with(len, next)
    }

    /// Like [`alloc_slice_fill_iter`](Self::alloc_slice_fill_iter), but stops at the first error.
    #[inline(always)]
    pub fn alloc_slice_try_fill_iter<T, I, E>(&self, items: I) -> Result<&mut [T], E>
    where
        I: IntoIterator<Item = Result<T, E>, IntoIter: ExactSizeIterator>,
    {
        let (len, next) = patch::promised(items);
        self.alloc_slice_try_fill_with(len, next)
    }

    /// Takes an uninitialised block.
    #[inline(always)]
    pub fn alloc_layout(&self, layout: Layout) -> NonNull<u8> {
        self.0.alloc_layout(Self::widened(layout))
    }

    /// Like [`alloc_layout`](Self::alloc_layout), but returns an error if there is no room.
    #[inline(always)]
    pub fn try_alloc_layout(&self, layout: Layout) -> Result<NonNull<u8>, AllocErr> {
        self.0.try_alloc_layout(Self::widened(layout)).map_err(|_| AllocErr)
    }

    /// `layout` with the minimum alignment. One too large for that is left to be refused as it is.
    #[inline(always)]
    pub(crate) fn widened(layout: Layout) -> Layout {
        if MIN_ALIGN == 1 { layout } else { layout.align_to(MIN_ALIGN).unwrap_or(layout) }
    }

    /// The region, ready for one block of the minimum alignment. By itself it aligns blocks to 8.
    #[inline(always)]
    fn region(&self) -> &Region {
        if MIN_ALIGN > 8 {
            patch::align_cursor(&self.0);
        }
        &self.0
    }

    /// Gives the minimum alignment to an empty block too, which the region may put at any address.
    #[inline(always)]
    fn aligned<T: ?Sized>(block: &mut T) -> &mut T {
        if MIN_ALIGN == 1 || size_of_val(block) > 0 {
            return block;
        }
        let address = align_of_val(block).max(MIN_ALIGN);
        // SAFETY: any aligned address but null is valid for a value without bytes.
        unsafe { &mut *ptr::from_mut(block).with_addr(address) }
    }
}
