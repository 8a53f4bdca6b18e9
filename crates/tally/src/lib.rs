//! Counts the bytes that each thread takes from the heap and from regions. Use it through the
//! `regionscope` crate: apart from `Heap`, nothing here is public API.
//!
//! `Heap` and the regions write the calling thread's tally, and profiles read it. This crate knows
//! nothing of passes.

#![no_std]

#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "std")]
mod count;
mod event;
#[cfg(feature = "std")]
mod exit;
#[cfg(feature = "std")]
mod flow;
#[cfg(feature = "std")]
mod heap;
#[cfg(feature = "std")]
mod local;
#[cfg(feature = "std")]
pub mod lock;
#[cfg(feature = "std")]
mod observer;
pub mod regions;
#[cfg(feature = "std")]
pub mod reserve;
#[cfg(feature = "std")]
pub mod sampled;
#[cfg(feature = "std")]
mod tally;
#[cfg(feature = "std")]
mod thread;
mod uncounted;

pub use event::{Block, Origin, RegionEvent, Request, Space, SpaceChange, TypeChange, TypeLabel};
pub use uncounted::{Uncounted, uncounted};
#[cfg(feature = "std")]
pub use {
    exit::at_thread_exit,
    flow::{Flow, KindFlow, Movement, TallyReader},
    heap::{Heap, is_heap_counted},
    local::Supply,
    observer::{Observer, set_observer},
    tally::Tally,
    thread::{all_tallies, current_tally, pause_counting, threads_and_level},
};
