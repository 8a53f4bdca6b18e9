//! Where regions get their memory. Use it through the `regionscope` crate.
//!
//! A [`Segment`] is a 4096-aligned run of bytes, and a [`SegmentProvider`] lends segments to
//! regions. Without the default `std` feature this crate needs only `alloc`, and has
//! [`SystemProvider`] and [`BudgetProvider`].

#![no_std]

#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "std")]
mod bump;

#[cfg(feature = "std")]
pub use bump::BumpProvider;
#[cfg(all(feature = "std", unix))]
pub use regionscope_memory::GuardedProvider;
#[cfg(feature = "std")]
pub use regionscope_memory::PoolProvider;
pub use regionscope_memory::{
    BudgetProvider, ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, SystemProvider,
    UsageCounter,
};
