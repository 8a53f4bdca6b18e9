//! The providers, used directly.

#[cfg(all(asan, feature = "std"))]
mod asan;
mod budget;
#[cfg(feature = "std")]
mod bump;
mod contract;
mod custom;
#[cfg(all(feature = "std", unix))]
mod guarded;
#[cfg(feature = "std")]
mod pool;
#[cfg(all(feature = "std", target_os = "linux", not(asan)))]
mod resident;
mod support;
#[cfg(all(feature = "std", target_os = "linux", not(asan)))]
mod survival;
