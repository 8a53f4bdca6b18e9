//! The heap and the process's profile. They need `Heap` installed, and so a process of their own.

#![cfg(feature = "profile")]

/// Runs the rest of a test in a process of its own. A process profile sees every thread, and would
/// adopt those of the other tests.
macro_rules! alone {
    () => {
        if crate::has_run_in_a_child() {
            return;
        }
    };
}

mod adopted_peaks;
mod adoption;
mod edges;
#[cfg(feature = "json")]
mod exit;
mod growth;
mod heap;
mod holders;
#[cfg(feature = "tracing")]
mod layer;
#[cfg(feature = "sites")]
mod leaks;
mod model;
#[cfg(feature = "rayon")]
mod pools;
#[cfg(all(target_os = "linux", not(asan)))]
mod resident;
#[cfg(feature = "sites")]
mod sites;
#[cfg(all(target_os = "linux", not(asan)))]
mod survival;
#[cfg(feature = "tracing")]
mod tasks;
mod threads;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::{env, process, thread};

use regionscope_profiler::ProcessProfile;
use regionscope_report::{Report, Row};
use regionscope_tally::Heap;

#[global_allocator]
static HEAP: Heap<Plain> = Heap::new(Plain);

/// Counts every live byte, regionscope's own too, and refuses requests when told to.
struct Plain;

/// A request of this size is always refused.
const REFUSED: usize = 999_983;

static ALL_LIVE: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static IS_REFUSING: Cell<bool> = const { Cell::new(false) };
}

// SAFETY: every call is refused, or goes to the system allocator.
unsafe impl GlobalAlloc for Plain {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_REFUSING.get() || layout.size() == REFUSED {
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

fn has_run_in_a_child() -> bool {
    const IS_CHILD: &str = "REGIONSCOPE_TEST_IS_ALONE";
    if env::var_os(IS_CHILD).is_some() {
        // The harness's main thread allocates until it starts to wait, and would be adopted.
        while std::fs::read_to_string("/proc/self/stat").is_ok_and(|state| !state.contains(") S "))
        {
            thread::yield_now();
        }
        return false;
    }
    let mut child = process::Command::new(env::current_exe().unwrap());
    child.args(["--exact", "--test-threads=1", thread::current().name().unwrap()]);
    let output = child.env(IS_CHILD, "1").output().unwrap();
    let [text, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && text.contains(" 1 passed"), "{text}{errors}");
    true
}

fn start(options: &str) -> ProcessProfile {
    ProcessProfile::start(options.parse().unwrap()).unwrap()
}

#[track_caller]
fn row<'a>(report: &'a Report, path: &[&str]) -> &'a Row {
    report.pass(path).unwrap_or_else(|| panic!("no {path:?} in\n{report}"))
}

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

/// Allocated, self, retained, peak and requests.
#[track_caller]
fn heap(report: &Report, path: &[&str]) -> (u64, u64, i64, u64, u64) {
    let heap = row(report, path).heap().unwrap();
    (
        heap.allocated(),
        heap.self_allocated(),
        heap.retained(),
        heap.peak(),
        heap.requests().unwrap(),
    )
}

/// Allocated, retained and peak.
#[track_caller]
fn regions(report: &Report, path: &[&str]) -> (u64, i64, u64) {
    let regions = row(report, path).regions();
    (regions.allocated(), regions.retained(), regions.peak())
}
