//! The workloads, and how one sample of one is taken.
//!
//! `on-system` and `on-mimalloc` each take one sample. The `table` benchmark runs them many times,
//! and compares.

mod arena;
mod catalogue;
mod peers;
mod sample;
mod scale;
pub mod trace;
mod workloads;

pub use catalogue::{Against, Input, Row, Sampler, Target, Workload, catalogue};
pub use sample::{Sample, main};
