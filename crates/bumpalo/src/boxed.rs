//! An owning pointer into an arena.

use core::panic::{RefUnwindSafe, UnwindSafe};

use crate::Bump;

/// A pointer that drops its value. The value's bytes stay in the arena until that is freed.
///
/// It cannot be pinned: a forgotten box's value would be freed without being dropped.
#[repr(transparent)]
pub struct Box<'b, T: ?Sized> {
    /// Initialised, valid for `'b`, and owned by this box alone.
    value: NonNull<T>,
    owns: PhantomData<(Outlives<'b, T>, T)>,
}

/// Makes a type imply `T: 'b`, as bumpalo's box does, and leaves its auto traits alone.
type Outlives<'b, T> = fn() -> &'b T;

regionscope_region::__box_methods!(Bump);

impl<T: ?Sized + RefUnwindSafe> UnwindSafe for Box<'_, T> {}
