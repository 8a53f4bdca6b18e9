//! Collections whose buffers live in an arena. One that cannot grow panics.

pub mod string;
pub mod vec;

pub use regionscope_region::collections::{CollectionAllocErr, FromIteratorIn};
pub use string::String;
pub use vec::Vec;

use crate::AllocErr;

/// Gives every iterator `collect_in`.
pub trait CollectIn: Iterator + Sized {
    /// Like [`Iterator::collect`], into an arena.
    #[inline]
    fn collect_in<C: FromIteratorIn<Self::Item>>(self, alloc: C::Alloc) -> C {
        C::from_iter_in(self, alloc)
    }
}

impl<I: Iterator> CollectIn for I {}

impl From<AllocErr> for CollectionAllocErr {
    fn from(_: AllocErr) -> Self {
        Self::AllocErr
    }
}
