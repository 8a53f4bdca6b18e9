//! The per-pass memory profiler. Use it through the `regionscope` crate.
//!
//! A [`Profile`] records passes and units on any number of threads, and a [`ProcessProfile`] is one
//! that sees the whole process. A [`RegionProfiler`] is one scope, and a [`Context`] takes the open
//! scopes to another thread.

#![deny(unsafe_code)]

// Imports run one way. `recording` is what a profile's threads share, a `lane` is one thread's part of
// it, and `thread` has a thread's lanes. `snapshot` makes reports, and the rest is the public face.
mod context;
mod guards;
mod lane;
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
mod recording;
mod snapshot;
mod thread;

pub use context::{Context, ContextGuard, InContext};
pub use guards::{PassGuard, RegionProfiler, UnitGuard, pass, unit};
#[cfg(feature = "tracing")]
pub use layer::PassLayer;
pub use meter::{Meter, Reading};
pub use name::Name;
pub use options::{ProfileOptions, StartError};
pub use process::ProcessProfile;
pub use profile::Profile;

/// Whether profiling is compiled in. Everything that records branches on it first.
const ENABLED: bool = cfg!(feature = "profile");
