//! A growable array in a region.

mod filter;
mod iter;
mod methods;
mod splice;
mod traits;

pub use self::filter::DrainFilter;
pub use self::iter::{Drain, IntoIter};
pub use self::splice::Splice;
use crate::Region;
use crate::boxed::Box;

/// Makes a [`Vec`] in a region: `vec![in region]`, `vec![in region; a, b]` or `vec![in region; a; n]`.
///
/// Without `in` it is the standard macro, which importing this one hides.
///
/// ```
/// # use regionscope_region::{Region, vec};
/// let region = Region::new();
/// assert_eq!(vec![in &region; 7; 3], vec![in &region; 7, 7, 7]);
/// assert_eq!(vec![7; 3], std::vec![7, 7, 7]);
/// ```
#[macro_export]
macro_rules! vec {
    (in $region:expr $(;)?) => {
        $crate::collections::Vec::new_in($region)
    };
    (in $region:expr; $element:expr; $len:expr) => {
        $crate::collections::Vec::from_iter_in(::core::iter::repeat_n($element, $len), $region)
    };
    (in $region:expr; $($element:expr),+ $(,)?) => {
        $crate::collections::Vec::from_iter_in([$($element),+], $region)
    };
    ($($standard:tt)*) => {
        $crate::__alloc::vec![$($standard)*]
    };
}

/// A growable array in a region. Its methods are those of the standard `Vec`, and panic as those do.
pub struct Vec<'r, T>(pub(super) Storage<'r, T, Self>);

/// The buffer of a vector, here and in the `bumpalo` patch.
#[doc(hidden)]
pub type Elements<'r, T> = Storage<'r, T, Vec<'r, T>>;

crate::__vec_methods!(Region);
crate::__vec_traits!(Region);
#[cfg(feature = "std")]
crate::__vec_traits!(std);

impl<'r, T> IntoIterator for Vec<'r, T> {
    type Item = T;
    type IntoIter = IntoIter<'r, T>;

    #[inline]
    fn into_iter(self) -> IntoIter<'r, T> {
        // SAFETY: the buffer is kept as it is, until the iterator is dropped.
        unsafe { IntoIter::__new(self.0, |buffer| buffer) }
    }
}
