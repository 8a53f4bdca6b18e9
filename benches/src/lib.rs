//! The workloads, and how one sample of one is taken.
//!
//! `on-system` and `on-mimalloc` each take one sample. The `table` benchmark runs them many times,
//! and compares.

mod arena;
mod catalogue;
mod peers;
mod program;
mod sample;
mod scale;
pub mod trace;
mod workload;
mod workloads;

pub use catalogue::catalogue;
pub use program::main;
pub use sample::Sample;
pub use workload::{Against, Comparison, Input, Sampler, Target, Workload};
