//! Counts the bytes that each thread takes from the heap. Use it through the `regionscope` crate:
//! apart from `Heap` and `count_malloc!`, nothing here is public API.
//!
//! `Heap` writes the calling thread's tally, and profiles read it. This crate knows nothing of passes.

#![no_std]

#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "std")]
mod count;
#[cfg(feature = "std")]
mod exit;
#[cfg(feature = "std")]
pub mod filter;
#[cfg(feature = "std")]
mod heap;
#[cfg(feature = "std")]
mod local;
#[cfg(feature = "std")]
pub mod lock;
#[cfg(feature = "std")]
pub mod malloc;
#[cfg(feature = "std")]
mod observer;
#[cfg(feature = "std")]
pub mod reserve;
#[cfg(feature = "std")]
mod short;
#[cfg(feature = "std")]
mod tally;
#[cfg(feature = "std")]
mod thread;
mod uncounted;

pub use uncounted::{Uncounted, uncounted};
#[cfg(feature = "std")]
pub use {
    count::Count,
    exit::{at_thread_exit, is_known_thread},
    heap::{Heap, is_heap_counted},
    local::{Local, is_counting, pause_counting},
    observer::{ANNOUNCED, Block, Observer, set_observer},
    tally::{BLOCK_EXTRA, HeapChange, SELDOM, Tally, TallyReader},
    thread::{all_tallies, current_tally, threads_and_level},
};
