//! Takes call stacks for regionscope's profiler, and finds their source lines.
//!
//! The caller keeps all three functions' memory out of the program's figures.

mod paths;
mod symbols;
mod unwind;

pub use paths::prepare;
pub use symbols::{Resolved, resolve};
pub use unwind::{MAX_DEPTH, capture};
