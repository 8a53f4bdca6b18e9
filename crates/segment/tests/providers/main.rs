//! The providers, used directly.

#[cfg(all(asan, feature = "std"))]
mod asan;
mod budget;
#[macro_use]
mod contract;
mod custom;
mod each;
#[cfg(all(feature = "std", unix))]
mod guarded;
#[cfg(feature = "std")]
mod pool;
#[cfg(feature = "std")]
mod process;
#[cfg(all(feature = "std", target_os = "linux", not(asan)))]
mod resident;
mod support;
#[cfg(all(feature = "std", target_os = "linux", not(asan)))]
mod survival;
