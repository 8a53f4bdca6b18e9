//! The heap's figures in plain profiles, and what a process profile sees of regions.

use std::thread;

use regionscope_profiler::{ProcessProfile, Profile, ProfileOptions, Profiles, pass, unit};
use regionscope_region::Region;
use regionscope_report::{Mark, RowKind};

use crate::{block, heap, regions, start, take_turn};

#[test]
fn a_plain_profile_shows_the_heap_beside_its_regions() {
    let _turn = take_turn();
    let (profile, region) = (Profile::new(), Region::new());
    let _between = block(70);
    let kept = profile.scope(&region, "lower", || {
        region.alloc([0u8; 800]);
        profile.scope(&region, "scratch", || drop(block(5000)));
        block(300)
    });
    profile.scope(&region, "emit", || drop(kept));
    let report = profile.report();
    assert_eq!(heap(&report, &["lower"]), (5300, 300, 300, 5000, 2));
    assert_eq!(regions(&report, &["lower"]), (800, 800, 800));
    assert_eq!(heap(&report, &["emit"]), (0, 0, -300, 0, 0));
    let outside = report.rows().last().unwrap();
    assert_eq!((outside.kind(), outside.heap().unwrap().allocated()), (RowKind::Outside, 70));
    assert_eq!(report.process_peak(), None);
}

#[test]
fn workers_that_share_a_thread_count_each_heap_byte_once() {
    let _turn = take_turn();
    let (profiles, region) = (Profiles::new(), Region::new());
    let workers = [profiles.worker(), profiles.worker()];
    for worker in workers.iter().cycle().take(10) {
        drop(block(7));
        worker.scope(&region, "pass", || drop(block(1000)));
    }
    drop(workers);
    assert_eq!(profiles.report().total().heap().unwrap().allocated(), 10_070);
}

#[test]
fn a_scope_that_changes_thread_is_marked_and_takes_nothing_from_either() {
    let _turn = take_turn();
    let (profile, region) = (Profile::new(), Region::new());
    let open = profile.enter(&region, "task");
    let finish = move || {
        let _unrelated = block(1 << 20);
        profile.exit(open, &region);
        profile.report()
    };
    let report = thread::spawn(finish).join().unwrap();
    assert_eq!(heap(&report, &["task"]), (0, 0, 0, 0, 0));
    assert_eq!(Vec::from_iter(report.pass(&["task"]).unwrap().marks()), [Mark::OtherThread]);
}

#[test]
fn a_second_profile_is_refused_until_the_first_ends() {
    let _turn = take_turn();
    let first = ProcessProfile::start(ProfileOptions::new()).unwrap();
    let old_pass = pass("old");
    let error = ProcessProfile::start(ProfileOptions::new()).unwrap_err();
    assert!(error.to_string().contains("already running"), "{error}");
    drop(first);
    let second = ProcessProfile::start(ProfileOptions::new()).unwrap();
    let new_pass = pass("new");
    drop((old_pass, block(40), new_pass));
    assert!(second.report().pass(&["old"]).is_none());
    assert_eq!(heap(&second.report(), &["new"]), (40, 40, 0, 40, 1));
}

#[test]
fn without_a_profile_no_name_is_formatted() {
    struct Never;
    impl std::fmt::Display for Never {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("formatted")
        }
    }
    let running = start("off");
    drop((unit(format_args!("{Never}"), 1), pass(format_args!("{Never}"))));
    assert!(!running.profile.is_enabled() && running.report().rows().is_empty());
}

#[test]
fn a_region_already_in_use_is_seen_from_its_reset_and_frees_only_what_was_seen() {
    let _turn = take_turn();
    let mut region = Region::new();
    region.alloc([0u8; 800]);
    for _run in 0..2 {
        let profile = ProcessProfile::start(ProfileOptions::new()).unwrap();
        let guard = pass("pass");
        region.reset();
        region.alloc([0u8; 80]);
        drop(guard);
        assert_eq!(regions(&profile.report(), &["pass"]), (80, 80, 80));
        drop(profile);
        region.alloc([0u8; 8]);
    }
}

#[test]
fn the_census_and_limits_serve_a_process_profile_too() {
    let running = start("types");
    let guard = pass("pass");
    let region = Region::new();
    region.set_allocation_limit(Some(8192));
    region.child("scratch").alloc(1u64);
    region.try_alloc([0u8; 9000]).unwrap_err();
    drop(guard);
    let report = running.report();
    let row = report.pass(&["pass"]).unwrap();
    let types = row.types();
    assert_eq!(
        (types[0].key().to_string(), types[0].released(), types.len()),
        ("u64".into(), 8, 1)
    );
    assert_eq!((Vec::from_iter(row.marks()), row.segment_bytes()), (vec![Mark::HitLimit], 4096));
}

#[test]
fn a_peak_from_before_a_profile_is_not_in_it() {
    let _turn = take_turn();
    drop(block(100 << 20));
    let (plain, region) = (Profile::new(), Region::new());
    let whole = ProcessProfile::start("on".parse().unwrap()).unwrap();
    (0..50).for_each(|_| drop(block(1 << 20)));
    plain.scope(&region, "last", || ());
    for report in [whole.report(), plain.report()] {
        let peak = report.total().heap().unwrap().peak();
        assert!((1 << 20..2 << 20).contains(&peak), "{report}");
    }
}
