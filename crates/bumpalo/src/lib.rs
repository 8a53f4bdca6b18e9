//! **This is not bumpalo.** It offers the API of bumpalo 3.20 on regionscope's regions, so that
//! `[patch.crates-io]` can move a whole dependency tree onto them. It is never published, and
//! bumpalo's authors have no part in it: report its faults to regionscope.
//!
//! A `Bump` is a region, and the box and the collections get their methods from the same macros as
//! regionscope's own. `docs/porting.md` in regionscope's repository has
//! the line to add, and lists all that differs from bumpalo.

#![no_std]
#![cfg_attr(allocator_api, feature(allocator_api))]

#[doc(hidden)]
pub extern crate alloc as core_alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(any(feature = "allocator-api2", allocator_api))]
mod allocator;
#[cfg(feature = "boxed")]
pub mod boxed;
mod bump;
mod chunks;
#[cfg(feature = "collections")]
pub mod collections;
mod error;
mod methods;
#[cfg(all(feature = "serde", feature = "boxed"))]
mod serialize;

pub use bump::Bump;
pub use chunks::{ChunkIter, ChunkRawIter};
pub use error::{AllocErr, AllocOrInitError};

/// What cannot be offered soundly is left out, so that the compiler says so.
///
/// ```compile_fail,E0599
/// bumpalo::boxed::Box::pin_in(1, &bumpalo::Bump::new());
/// ```
#[cfg(all(doctest, feature = "boxed"))]
mod left_out {}
