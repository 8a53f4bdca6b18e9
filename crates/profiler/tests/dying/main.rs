//! Runs that die, and programs that a profile must not harm. Each is a child process.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[cfg(portable_stacks)]
mod backtraces;
mod child;
mod deaths;
mod files;
mod harm;
mod host;
mod program;
#[cfg(not(asan))]
mod resident;

use regionscope_tally::Heap;

#[global_allocator]
static HEAP: Heap<program::Lockable> = Heap::new(program::Lockable);
