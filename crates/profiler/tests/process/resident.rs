//! Resident memory by pass, whoever's it is.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use regionscope_profiler::{pass, phase};
use regionscope_report::{Figure, Gate, Report, Section, Threshold, View};

use crate::{block, row, start};

const MB: usize = 1 << 20;

/// Memory that a C library has filled.
struct Foreign(*mut libc::c_void);

impl Foreign {
    fn new(bytes: usize) -> Self {
        // SAFETY: the block has that many bytes.
        Self(black_box(unsafe { libc::memset(black_box(libc::malloc(bytes)), 1, bytes) }))
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: the block came from `malloc`.
        unsafe { libc::free(self.0) }
    }
}

fn in_pass<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let _pass = pass(name);
    work()
}

/// A pass's rise is within the notable 4 MB of `megabytes`.
#[track_caller]
fn assert_rise(report: &Report, path: &[&str], megabytes: usize) {
    let rise = row(report, path).resident_rise().unwrap() as usize;
    assert!(rise.abs_diff(megabytes * MB) <= 4 * MB, "{path:?} raised {rise} in\n{report}");
}

/// The summary's first pass, and the whole of it on one line.
fn summary(report: &Report) -> (String, String) {
    let text = report.display(&View::new().sections([Section::Summary])).to_string();
    let first = text.lines().find_map(|line| line.split_once("%  pass ")).unwrap_or_default().1;
    (first.into(), Vec::from_iter(text.split_whitespace()).join(" "))
}

#[test]
fn a_pass_of_another_thread_has_no_rise_and_not_one_of_zero() {
    alone!();
    let (profile, build) = (start("on"), pass("build"));
    let kept = std::thread::spawn(|| in_pass("parse", || black_box(vec![1u8; 32 * MB]))).join();
    drop((kept, build));
    let report = profile.report();
    assert_rise(&report, &["build"], 32);
    assert_eq!(row(&report, &["build", "parse"]).resident_rise(), None);
}

#[test]
fn a_report_whose_passes_all_ran_on_other_threads_has_the_resident_peak() {
    alone!();
    let (profile, turn) = (start("on"), std::sync::Barrier::new(2));
    let report = std::thread::scope(|scope| {
        scope.spawn(|| {
            _ = (turn.wait(), turn.wait());
            in_pass("parse", || drop(block(1000)));
            _ = (turn.wait(), turn.wait());
        });
        turn.wait();
        drop(profile.take_report());
        _ = (turn.wait(), turn.wait());
        (profile.report(), turn.wait()).0
    });
    assert_eq!(row(&report, &["parse"]).resident_rise(), None);
    assert!(summary(&report).1.contains("of resident memory"), "{report}");
}

#[test]
fn a_spike_that_c_frees_again_is_its_passes_and_leads_the_summary() {
    alone!();
    let profile = start("on");
    let _tree = in_pass("parse", || black_box(vec![1u8; 8 * MB]));
    in_pass("back end", || in_pass("select", || drop(Foreign::new(64 * MB))));
    in_pass("emit", || drop(Foreign::new(40 * MB)));
    let report = profile.report();
    assert_rise(&report, &["parse"], 8);
    assert_rise(&report, &["back end"], 64);
    assert_rise(&report, &["back end", "select"], 64);
    assert_rise(&report, &["emit"], 0);
    let (first, text) = summary(&report);
    assert!(first.ends_with("select") && text.starts_with("Resident memory peaked at"), "{text}");
    assert!(text.contains("likely cause is a C or C++ library"), "{text}");
    assert!(report.to_string().contains("requests      rise"), "{report}");
}

#[test]
fn a_deep_recursion_is_not_taken_for_a_c_library() {
    fn descend(depth: usize) {
        let mut frame = [1u8; 16 << 10];
        (depth > 0).then(|| descend(depth - 1));
        black_box(&mut frame);
    }
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    extern "C" fn on_main_thread(_: libc::c_int) {
        descend(2048);
        IS_DONE.store(true, SeqCst);
    }
    alone!();
    let profile = start("on");
    in_pass("parse", || {
        // SAFETY: the limit is all integers, and the handler uses only its stack and an atomic.
        unsafe {
            let mut limit = std::mem::zeroed();
            libc::getrlimit(libc::RLIMIT_STACK, &mut limit);
            limit.rlim_cur = 100 << 20;
            assert_eq!(libc::setrlimit(libc::RLIMIT_STACK, &limit), 0);
            // A test never runs on the main thread, but a handler can.
            libc::signal(libc::SIGUSR1, on_main_thread as *const () as libc::sighandler_t);
            libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::getpid(), libc::SIGUSR1);
        }
        while !IS_DONE.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    let (first, text) = summary(&profile.report());
    assert!(first == "parse" && text.contains("likely cause is a deep recursion"), "{text}");
    assert!(text.contains("the main thread's stack 3") && !text.contains("count_malloc"), "{text}");
}

#[test]
fn a_realloc_that_holds_both_copies_is_put_down_to_the_allocator() {
    alone!();
    let profile = start("on");
    // This program's allocator always copies.
    let _buffer = in_pass("grow", || {
        let mut buffer = black_box(vec![1u8; 40 * MB]);
        buffer.reserve_exact(MB);
        black_box(buffer)
    });
    let _more = in_pass("after", || black_box(vec![1u8; MB]));
    let report = profile.report();
    assert_rise(&report, &["grow"], 80);
    assert_rise(&report, &["after"], 0);
    let (first, text) = summary(&report);
    assert!(first == "grow" && text.contains("both copies"), "{text}");
}

#[test]
#[cfg(all(target_env = "gnu", target_pointer_width = "64"))]
fn tiny_blocks_are_named_as_the_cause_of_their_overhead() {
    alone!();
    let profile = start("on");
    in_pass("box", || (0..1 << 20).for_each(|it: u32| _ = black_box(Box::leak(Box::new(it)))));
    let report = profile.report();
    assert_rise(&report, &["box"], 32);
    let (first, text) = summary(&report);
    assert!(first == "box" && text.contains("small blocks, each"), "{text}");
}

#[test]
fn an_untouched_reservation_is_not_the_first_to_be_blamed() {
    alone!();
    let profile = start("on");
    let _reserved = in_pass("reserve", || block(400 * MB));
    let _used = in_pass("use", || black_box(vec![1u8; 16 * MB]));
    let report = profile.report();
    assert_rise(&report, &["reserve"], 0);
    let (first, text) = summary(&report);
    assert!(first == "use" && text.contains("never touched"), "{text}");
}

#[test]
fn one_large_call_among_a_million_tiny_ones_is_no_other_passes() {
    alone!();
    let profile = start("on");
    let outer = pass("functions");
    for turn in 0..500_000 {
        in_pass("innocent", || ());
        in_pass("guilty", || drop((turn == 300_000).then(|| Foreign::new(64 * MB))));
    }
    drop(outer);
    in_pass("later", || ());
    let report = profile.report();
    assert_rise(&report, &["functions"], 64);
    assert_rise(&report, &["functions", "innocent"], 0);
    assert_rise(&report, &["later"], 0);
}

#[test]
fn a_long_call_among_short_ones_is_caught_by_the_clock() {
    alone!();
    let profile = start("limit=100GB");
    (0..100_000).for_each(|_| in_pass("guilty", || ()));
    let _held = in_pass("guilty", || {
        let step = |_| (Foreign::new(2 * MB), std::thread::sleep(Duration::from_millis(50)));
        Vec::from_iter((0..32).map(step))
    });
    assert!(row(&profile.report(), &["guilty"]).resident_rise() > Some(32 << 20));
}

#[test]
fn a_phase_on_another_thread_has_its_rise_whatever_the_starter_does() {
    alone!();
    let profile = start("on");
    let (filled, seen) = (std::sync::Barrier::new(2), std::sync::Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (_phase, _held) = (phase("compile"), Foreign::new(32 * MB));
            filled.wait();
            seen.wait();
        });
        filled.wait();
        in_pass("show progress", || ());
        seen.wait();
    });
    let report = profile.report();
    assert_rise(&report, &["compile"], 32);
    assert_rise(&report, &["show progress"], 0);
}

/// Each level takes a reading, so this would take many minutes if a reading looked at every open frame.
#[test]
fn a_rise_at_the_bottom_of_a_deep_recursion_is_its_own() {
    alone!();
    let profile = start("on");
    let mut levels = Vec::from_iter((0..200_000).map(|_| pass("expression")));
    let peak = || regionscope_segment::process::resident().unwrap().peak as usize / MB;
    let before = peak();
    in_pass("fold", || drop(Foreign::new(64 * MB)));
    let rise = peak() - before;
    while levels.pop().is_some() {}
    assert!(rise > 8, "{rise}");
    assert_rise(&profile.report(), &["expression", "fold"], rise);
}

#[test]
fn the_gate_fails_the_pass_whose_c_library_took_more() {
    alone!();
    let profile = start("on");
    let compile = |megabytes| {
        in_pass("parse", || drop(block(MB)));
        in_pass("back end", || drop(Foreign::new(megabytes * MB)));
        profile.take_report()
    };
    let (old, new) = (compile(40), compile(140));
    let gate = Gate::new().fail_above(Threshold::Percent(5.0));
    let breaches = old.diff(&new).check(&gate).unwrap();
    assert_eq!(breaches[0].figures, [Figure::Resident]);
    assert!(breaches[0].to_string().starts_with("back end: resident grew"), "{}", breaches[0]);
    assert!(old.diff(&new).to_string().contains("Resident memory peaked at"));
    assert!(!new.diff(&old).exceeds(Threshold::Percent(5.0)));
}
