//! Takes call stacks for regionscope's profiler, and finds their source lines.
//!
//! [`capture`] runs inside the allocator and keeps only addresses. A [`Resolver`] looks them up when
//! a report is made. The caller keeps the memory of both out of the program's figures.

mod ends;
mod frames;
mod loader;
mod methods;
mod names;
mod paths;
mod resolve;
mod symbol;
#[cfg_attr(
    all(
        not(portable_stacks),
        target_os = "linux",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "linux/mod.rs"
)]
mod system;

pub use ends::MAX_DEPTH;
pub use resolve::{Resolved, Resolver, prepare};
pub use system::{capture, is_waiting_for_program};
