//! Counts the bytes that each thread takes from the heap and from regions. Use it through the
//! `regionscope` crate: apart from `Heap`, nothing here is public API.
//!
//! `Heap` and the regions write the calling thread's tally, and profiles read it. This crate knows
//! nothing of passes.

#![no_std]

#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "std")]
mod counter;
#[cfg(feature = "std")]
mod exit;
#[cfg(feature = "std")]
mod heap;
#[cfg(feature = "std")]
mod reader;
pub mod regions;
#[cfg(feature = "std")]
mod tally;
#[cfg(feature = "std")]
mod thread;
mod uncounted;

pub use uncounted::{Uncounted, uncounted};
#[cfg(feature = "std")]
pub use {
    exit::at_thread_exit,
    heap::Heap,
    reader::{Change, HeapChange, HeapReader, ThreadChange, ThreadReader},
    tally::{Attachment, Sampler, Tally, process_level, set_sampler},
    thread::{all_tallies, current_tally, is_heap_counted},
    uncounted::uncharged,
};
