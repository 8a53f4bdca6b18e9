//! Collections whose buffers live in an arena. One that cannot grow panics.

mod collect;
pub mod string;
pub mod vec;

use core::alloc::LayoutError;

pub use collect::{CollectIn, FromIteratorIn};
pub use string::String;
pub use vec::Vec;

use crate::AllocErr;

/// Why [`Vec::try_reserve`] failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CollectionAllocErr {
    /// No buffer can be that large.
    CapacityOverflow,
    /// Memory ran out, or the arena reached its limit.
    AllocErr,
}

impl From<AllocErr> for CollectionAllocErr {
    fn from(_: AllocErr) -> Self {
        Self::AllocErr
    }
}

impl From<LayoutError> for CollectionAllocErr {
    fn from(_: LayoutError) -> Self {
        Self::CapacityOverflow
    }
}
