//! The heap and the process's profile. They need `Heap` installed, and so a process of their own.

#![cfg(feature = "profile")]

mod edges;
#[cfg(feature = "json")]
mod exit;
mod growth;
mod heap;
#[cfg(feature = "tracing")]
mod layer;
mod model;
#[cfg(feature = "sites")]
mod sites;
#[cfg(all(target_os = "linux", not(asan)))]
mod survival;
mod threads;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use regionscope_profiler::ProcessProfile;
use regionscope_report::Report;
use regionscope_tally::Heap;

#[global_allocator]
static HEAP: Heap<Plain> = Heap::new(Plain);

/// Counts every live byte, regionscope's own too, and refuses requests when told to.
struct Plain;

static ALL_LIVE: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static IS_REFUSING: Cell<bool> = const { Cell::new(false) };
}

// SAFETY: every call is refused, or goes to the system allocator.
unsafe impl GlobalAlloc for Plain {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_REFUSING.get() {
            return std::ptr::null_mut();
        }
        ALL_LIVE.fetch_add(layout.size().cast_signed(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        ALL_LIVE.fetch_sub(layout.size().cast_signed(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(start, layout) }
    }
}

fn refusing<T>(work: impl FnOnce() -> T) -> T {
    IS_REFUSING.set(true);
    scopeguard::defer!(IS_REFUSING.set(false));
    work()
}

/// Only one profile can run, and the process's level is shared, so these tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The fields are dropped in order, so the profile ends before the next test's turn.
struct Running {
    profile: ProcessProfile,
    _turn: MutexGuard<'static, ()>,
}

impl Running {
    fn report(&self) -> Report {
        self.profile.report()
    }
}

fn start(options: &str) -> Running {
    let turn = take_turn();
    Running { profile: ProcessProfile::start(options.parse().unwrap()).unwrap(), _turn: turn }
}

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

/// Allocated, self, retained, peak and calls.
#[track_caller]
fn heap(report: &Report, path: &[&str]) -> (u64, u64, i64, u64, u64) {
    let row = report.pass(path).unwrap_or_else(|| panic!("no {path:?} in\n{report}"));
    let heap = row.heap().unwrap();
    (heap.allocated(), heap.self_allocated(), heap.retained(), heap.peak(), heap.calls())
}

/// Allocated, retained and peak.
#[track_caller]
fn regions(report: &Report, path: &[&str]) -> (u64, i64, u64) {
    let row = report.pass(path).unwrap_or_else(|| panic!("no {path:?} in\n{report}"));
    (row.allocated(), row.retained(), row.peak())
}
