//! Checks a profile's total against a plain count of the same run, and that passes explain it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use compilers::{Result, job_from_args};
use regionscope::report::{Row, RowKind};
use regionscope::{Heap, ProcessProfile, ProfileOptions};

#[global_allocator]
static HEAP: Heap<Counter> = Heap::new(Counter);

static BYTES: AtomicU64 = AtomicU64::new(0);

/// Counts every request, regionscope's own too.
struct Counter;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.fetch_add(layout.size() as u64, Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        BYTES.fetch_add(new_size.saturating_sub(layout.size()) as u64, Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

fn main() -> Result<()> {
    let job = job_from_args()?;
    let profile = ProcessProfile::start(ProfileOptions::new())?;
    let before = BYTES.load(Relaxed);
    job.add_passes_and_units()?;
    job.run()?;
    let counted = BYTES.load(Relaxed) - before;
    let report = profile.report();

    let heap = |row: &Row| row.heap().map_or(0, |heap| heap.allocated());
    let total: u64 = report.rows().iter().map(heap).sum();
    let passes = report.rows().iter().filter(|row| row.kind() == RowKind::Pass);
    let outside = total - passes.map(heap).sum::<u64>();
    let (ratio, outside) = (total as f64 / counted as f64, outside as f64 / total as f64);
    println!("{report}\nprofile / plain count: {total} / {counted} = {ratio:.4}");
    println!("outside any pass: {:.2}%", outside * 100.0);

    assert!((ratio - 1.0).abs() <= 0.01, "the total is over 1% from the plain count");
    assert!(outside < 0.05, "5% or more is outside any pass");
    let function = report.pass(&["Compile the module", "Compile a function"]);
    let has_growth = function.and_then(Row::growth).is_some();
    assert!(has_growth, "wasmtime's log gave no units with sizes");
    Ok(())
}
