//! Refusals, and the ways in which a request can report one.

#![forbid(unsafe_code)]

use core::convert::Infallible;
use core::error::Error;
use core::fmt;

use allocator_api2::alloc::AllocError;
use regionscope_segment::Refusal;

use crate::Region;

/// A region refused a request. It says what was asked, held and allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocErr {
    pub(crate) requested: usize,
    pub(crate) held: usize,
    pub(crate) cause: RefusedFor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusedFor {
    TooLarge,
    OutOfMemory,
    Limit(usize),
    Budget(usize),
    Range(usize),
}

impl AllocErr {
    /// The bytes asked for, or `usize::MAX` if they were more than that.
    pub fn requested(&self) -> usize {
        self.requested
    }

    /// The segment bytes already held under the limit, budget or range that refused. For any other
    /// refusal, those of the region and its descendants.
    pub fn held(&self) -> usize {
        self.held
    }

    /// The limit or budget that refused, or the size of the compact regions' range if that is full.
    /// It is `None` if memory ran out or the size was impossible.
    pub fn allowed(&self) -> Option<usize> {
        match self.cause {
            RefusedFor::Limit(allowed)
            | RefusedFor::Budget(allowed)
            | RefusedFor::Range(allowed) => Some(allowed),
            RefusedFor::TooLarge | RefusedFor::OutOfMemory => None,
        }
    }

    #[cold]
    pub(crate) fn too_large(region: &Region, requested: usize) -> Self {
        Self { requested, held: region.held(), cause: RefusedFor::TooLarge }
    }

    pub(crate) fn out_of_memory(region: &Region, requested: usize) -> Self {
        Self::from_provider(region, requested, Refusal::OutOfMemory)
    }

    #[cold]
    pub(crate) fn from_provider(region: &Region, requested: usize, refusal: Refusal) -> Self {
        let (held, cause) = match refusal {
            Refusal::OverBudget { held, allowed } => (held, RefusedFor::Budget(allowed)),
            Refusal::RangeFull { held, allowed } => (held, RefusedFor::Range(allowed)),
            _ => (region.held(), RefusedFor::OutOfMemory),
        };
        Self { requested, held, cause }
    }
}

impl fmt::Display for AllocErr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requested, held, cause } = self;
        write!(f, "cannot allocate {requested} bytes with {held} held: ")?;
        match cause {
            RefusedFor::TooLarge => f.write_str("no block can be that large"),
            RefusedFor::OutOfMemory => f.write_str("out of memory"),
            RefusedFor::Limit(allowed) => write!(f, "the region's limit is {allowed} bytes"),
            RefusedFor::Budget(allowed) => write!(f, "the provider's budget is {allowed} bytes"),
            RefusedFor::Range(allowed) => {
                write!(f, "all compact regions share a range of {allowed} bytes")
            }
        }
    }
}

impl Error for AllocErr {}

/// Why [`Region::try_alloc_try_with`] failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllocOrInitError<E> {
    /// The region refused, and the initialiser was not called.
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
            Self::Init(error) => write!(f, "the initialiser failed: {error}"),
        }
    }
}

impl<E: Error> Error for AllocOrInitError<E> {}

/// What a request turns a refusal into. Each operation is written once, generic over this.
pub(crate) trait Failure {
    fn refuse(region: &Region, error: AllocErr) -> Self;
}

/// The `try_` methods return it.
impl Failure for AllocErr {
    #[inline]
    fn refuse(_: &Region, error: AllocErr) -> Self {
        error
    }
}

/// The other methods unwind to `catch_limit`, or else panic.
impl Failure for Infallible {
    #[cold]
    fn refuse(region: &Region, error: AllocErr) -> Self {
        region.unwind_if_caught(error);
        panic!("{error}")
    }
}

/// Collections unwind to `catch_limit`, or else do as they do when the heap runs out.
impl Failure for AllocError {
    #[cold]
    fn refuse(region: &Region, error: AllocErr) -> Self {
        region.unwind_if_caught(error);
        AllocError
    }
}

/// Picks the panicking form of an operation.
#[inline(always)]
pub(crate) fn infallible<T>(result: Result<T, Infallible>) -> T {
    let Ok(value) = result;
    value
}
