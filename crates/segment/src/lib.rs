//! Where regions get their memory. Use it through the `regionscope` crate.
//!
//! A [`Segment`] is a run of bytes, and a [`SegmentProvider`] lends segments to
//! regions. Without the default `std` feature this crate needs only `alloc`, and has
//! [`SystemProvider`] and [`BudgetProvider`].
//!
//! This crate must not depend on bumpalo, because the package that stands in for bumpalo depends on
//! it. That is why `BumpProvider` is in `regionscope` itself.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[doc(hidden)]
pub mod asan;
mod budget;
#[cfg(feature = "std")]
mod class;
#[cfg(maps)]
mod guarded;
mod os;
#[cfg(feature = "std")]
mod pool;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod process;
mod provider;
#[doc(hidden)]
pub mod range;
mod segment;
mod system;
mod usage;

pub use budget::BudgetProvider;
#[cfg(maps)]
pub use guarded::GuardedProvider;
#[cfg(feature = "std")]
pub use pool::PoolProvider;
#[doc(hidden)]
pub use provider::resize_by_copy;
pub use provider::{Refusal, SegmentProvider};
pub use segment::{Segment, SegmentSize};
pub use system::SystemProvider;
pub use usage::{ProviderUsage, UsageCounter};

/// The provider behind `Region::new`.
#[doc(hidden)]
#[inline]
pub fn default_provider() -> &'static impl SegmentProvider {
    #[cfg(feature = "std")]
    static DEFAULT: PoolProvider = PoolProvider;
    #[cfg(not(feature = "std"))]
    static DEFAULT: SystemProvider = SystemProvider::new();
    &DEFAULT
}

/// Whether this thread is unwinding. Limits are waived then, so that destructors can finish.
#[doc(hidden)]
pub fn is_unwinding() -> bool {
    #[cfg(feature = "std")]
    return std::thread::panicking();
    #[cfg(not(feature = "std"))]
    false
}
