//! The peak of a pass that other threads work under.

use std::ops::Range;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use regionscope_profiler::{Context, Profile, pass, phase};
use regionscope_region::Region;
use regionscope_report::Report;

use crate::adoption::{MB, on_threads};
use crate::{block, row, start};

/// Two threads keep 4 MB each, so that neither has the peak of 8 MB by itself.
pub(crate) fn keep_on_two_threads() -> Vec<Vec<u8>> {
    let kept = Mutex::new(Vec::new());
    on_threads(2, || kept.lock().unwrap().push(block(4 * MB as usize)));
    kept.into_inner().unwrap()
}

#[test]
fn a_phase_keeps_its_peak_when_another_thread_opens_a_pass_or_phase_that_outlasts_it() {
    alone!();
    for is_phase in [false, true] {
        let (profile, step) = (start("on"), Barrier::new(2));
        thread::scope(|threads| {
            threads.spawn(|| {
                let work = phase("work");
                drop(keep_on_two_threads());
                _ = (step.wait(), step.wait());
                drop(work);
                step.wait();
            });
            step.wait();
            let _wait = if is_phase { phase("wait") } else { pass("wait") };
            _ = (step.wait(), step.wait());
        });
        let peak = row(&profile.report(), &["work"]).peak();
        assert!(peak.abs_diff(8 * MB) < MB / 4, "{peak}");
    }
}

/// The figure is right in every order of events. Timing only decides how soon a fault would show.
#[test]
fn a_short_pass_does_not_get_the_peak_of_the_pass_around_it_from_a_busy_follower() {
    alone!();
    let (profile, outer) = (start("on"), pass("outer"));
    drop(block(64 * MB as usize));
    thread::scope(|threads| {
        let follower = threads.spawn(|| (0..100_000).for_each(|_| drop(block(64 << 10))));
        drop(pass("short"));
        while !follower.is_finished() {
            drop(pass("short"));
        }
    });
    drop(outer);
    let peak = row(&profile.report(), &["outer", "short"]).peak();
    assert!(peak < MB / 4, "{peak}");
}

#[test]
fn a_call_with_adopted_work_has_its_whole_peak_when_taken_reports_split_it() {
    alone!();
    let (profile, mut merged, mut kept) = (start("on"), Report::default(), Vec::with_capacity(3));
    let work = pass("work");
    for _ in 0..3 {
        kept.push(keep_on_two_threads());
        merged.merge(&profile.take_report());
    }
    drop(work);
    merged.merge(&profile.take_report());
    let work = row(&merged, &["work"]);
    assert!(work.peak().abs_diff(24 * MB) < MB / 4, "{}", work.peak());
    // The call's size may be unknown, but it is not what its own thread allocated.
    assert!(work.per_call().count() == 0 || work.per_call().min() >= 24 * MB);
}

/// Two threads keep 4 MB each in regions, and then two others keep 4 MB each on the heap.
#[test]
fn the_peak_of_each_kind_of_memory_has_the_adopted_threads_together() {
    alone!();
    for (is_phase, is_open) in [(false, false), (false, true), (true, false), (true, true)] {
        let (profile, regions) = (start("on"), Mutex::new(Vec::new()));
        let drive = || {
            let outer = if is_phase { phase("outer") } else { pass("outer") };
            let inner = pass("inner");
            on_threads(2, || {
                let region = Region::new();
                region.alloc_slice_fill_copy(4 * MB as usize, 0u8);
                regions.lock().unwrap().push(region);
            });
            regions.lock().unwrap().clear();
            drop((inner, Context::current().enter(), keep_on_two_threads()));
            let _open = is_open.then_some(outer);
            profile.report()
        };
        let report = match is_phase {
            true => thread::scope(|threads| threads.spawn(drive).join().unwrap()),
            false => drive(),
        };
        let outer = row(&report, &["outer"]);
        let kinds = [outer.heap().unwrap().peak(), outer.regions().peak()];
        for peak in kinds.into_iter().chain([outer.peak(), outer.segment_peak().unwrap()]) {
            assert!(peak.abs_diff(8 * MB) < MB / 4, "{peak} with {is_phase} and {is_open}");
        }
    }
}

#[test]
fn a_pass_on_another_thread_has_the_peak_of_the_phases_in_it() {
    alone!();
    let profile = start("on");
    let check = || {
        let peak = row(&profile.report(), &["drive"]).peak();
        assert!(peak.abs_diff(18 * MB) < MB / 4, "{peak}");
    };
    on_threads(1, || {
        let (_drive, _own) = (pass("drive"), block(2 * MB as usize));
        let _kept = ["parse", "check"].map(|name| (phase(name), keep_on_two_threads()).1);
        check();
    });
    check();
}

#[test]
fn a_merge_does_not_pass_off_some_calls_as_the_distribution_of_all() {
    alone!();
    let profile = start("on");
    drop(pass("work"));
    let mut merged = profile.take_report();
    (0..2).for_each(|_| drop((pass("work"), keep_on_two_threads())));
    merged.merge(&profile.take_report());
    assert_eq!(row(&merged, &["work"]).per_call().count(), 0);
}

#[test]
fn an_adopted_peak_is_measured_from_the_start_of_the_call_and_not_from_a_later_stay() {
    alone!();
    let (profile, older) = (start("on"), block(64 * MB as usize));
    let work = pass("work");
    drop(older);
    // A worker's own stretch of 4 MB counts like a call, but the two do not add up to a rise.
    let check = || assert!(row(&profile.report(), &["work"]).peak() < 5 * MB);
    let stay = (Context::current().enter(), keep_on_two_threads());
    check();
    drop((stay, work));
    check();
}

#[test]
fn an_adopted_peak_is_kept_when_contexts_are_left_out_of_order() {
    alone!();
    let (profile, work) = (start("on"), pass("work"));
    let (first, kept) = (Context::current().enter(), keep_on_two_threads());
    let second = Context::current().enter();
    drop((kept, first, second, work));
    let peak = row(&profile.report(), &["work"]).peak();
    assert!(peak.abs_diff(8 * MB) < MB / 4, "{peak}");
}

#[test]
fn a_pass_that_frees_more_than_its_workers_then_allocate_has_no_peak() {
    alone!();
    let (profile, input) = (start("on"), block(16 * MB as usize));
    let work = pass("work");
    drop(input);
    let kept = keep_on_two_threads();
    drop(work);
    let report = profile.report();
    let work = row(&report, &["work"]);
    assert!(work.allocated() >= 8 * MB && work.peak() < MB / 4, "{report}");
    drop(kept);
}

#[test]
fn a_workers_peak_shows_even_if_it_is_too_small_to_move_the_level() {
    alone!();
    let (profile, step) = (start("on"), Barrier::new(2));
    thread::scope(|threads| {
        threads.spawn(|| {
            drop(block(MB as usize));
            _ = (step.wait(), step.wait());
            drop(block(5000));
            _ = (step.wait(), step.wait());
        });
        step.wait();
        let work = pass("work");
        _ = (step.wait(), step.wait());
        drop(work);
        step.wait();
    });
    assert_eq!(row(&profile.report(), &["work"]).peak(), 5000);
}

#[test]
fn a_pass_whose_blocks_a_follower_frees_has_the_levels_rise_as_its_peak() {
    alone!();
    let run = || {
        let (profile, _ir) = (start("on"), block(64 * MB as usize));
        let (_emit, (sender, receiver)) = (pass("emit"), mpsc::sync_channel::<Vec<u8>>(0));
        thread::scope(|threads| {
            threads.spawn(|| receiver.into_iter().for_each(drop));
            (0..100).for_each(|_| sender.send(block(MB as usize)).unwrap());
            drop(sender);
        });
        profile
    };
    let here = run().report();
    let after_the_starter_has_ended = thread::spawn(run).join().unwrap().report();
    for report in [here, after_the_starter_has_ended] {
        assert!(row(&report, &["emit"]).peak() < 3 * MB, "{report}");
    }
}

/// Makes a hundred regions of 1 MB in turn, and has a thread that works for no pass drop each one.
fn hand_regions_over() {
    let (sender, receiver) = mpsc::sync_channel::<Region>(0);
    thread::scope(|threads| {
        threads.spawn(|| {
            let _apart = Context::none().enter();
            receiver.into_iter().for_each(drop);
        });
        for _ in 0..100 {
            let region = Region::new();
            region.alloc_slice_fill_copy(MB as usize, 0u8);
            sender.send(region).unwrap();
        }
        drop(sender);
    });
}

fn assert_peaks_of_lower_are_within(report: &Report, peaks: Range<u64>) {
    for row in [row(report, &["lower"]), &report.total()] {
        for peak in [row.regions().peak(), row.segment_peak().unwrap()] {
            assert!(peaks.contains(&peak), "{peak} in {report}");
        }
    }
}

#[test]
fn no_peak_of_a_pass_whose_memory_another_thread_frees_is_above_the_profiles() {
    alone!();
    let (profile, _ir) = (start("on"), block(64 * MB as usize));
    let lower = pass("lower");
    hand_regions_over();
    drop(lower);
    assert_peaks_of_lower_are_within(&profile.report(), MB..3 * MB);
}

#[test]
fn a_foreign_arena_in_such_a_pass_does_not_let_its_peaks_rise() {
    alone!();
    let (profile, bump) = (start("on"), bumpalo::Bump::new());
    let lower = pass("lower");
    profile.scope(&bump, "intern", || bump.alloc(1u8));
    hand_regions_over();
    drop(lower);
    assert_peaks_of_lower_are_within(&profile.report(), MB..3 * MB);
}

#[test]
fn another_profiles_pass_in_such_a_pass_does_not_let_its_peaks_rise() {
    alone!();
    let (profile, other) = (Profile::new(), Profile::new());
    let (lower, intern) = (profile.pass("lower"), other.pass("intern"));
    drop((block(10), intern, Context::current()));
    hand_regions_over();
    drop(lower);
    assert_peaks_of_lower_are_within(&profile.report(), MB..3 * MB);
}

#[test]
fn a_call_that_spans_a_taken_report_keeps_the_peaks_of_its_foreign_arena() {
    alone!();
    let (profile, bump) = (Profile::new(), bumpalo::Bump::new());
    profile.scope(&bump, "lower", || {
        drop(profile.take_report());
        bump.alloc_slice_fill_copy(8 * MB as usize, 0u8);
    });
    assert_peaks_of_lower_are_within(&profile.take_report(), 8 * MB..9 * MB);
}

#[test]
fn a_segment_peak_has_what_its_workers_have_not_yet_published() {
    alone!();
    let (profile, all_made) = (start("on"), Barrier::new(8));
    let (lower, context) = (pass("lower"), Context::current());
    on_threads(8, || {
        let stay = context.enter();
        let region = Region::with_capacity(56 << 10);
        region.alloc(1u8);
        drop(stay);
        all_made.wait();
        drop((region, context.enter()));
    });
    drop(lower);
    let report = profile.report();
    let peak = row(&report, &["lower"]).segment_peak().unwrap();
    assert!((8 * (56 << 10)..=8 * (64 << 10)).contains(&peak), "{peak}");
}

#[test]
fn a_workers_small_peak_shows_even_if_no_other_thread_has_allocated() {
    alone!();
    let (profile, step) = (start("on"), Barrier::new(2));
    let report = thread::scope(|threads| {
        threads.spawn(|| {
            for bytes in [MB as usize, 5000] {
                step.wait();
                drop(block(bytes));
                step.wait();
            }
            step.wait();
        });
        drop(profile.take_report());
        _ = (step.wait(), step.wait());
        let work = pass("work");
        _ = (step.wait(), step.wait());
        drop(work);
        (profile.report(), step.wait()).0
    });
    assert_eq!(row(&report, &["work"]).peak(), 5000);
}

#[test]
fn a_pass_on_another_thread_keeps_the_peak_that_it_had_before_its_first_phase() {
    alone!();
    let profile = start("on");
    on_threads(1, || {
        let _drive = pass("drive");
        drop(block(50 * MB as usize));
        let _check = phase("check");
        on_threads(2, || (0..50).for_each(|_| drop(block(MB as usize))));
    });
    let report = profile.report();
    assert!(row(&report, &["drive"]).peak() >= 50 * MB, "{report}");
}

#[test]
fn a_workers_call_keeps_its_peak_when_the_leaders_call_of_that_pass_had_followers() {
    alone!();
    let (profile, build) = (start("on"), pass("build"));
    let context = Context::current();
    on_threads(1, || {
        let (_stay, _lower) = (context.enter(), pass("lower"));
        drop(block(50 * MB as usize));
    });
    let lower = pass("lower");
    on_threads(2, || (0..50).for_each(|_| drop(block(MB as usize))));
    drop((lower, context, build));
    let report = profile.report();
    assert!(row(&report, &["build", "lower"]).peak() >= 50 * MB, "{report}");
}
