//! The per-pass memory profiler. Use it through the `regionscope` crate.
//!
//! A [`ProcessProfile`] records every [`pass`] on every thread. A [`Profile`] records the scopes that
//! it is given: a [`RegionProfiler`] is one scope, and a [`Meter`] is what a scope watches. One
//! recorder serves both.

#![deny(unsafe_code)]

mod guard;
#[cfg(feature = "tracing")]
mod layer;
mod logging;
mod meter;
mod name;
mod options;
mod process;
mod profile;
mod recorder;
mod session;
mod sites;
mod workers;

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

pub use guard::RegionProfiler;
#[cfg(feature = "tracing")]
pub use layer::PassLayer;
pub use meter::{Meter, Reading};
pub use name::Name;
pub use options::{OptionsError, ProfileOptions};
pub use process::{PassGuard, ProcessProfile, StartError, UnitGuard, pass, unit};
pub use profile::Profile;
pub use session::OpenScope;
pub use workers::{Profiles, Worker};

/// Whether profiling is compiled in. Everything that records branches on it first.
const ENABLED: bool = cfg!(feature = "profile");

/// Ignores poisoning, since scopes are closed by destructors, which must not panic.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_locked<T>(mutex: &Mutex<T>) -> bool {
    matches!(mutex.try_lock(), Err(TryLockError::WouldBlock))
}
