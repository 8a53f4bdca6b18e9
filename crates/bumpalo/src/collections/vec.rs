//! A growable array in an arena.

use core::marker::PhantomData;
use core::mem;

use regionscope_region::collections::vec::{self as shared, Elements};
pub use regionscope_region::collections::vec::{Drain, DrainFilter, Splice};

use crate::Bump;
use crate::boxed::Box;

/// Makes a [`Vec`]: `vec![in bump]`, `vec![in bump; a, b]` or `vec![in bump; a; n]`.
///
/// The last form does not evaluate `a` if `n` is 0.
#[macro_export]
macro_rules! vec {
    (in $bump:expr $(;)?) => {
        $crate::collections::Vec::new_in($bump)
    };
    (in $bump:expr; $element:expr; $len:expr) => {{
        let len = $len;
        let mut vec = $crate::collections::Vec::with_capacity_in(len, $bump);
        if len != 0 {
            vec.extend(::core::iter::repeat_n($element, len));
        }
        vec
    }};
    (in $bump:expr; $($element:expr),+ $(,)?) => {{
        // Counting the elements as text does not evaluate them.
        let len = const { [$(::core::stringify!($element)),+].len() };
        let mut vec = $crate::collections::Vec::with_capacity_in(len, $bump);
        $(vec.push($element);)+
        vec
    }};
}

/// A growable array in an arena. Its methods are those of the standard `Vec`, and panic as those do.
///
/// The type implies `T: 'b`, which programs written for bumpalo rely on.
#[repr(transparent)]
pub struct Vec<'b, T: 'b>(pub(super) Elements<'b, T>);

regionscope_region::__vec_methods!(Bump);
regionscope_region::__vec_traits!(Bump);
#[cfg(feature = "std")]
regionscope_region::__vec_traits!(std);

/// The iterator that moves elements out of a [`Vec`]. The buffer stays in the arena, so that the
/// iterator can be sent to another thread.
pub type IntoIter<'b, T> = shared::IntoIter<'b, T, PhantomData<fn() -> &'b T>>;

impl<'b, T> IntoIterator for Vec<'b, T> {
    type Item = T;
    type IntoIter = IntoIter<'b, T>;

    #[inline]
    fn into_iter(self) -> IntoIter<'b, T> {
        let leave = |buffer| {
            mem::forget(buffer);
            PhantomData
        };
        // SAFETY: a forgotten buffer stays as it is for `'b`.
        unsafe { IntoIter::__new(self.0, leave) }
    }
}

impl<T> AsRef<Self> for Vec<'_, T> {
    #[inline]
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T> AsMut<Self> for Vec<'_, T> {
    #[inline]
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}
