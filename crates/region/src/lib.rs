//! The region allocator and its collections. Use it through the `regionscope` crate.
//!
//! Without the default `std` feature this crate needs only `alloc`. Regions then take their
//! segments from the global allocator by default, and there is no `catch_limit`.

#![no_std]
#![expect(
    clippy::mut_from_ref,
    reason = "each allocation is a new block, borrowed from its region"
)]

extern crate alloc;
#[doc(hidden)]
pub extern crate alloc as __alloc;
#[cfg(feature = "std")]
extern crate std;

#[doc(hidden)]
pub mod accounting;
mod allocator;
pub mod boxed;
mod child;
pub mod collections;
pub mod compact;
mod cursor;
mod error;
mod family;
#[doc(hidden)]
pub mod forward;
mod interner;
mod limit;
mod list;
mod methods;
mod one_thread;
mod owned;
#[doc(hidden)]
pub mod patch;
mod raw;
mod region;
#[cfg(feature = "std")]
mod shared;
mod store;

pub use allocator::Named;
pub use child::ChildRegion;
pub use compact::CompactRegion;
#[cfg(feature = "std")]
pub use compact::SharedCompactRegion;
pub use error::{AllocErr, AllocOrInitError};
pub use interner::{Internable, Interned, Interner};
pub use list::ListBuilder;
pub use owned::{Owned, Tree};
pub use region::Region;
#[cfg(feature = "std")]
pub use shared::SharedRegion;
pub use store::Store;
pub use {allocator_api2, hashbrown};
