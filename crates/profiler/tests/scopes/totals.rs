//! Totals and merges: over several families, profiles, threads and taken reports.

use std::thread;

use regionscope_profiler::Profile;
use regionscope_region::Region;
use regionscope_report::{Mark, Report};

use crate::{figures, fill, marks, outside};

fn merged(reports: impl IntoIterator<Item = Report>) -> Report {
    let mut all = Report::default();
    reports.into_iter().for_each(|report| all.merge(&report));
    all
}

#[test]
fn what_a_nested_scope_retains_in_another_family_is_in_the_total() {
    let (profile, a, mut b) = (Profile::new(), Region::new(), Region::new());
    for _ in 0..10 {
        profile.scope(&a, "outer", || profile.scope(&b, "inner", || fill(&b, 64_000)));
        assert_eq!(profile.report().total().retained(), 64_000);
        b.reset();
    }
}

#[test]
fn dropped_roots_retain_nothing_in_total() {
    let profile = Profile::new();
    for _ in 0..1000 {
        let region = Region::new();
        profile.scope(&region, "pass", || fill(&region, 64_000));
    }
    let report = profile.report();
    assert_eq!((figures(&report, &["pass"]).3, report.total().retained()), (64_000_000, 0));
}

#[test]
fn a_call_that_spans_taken_reports_is_one_closed_call_when_they_are_merged() {
    let (profile, region) = (Profile::new(), Region::new());
    let _unit = profile.unit("f", 0);
    let open = profile.pass("pass");
    profile.scope(&region, "nested", || fill(&region, 64_000));
    let (first, second) = (profile.take_report(), profile.take_report());
    fill(&region, 640);
    drop(open);
    assert_eq!(marks(&merged([first.clone(), second.clone()]), &["pass"]), [Mark::Open]);
    let all = merged([profile.take_report(), first, second]);
    let row = all.pass(&["pass"]).unwrap();
    assert_eq!((row.calls(), row.per_call().max(), row.marks().count()), (1, 64_640, 0));
    assert_eq!(row.worst_units(), [("f", 64_640)]);
}

#[test]
fn regions_that_pass_from_thread_to_thread_are_counted_once() {
    let (profile, mut regions) = (&Profile::new(), [(); 64].map(|()| Region::new()));
    for pass in ["a", "b", "c", "d"] {
        thread::scope(|threads| {
            for regions in regions.chunks_mut(16) {
                let run = move |it: &mut Region| profile.scope(it, pass, || fill(it, 64_000));
                threads.spawn(move || regions.iter_mut().for_each(run));
            }
        });
        regions.rotate_left(7);
    }
    let report = profile.report();
    assert_eq!((report.total().allocated(), report.total().retained()), (16_384_000, 16_384_000));
    assert!(outside(&report).is_none(), "{report}");
}

#[test]
fn bytes_that_another_profile_holds_leave_that_one_when_they_are_freed() {
    let (first, second, mut region) = (Profile::new(), Profile::new(), Region::new());
    first.scope(&region, "fill", || fill(&region, 8000));
    let pass = second.pass("reset");
    region.reset();
    fill(&region, 80);
    drop(pass);
    let total = second.report().total().clone();
    assert_eq!((total.allocated(), total.peak(), total.held_at_end()), (80, 80, Some(80)));
    assert_eq!(first.report().total().held_at_end(), Some(0));
}

#[test]
fn a_profile_for_each_job_on_one_region_allocates_only_its_own_bytes() {
    let code = Region::new();
    let all = merged((0..100).map(|_| {
        let profile = Profile::new();
        profile.scope(&code, "emit", || fill(&code, 4000));
        profile.report()
    }));
    assert_eq!((all.total().allocated(), all.total().peak()), (400_000, 400_000));
}

#[test]
fn a_region_that_many_scopes_fill_by_turns_knows_each_holder_exactly() {
    let (profile, region) = (Profile::new(), Region::new());
    for (name, bytes) in [("a", 8), ("b", 24), ("c", 4000)].into_iter().cycle().take(30_000) {
        profile.scope(&region, name, || fill(&region, bytes));
    }
    let held = ["a", "b", "c"].map(|name| profile.report().pass(&[name]).unwrap().held_at_end());
    assert_eq!(held, [80_000, 240_000, 40_000_000].map(Some));
    drop(region);
    let report = profile.report();
    assert_eq!(report.pass(&["b"]).unwrap().held_at_peak(), Some(240_000));
    assert_eq!(report.total().held_at_end(), Some(0));
}

#[test]
fn the_peak_is_that_of_all_roots_together() {
    let (profile, roots) = (Profile::new(), [(); 10].map(|()| Region::new()));
    roots.iter().for_each(|root| profile.scope(root, "fill", || fill(root, 1024)));
    assert_eq!(profile.report().total().peak(), 10_240);
}
