//! Planted lines, and what the samples say of them.

use std::hint::black_box;
use std::thread;

use regionscope_profiler::{Profile, pass};
use regionscope_region::Region;
use regionscope_report::{Report, Row, View};

use crate::start;

const FILE: &str = "crates/profiler/tests/process/sites.rs";

/// Each round takes exactly 64 kB, so a sample at every 64th kB would always hit one line.
fn round(region: &Region) -> [(u32, u64); 3] {
    [
        (black_box(Vec::<u8>::with_capacity(32_768)), (line!(), 32_768)).1,
        (black_box(region.child("c").alloc_slice_fill_copy(24_576, 0u8).len()), (line!(), 24_576))
            .1,
        (black_box(vec![0u8; 8192]), (line!(), 8192)).1,
    ]
}

fn lines(row: &Row) -> Vec<(u32, u64)> {
    assert!(row.sites().iter().all(|site| site.file() == Some(FILE)), "{:?}", row.sites());
    let mut callers = row.sites().iter().flat_map(|site| site.callers());
    assert!(callers.all(|caller| caller.file().is_none_or(|file| file.ends_with(".rs"))));
    row.sites().iter().map(|site| (site.line().unwrap(), site.bytes())).collect()
}

fn run(options: &str, rounds: u64) -> (Report, [(u32, u64); 3]) {
    let (running, region) = (start(options), Region::new());
    let guard = pass("loop");
    let planted = (0..rounds).map(|_| round(&region)).last().unwrap();
    drop(guard);
    (running.report(), planted.map(|(line, bytes)| (line, bytes * rounds)))
}

#[test]
fn every_request_gives_exact_lines() {
    alone!();
    let (report, planted) = run("sites=1", 10);
    assert_eq!(lines(report.pass(&["loop"]).unwrap()), planted);
}

#[test]
fn samples_do_not_lock_on_to_a_loop_and_repeat_from_run_to_run() {
    alone!();
    let (report, planted) = run("sites", 4000);
    let found = lines(report.pass(&["loop"]).unwrap());
    assert_eq!(found.len(), 3);
    for ((line, bytes), (planted_line, planted_bytes)) in found.iter().zip(planted) {
        assert_eq!(*line, planted_line);
        assert!(bytes.abs_diff(planted_bytes) < planted_bytes / 8, "{found:?} for {planted:?}");
    }
    assert_eq!(lines(run("sites", 4000).0.pass(&["loop"]).unwrap()), found);
}

#[test]
fn a_plain_profile_finds_lines_in_a_region_that_was_already_in_use() {
    alone!();
    let (profile, region) = (Profile::with_options("sites=1".parse().unwrap()), Region::new());
    region.alloc(0u64);
    let planted = profile.scope(&region, "pass", || round(&region));
    let line = profile.scope(&region, "small", || (region.alloc(0u64), line!()).1);
    assert_eq!(lines(profile.report().pass(&["pass"]).unwrap()), planted);
    assert_eq!(lines(profile.report().pass(&["small"]).unwrap()), [(line, 8)]);
}

#[test]
fn a_thread_that_opens_no_pass_is_sampled_too() {
    alone!();
    let running = start("sites=1");
    let planted = thread::spawn(|| round(&Region::new())).join().unwrap();
    let report = running.report();
    let sites = report.rows().last().unwrap().sites().iter().filter(|it| it.file() == Some(FILE));
    let found = Vec::from_iter(sites.map(|site| (site.line().unwrap(), site.bytes())));
    assert_eq!(found[..3], planted);
}

#[test]
fn a_profile_for_each_small_job_is_exact() {
    alone!();
    let (region, mut estimate) = (Region::new(), 0);
    for _ in 0..10 {
        let profile = Profile::with_options("sites=1000".parse().unwrap());
        profile.scope(&region, "job", || drop(crate::block(400)));
        estimate += profile.report().sites().iter().map(|site| site.bytes()).sum::<u64>();
    }
    assert_eq!(estimate, 4000);
}

#[test]
fn many_short_scopes_give_a_fair_estimate() {
    alone!();
    let (profile, region) = (Profile::with_options("sites=4000".parse().unwrap()), Region::new());
    (0..4000).for_each(|_| profile.scope(&region, "job", || drop(crate::block(400))));
    let estimate: u64 = profile.report().sites().iter().map(|site| site.bytes()).sum();
    assert!(estimate.abs_diff(1_600_000) < 320_000, "{estimate}");
}

#[test]
fn rows_and_sites_that_outlive_their_report_free_only_what_they_took() {
    alone!();
    let running = start("sites=1");
    drop((pass("a"), crate::block(8)));
    let guard = pass("read");
    let (all, folded) = (View::new(), View::new().filter("none"));
    for copy in [
        |report: Report, _: &View| (report.sites(), Vec::new()),
        |report: Report, view: &View| (Vec::new(), report.select(view)),
    ] {
        drop([&all, &folded].map(|view| copy(running.report(), view)));
    }
    drop((all, folded));
    drop(guard);
    assert_eq!(crate::heap(&running.report(), &["read"]).2, 0);
}

/// One line asks for 1,000 bytes from each of so many stacks.
#[inline(never)]
fn ask_at_each_depth(depth: usize) {
    drop(black_box(Vec::<u8>::with_capacity(1000)));
    if depth > 1 {
        ask_at_each_depth(black_box(depth - 1));
    }
    black_box(());
}

#[test]
fn no_wrong_line_is_a_units_largest_when_the_unit_has_many_calls_of_the_pass() {
    alone!();
    let (running, mut small_line) = (start("sites=1"), 0);
    let unit = regionscope_profiler::unit("a.js", 100);
    for _ in 0..20 {
        let _pass = pass("parse");
        small_line = (black_box(Vec::<u8>::with_capacity(5000)), line!()).1;
        ask_at_each_depth(30);
    }
    drop(unit);
    let view = View::new().sections([regionscope_report::Section::Units]);
    let text = running.report().display(&view).to_string();
    assert!(text.contains("a.js") && !text.contains(&format!("sites.rs:{small_line}")), "{text}");
}

#[test]
fn no_wrong_line_is_a_units_largest_in_a_merged_report() {
    alone!();
    let (running, mut merged) = (start("sites=1"), Report::default());
    let scopes = (pass("parse"), regionscope_profiler::unit("a.js", 100));
    let small_line = (black_box(Vec::<u8>::with_capacity(5000)), line!()).1;
    ask_at_each_depth(30);
    drop((scopes.1, scopes.0));
    let (one, view) =
        (running.report(), View::new().sections([regionscope_report::Section::Units]));
    (0..5).for_each(|_| merged.merge(&one));
    let names_it =
        |it: &Report| it.display(&view).to_string().contains(&format!("sites.rs:{small_line}"));
    assert_eq!([&one, &merged].map(names_it), [false; 2], "{}", merged.display(&view));
}
