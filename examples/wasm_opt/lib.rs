//! A small WebAssembly optimiser whose IR lives in regions, with a profiler scope around each pass.
//!
//! Start reading at [`optimise_function`], which runs the passes; each has a file in `passes/`.
//! [`optimise`] does that for every function of a module.

#![forbid(unsafe_code)]

mod bits;
mod driver;
mod integer;
mod ir;
mod module;
mod passes;
mod statistics;

pub use driver::{Optimised, Options, optimise};
pub use module::{Module, Source};
pub use passes::optimise_function;

/// A module of well-known algorithms in the text format, written as a naive compiler would.
pub const ALGORITHMS: &str = include_str!("algorithms.wat");
