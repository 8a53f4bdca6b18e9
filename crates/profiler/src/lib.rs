//! The per-pass memory profiler. Use it through the `regionscope` crate.
//!
//! A [`Profile`] records passes and units on any number of threads, and a [`ProcessProfile`] is one
//! that sees the whole process. A [`RegionProfiler`] is one scope, and a [`Context`] takes the open
//! scopes to another thread.

#![deny(unsafe_code)]

// Imports run one way, and the folders say who may write what. Any thread may write what is in `shared`,
// seldom and under a lock. Only a thread itself writes what is in `thread`. `snapshot` only reads, and
// makes reports. `process` has the end of a run, and the rest is the public face.
mod context;
mod flow;
mod guards;
#[cfg(feature = "tracing")]
mod layer;
mod logging;
mod meter;
mod name;
mod options;
mod process;
mod profile;
#[cfg(feature = "rayon")]
pub mod rayon;
mod shared;
mod snapshot;
mod thread;

pub use context::{Context, ContextGuard, InContext};
pub use guards::{PassGuard, RegionProfiler, UnitGuard, pass, phase, unit};
#[cfg(feature = "tracing")]
pub use layer::PassLayer;
pub use meter::{Meter, Reading};
pub use name::Name;
pub use options::{ProfileOptions, StartError};
pub use process::ProcessProfile;
pub use profile::Profile;

/// Whether profiling is compiled in. Everything that records branches on it first. So does each function
/// that inline code or a `Drop` calls, since the compiler would otherwise build it, and all that it calls, for nothing.
/// Such a function is never inlined, or the compiler would export all that it names. For the same reason the
/// observers are constants, since a static is always built.
const ENABLED: bool = cfg!(feature = "profile");
