//! `mago` with `Heap` installed, as a user of `ProcessProfile` would have it.

#[path = "mago.rs"]
mod mago;

use mago::main;

#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();
