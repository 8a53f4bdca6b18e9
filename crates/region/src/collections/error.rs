//! Why a collection could not grow.

#![forbid(unsafe_code)]

use core::alloc::LayoutError;
use core::fmt;

use allocator_api2::collections::{TryReserveError, TryReserveErrorKind};

/// Why [`Vec::try_reserve`](super::Vec::try_reserve) failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CollectionAllocErr {
    /// No buffer can be that large.
    CapacityOverflow,
    /// The region refused.
    AllocErr,
}

impl CollectionAllocErr {
    pub(super) fn new(error: TryReserveError) -> Self {
        match error.kind() {
            TryReserveErrorKind::CapacityOverflow => Self::CapacityOverflow,
            TryReserveErrorKind::AllocError { .. } => Self::AllocErr,
        }
    }
}

impl From<crate::AllocErr> for CollectionAllocErr {
    fn from(_: crate::AllocErr) -> Self {
        Self::AllocErr
    }
}

impl From<LayoutError> for CollectionAllocErr {
    fn from(_: LayoutError) -> Self {
        Self::CapacityOverflow
    }
}

impl fmt::Display for CollectionAllocErr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CapacityOverflow => "no buffer can be that large",
            Self::AllocErr => "the region refused a larger buffer",
        })
    }
}

impl core::error::Error for CollectionAllocErr {}
