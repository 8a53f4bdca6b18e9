//! The per-pass memory profiler. Use it through the `regionscope` crate.
//!
//! A [`Profile`] records scopes, a [`RegionProfiler`] is one scope, and a [`Meter`] is what a scope
//! watches.

#![deny(unsafe_code)]

mod guard;
mod meter;
mod name;
mod open;
mod options;
mod profile;
mod recorder;
mod workers;

pub use guard::RegionProfiler;
pub use meter::{Meter, Reading};
pub use name::Name;
pub use open::OpenScope;
pub use options::{OptionsError, ProfileOptions};
pub use profile::Profile;
pub use workers::{Profiles, Worker};

/// Whether profiling is compiled in. Everything that records branches on it first.
const ENABLED: bool = cfg!(feature = "profile");
