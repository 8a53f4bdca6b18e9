//! Regions, through their public API.

#![cfg(feature = "std")]
#![allow(unexpected_cfgs, reason = "`just sanitize` passes `--cfg asan`")]

mod auto_traits;
mod boxes;
mod children;
mod collections;
mod compact;
mod compiled;
mod destructors;
mod faults;
mod hashing;
mod initialisers;
mod kept;
mod limits;
mod machine;
mod owned;
mod ported;
mod properties;
mod range;
mod resident;
mod resizing;
mod shared;
mod sizes;
mod small;
mod spy;
mod support;
mod threads;
