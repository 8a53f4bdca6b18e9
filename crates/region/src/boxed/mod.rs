//! An owning pointer into a region.

mod methods;

use self::contents::CloneIntoBox;
#[doc(inline)]
pub use crate::__unsize as unsize;
use crate::Region;

/// Turns a box into a box of a trait object or of a slice, whichever the context expects.
///
/// The standard `Box` does that by itself, in a way that stable Rust gives no other type.
///
/// ```
/// # use regionscope_region::{Region, boxed::{Box, unsize}};
/// let (region, step) = (Region::new(), 2);
/// let pass: Box<dyn Fn(u32) -> u32> = unsize!(Box::new_in(|n| n + step, &region));
/// assert_eq!(pass(1), 3);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __unsize {
    ($boxed:expr $(,)?) => {
        match $crate::boxed::Box::__into_parts($boxed) {
            // SAFETY: the parts are one box's. Passing the pointer can change it only by coercion,
            // and the only coercion from one `*mut` to another is unsizing. The parts share one
            // binding, because a caller's unit struct could stand in for a binding of the lifetime.
            parts => unsafe { $crate::boxed::Box::__from_parts(parts.0, parts.1) },
        }
    };
}

/// A pointer that drops its value. The value's bytes stay in the region until that is freed.
///
/// It cannot be pinned: a forgotten box's value would be freed without being dropped.
///
/// ```
/// # use regionscope_region::{Region, boxed::Box};
/// let region = Region::new();
/// let name = Box::new_in(String::from("on the heap"), &region);
/// assert_eq!(name.len(), 11);
/// ```
#[repr(transparent)]
pub struct Box<'r, T: ?Sized> {
    /// Initialised, valid for `'r`, and owned by this box alone.
    value: NonNull<T>,
    owns: PhantomData<(&'r (), T)>,
}

crate::__box_methods!(Region);

impl<'r, T: ?Sized> Box<'r, T> {
    /// Clones a boxed value, slice or `str` into `region`. A box does not know its own region, so
    /// it cannot be `Clone`.
    ///
    /// Write `Box::clone_in(&boxed, region)`. A method would hide the value's own `clone_in`.
    #[inline]
    pub fn clone_in<'to>(this: &Self, region: &'to Region) -> Box<'to, T>
    where
        T: CloneIntoBox,
    {
        T::clone_into_box(this, region)
    }

    /// [`into_raw`](Self::into_raw), with a marker that carries the lifetime through `unsize!`.
    #[doc(hidden)]
    #[inline]
    pub fn __into_parts(this: Self) -> (*mut T, PhantomData<&'r ()>) {
        (Self::into_raw(this), PhantomData)
    }

    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw).
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __from_parts(value: *mut T, _: PhantomData<&'r ()>) -> Self {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::from_raw(value) }
    }
}

pub(crate) mod contents {
    use super::{Box, Region};

    /// What [`Box::clone_in`] can clone. It cannot be named outside this crate.
    pub trait CloneIntoBox {
        #[doc(hidden)]
        fn clone_into_box<'r>(&self, region: &'r Region) -> Box<'r, Self>;
    }

    impl<T: Clone> CloneIntoBox for T {
        #[inline]
        fn clone_into_box<'r>(&self, region: &'r Region) -> Box<'r, T> {
            Box::new_in(self.clone(), region)
        }
    }

    impl<T: Clone> CloneIntoBox for [T] {
        #[inline]
        fn clone_into_box<'r>(&self, region: &'r Region) -> Box<'r, [T]> {
            // SAFETY: the slice is new, lasts for `'r`, and is one that the region will not drop.
            unsafe { Box::from_raw(region.alloc_slice_clone(self)) }
        }
    }

    impl CloneIntoBox for str {
        #[inline]
        fn clone_into_box<'r>(&self, region: &'r Region) -> Box<'r, str> {
            // SAFETY: the string is new, and lasts for `'r`.
            unsafe { Box::from_raw(region.alloc_str(self)) }
        }
    }
}
