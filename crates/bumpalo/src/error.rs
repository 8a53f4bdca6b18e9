//! Why an arena could not allocate.

#![forbid(unsafe_code)]

use core::fmt;

/// Memory ran out, or the arena reached its limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllocErr;

impl fmt::Display for AllocErr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory allocation failed")
    }
}

/// Why [`Bump::try_alloc_try_with`](crate::Bump::try_alloc_try_with) failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllocOrInitError<E> {
    /// There was no room, and the initialiser was not called.
    Alloc(AllocErr),
    /// The initialiser failed.
    Init(E),
}

impl<E> From<AllocErr> for AllocOrInitError<E> {
    fn from(error: AllocErr) -> Self {
        Self::Alloc(error)
    }
}

impl<E: fmt::Display> fmt::Display for AllocOrInitError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Alloc(error) => error.fmt(f),
            Self::Init(error) => write!(f, "initialization failed: {error}"),
        }
    }
}

/// The panic of a request that the region itself could not be left to report.
#[cold]
pub(crate) fn out_of_memory(error: regionscope_region::AllocErr) -> ! {
    panic!("out of memory: {error}")
}
