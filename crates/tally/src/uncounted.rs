//! Keeps regionscope's own memory out of the figures.
//!
//! The tally cannot tell whose block is being freed. So whatever is allocated uncounted must be
//! freed uncounted too, or the heap would seem to shrink.

#![forbid(unsafe_code)]

use core::ops::Deref;
use core::{fmt, mem};

/// Runs `work` without counting what it allocates or frees, on the heap or in regions.
#[inline(always)]
pub fn uncounted<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(feature = "std")]
    let _resume = crate::local::pause_counting();
    work()
}

/// A value whose heap memory is never counted: it is made, changed, cloned and dropped inside
/// [`uncounted`].
#[derive(PartialEq, Eq)]
pub struct Uncounted<T: Default>(T);

impl<T: Default> Uncounted<T> {
    /// Makes the value.
    #[inline]
    pub fn new(make: impl FnOnce() -> T) -> Self {
        Self(uncounted(make))
    }

    /// Changes the value. Nothing that owns heap memory may be moved into or out of it.
    #[inline]
    pub fn change<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        uncounted(|| change(&mut self.0))
    }
}

impl<T: Default> Deref for Uncounted<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Default> Default for Uncounted<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T: Default + Clone> Clone for Uncounted<T> {
    fn clone(&self) -> Self {
        Self::new(|| self.0.clone())
    }
}

/// `T::default()` stays behind, and so must own no heap memory.
impl<T: Default> Drop for Uncounted<T> {
    fn drop(&mut self) {
        self.change(|value| drop(mem::take(value)));
    }
}

impl<T: Default + fmt::Debug> fmt::Debug for Uncounted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
