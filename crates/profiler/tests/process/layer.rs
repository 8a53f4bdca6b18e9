//! Spans of `tracing` as passes.

use std::sync::Barrier;
use std::thread;

use regionscope_profiler::PassLayer;
use tracing::{Dispatch, dispatcher, field, info_span};
use tracing_subscriber::prelude::*;

use regionscope_region::Region;

use crate::{regions, start};

fn subscriber(layer: PassLayer) -> Dispatch {
    Dispatch::new(tracing_subscriber::registry().with(layer))
}

/// The registry's own heap is the program's, so exact figures are checked on regions.
fn fill(bytes: usize) {
    Region::new().alloc_slice_fill_copy(bytes, 0u8);
}

#[test]
fn a_span_entered_many_times_and_on_several_threads_counts_only_while_entered() {
    let (running, dispatch) = (start("on"), subscriber(PassLayer::new()));
    let _default = dispatcher::set_default(&dispatch);
    let span = info_span!("infer");
    thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                let _default = dispatcher::set_default(&dispatch);
                for _ in 0..5 {
                    span.in_scope(|| info_span!("unify").in_scope(|| fill(80)));
                    fill(8000);
                }
            });
        }
    });
    let report = running.report();
    assert_eq!(report.pass(&["infer"]).unwrap().calls(), 15);
    assert_eq!(regions(&report, &["infer", "unify"]), (1200, 0, 80));
}

#[test]
fn a_field_names_the_unit_even_for_a_child_span_on_another_thread() {
    let (running, dispatch) =
        (start("on"), subscriber(PassLayer::new().with_unit_field("function")));
    let _default = dispatcher::set_default(&dispatch);
    let late = info_span!("compile", function = field::Empty);
    late.record("function", field::display("late \"one\""));
    for (span, bytes) in [(info_span!("compile", function = "main"), 800), (late, 80)] {
        let child = info_span!(parent: &span, "opt");
        let work = || dispatcher::with_default(&dispatch, || child.in_scope(|| fill(bytes)));
        thread::scope(|threads| _ = threads.spawn(work));
    }
    let report = running.report();
    assert_eq!(report.pass(&["opt"]).unwrap().worst_units(), [("main", 800), ("late \"one\"", 80)]);
}

#[test]
fn a_unit_whose_span_is_entered_again_and_again_is_one_unit() {
    let (running, dispatch) = (start("on"), subscriber(PassLayer::new()));
    let _default = dispatcher::set_default(&dispatch);
    for size in (4..10).map(|power| 1usize << power) {
        let span = info_span!("solve", unit = size, size);
        (0..size).for_each(|_| span.in_scope(|| fill(64 * size)));
    }
    let growth = running.report().pass(&["solve"]).unwrap().growth().unwrap();
    assert!((1.9..2.1).contains(&growth), "{growth}");
}

#[test]
fn a_unit_that_threads_share_is_one_unit_and_its_size_may_come_late() {
    let (running, dispatch) = (start("on"), subscriber(PassLayer::new()));
    let _default = dispatcher::set_default(&dispatch);
    for size in [16, 32, 64, 128] {
        let span = info_span!("solve", unit = size, size = field::Empty);
        // The barrier keeps a thread from taking over the lane of one that has exited.
        let barrier = Barrier::new(size / 16);
        let work = || {
            dispatcher::with_default(&dispatch, || span.in_scope(|| fill(1024 * size)));
            barrier.wait();
        };
        thread::scope(|threads| (0..size / 16).for_each(|_| _ = threads.spawn(work)));
        span.record("size", size);
    }
    let growth = running.report().pass(&["solve"]).unwrap().growth().unwrap();
    assert!((1.9..2.1).contains(&growth), "{growth}");
}
