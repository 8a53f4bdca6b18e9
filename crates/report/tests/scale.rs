//! What large reports cost. Unlike times, counts of bytes repeat on a busy machine.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use regionscope_report::internal::{Figures, Record, Recorder, row};
use regionscope_report::{Report, Row, RowKind, Track};

/// `Heap` would not do, since it leaves reports out.
#[global_allocator]
static COUNTING: Counting = Counting;

struct Counting;

#[derive(Clone, Copy)]
struct Cost {
    allocated: isize,
    live: isize,
    peak: isize,
}

const NOTHING: Cost = Cost { allocated: 0, live: 0, peak: 0 };

thread_local!(static COST: Cell<Cost> = const { Cell::new(NOTHING) });

fn count(old: usize, new: usize) {
    let (Cost { allocated, live, peak }, more) = (COST.get(), new.wrapping_sub(old).cast_signed());
    let live = live + more;
    COST.set(Cost { allocated: allocated + more.max(0), live, peak: peak.max(live) });
}

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size(), 0);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

fn cost(work: impl FnOnce()) -> Cost {
    COST.set(NOTHING);
    work();
    COST.get()
}

/// A row as a profile with `Heap` records it.
fn pass(number: u64) -> Row {
    let mut calls = Recorder::new();
    calls.record(number);
    let mut figures = Figures { calls: 1, per_call: calls.snapshot(), ..Figures::default() };
    figures.regions.self_allocated = number;
    figures.heap = Some(figures.regions);
    row(RowKind::Pass, format!("opt/pass {number}"), 0, figures, Vec::new())
}

/// Merges `count` reports, each with a new name and a track.
fn merged(count: u64) -> Report {
    let mut all = Report::default();
    for number in 0..count {
        let rows = vec![pass(number)];
        let tracks = vec![Track { start_micros: number, ..Track::default() }];
        all.merge(&Record { rows, tracks, ..Record::default() }.finish());
    }
    assert_eq!([all.rows().len(), all.tracks().len()], [count as usize; 2]);
    all
}

#[test]
fn eight_times_as_many_merges_allocate_about_eight_times_as_much() {
    let [few, many] = [1000, 8000].map(|count| cost(|| drop(merged(count))).allocated);
    assert!(many < 12 * few, "{few} {many}");
}

#[test]
#[cfg(feature = "json")]
fn opening_and_showing_a_report_takes_at_most_a_kilobyte_for_each_row() {
    use std::io::{self, Write};

    // With a power of two, no list has spare room, which would count here but never be resident.
    let rows = (0..1 << 14).map(pass).collect();
    let file = Record { rows, ..Record::default() }.finish().to_json();
    let show = || {
        let report = regionscope_report::internal::read_report(file.as_bytes()).unwrap();
        write!(io::BufWriter::new(io::sink()), "{report}").unwrap();
    };
    let peak = cost(show).peak.cast_unsigned();
    assert!(peak <= 1024 << 14, "{peak}");
}
