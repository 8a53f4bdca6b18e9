//! The heap's figures in plain profiles, and what a process profile sees of regions.

use std::thread;

use regionscope_profiler::{ProcessProfile, Profile, ProfileOptions, RegionProfiler, pass, unit};
use regionscope_region::Region;
use regionscope_report::{Mark, RowKind};

use crate::{block, heap, regions, row, start};

#[test]
fn a_plain_profile_shows_the_heap_beside_its_regions() {
    alone!();
    let (profile, region) = (Profile::new(), Region::new());
    let kept = profile.scope(&region, "lower", || {
        region.alloc([0u8; 800]);
        profile.scope(&region, "scratch", || drop(block(5000)));
        block(300)
    });
    let _between = block(70);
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
fn a_scope_that_changes_thread_is_marked_and_takes_nothing_from_either() {
    alone!();
    let profile = Profile::new();
    let task = profile.pass("task");
    thread::spawn(move || drop((block(1 << 20), task))).join().unwrap();
    drop(block(1 << 20));
    let report = profile.report();
    assert!(heap(&report, &["task"]).0 < 2000, "{report}");
    assert_eq!(Vec::from_iter(report.pass(&["task"]).unwrap().marks()), [Mark::OtherThread]);
}

#[test]
fn a_second_profile_is_refused_until_the_first_ends() {
    alone!();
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
    alone!();
    struct Never;
    impl std::fmt::Display for Never {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("formatted")
        }
    }
    let running = start("off");
    drop((unit(format_args!("{Never}"), 1), pass(format_args!("{Never}"))));
    assert!(!running.is_enabled() && running.report().rows().is_empty());
}

#[test]
fn the_census_and_limits_serve_a_process_profile_too() {
    alone!();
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
    alone!();
    drop(block(100 << 20));
    let (plain, region) = (Profile::new(), Region::new());
    let whole = ProcessProfile::start("on".parse().unwrap()).unwrap();
    plain.scope(&region, "first", || ());
    (0..50).for_each(|_| drop(block(1 << 20)));
    plain.scope(&region, "last", || ());
    for report in [whole.report(), plain.report()] {
        let peak = report.total().heap().unwrap().peak();
        assert!((1 << 20..2 << 20).contains(&peak), "{report}");
    }
}

#[test]
fn profiles_that_share_a_thread_by_turns_count_each_byte_once() {
    alone!();
    let profiles = [Profile::new(), Profile::new()];
    for profile in profiles.iter().cycle().take(10) {
        drop((block(7), profile.pass("pass"), block(1000)));
    }
    let allocated = profiles.each_ref().map(|profile| profile.report().total().allocated());
    assert_eq!(allocated, [5035, 5035]);
}

#[test]
fn a_region_already_in_use_is_seen_from_its_reset_and_frees_only_what_was_seen() {
    alone!();
    let mut region = Region::new();
    region.alloc([0u8; 800]);
    let profile = start("on");
    let guard = pass("pass");
    region.reset();
    region.alloc([0u8; 80]);
    drop(guard);
    assert_eq!(regions(&profile.report(), &["pass"]), (80, 80, 80));
}

#[test]
fn the_three_kinds_of_scope_nest_in_any_order_on_a_region_filled_earlier() {
    alone!();
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let region = Region::new();
        let child = region.child("child");
        region.alloc([0u8; 800]);
        child.alloc([0u8; 80]);
        let profile = start("on");
        let names = order.map(|kind| ["named", "method", "free"][kind]);
        let mut guards = order.map(|kind| match kind {
            0 => (Some(RegionProfiler::new(&region, &profile, "named")), None),
            1 => (None, Some(profile.pass("method"))),
            _ => (None, Some(pass("free"))),
        });
        drop((region.alloc(0u64), child.alloc(0u64), block(100)));
        guards.reverse();
        drop(guards);
        let report = profile.report();
        for depth in 1..=3 {
            let row = row(&report, &names[..depth]);
            assert_eq!((row.allocated(), row.retained()), (116, 16), "{report}");
        }
        assert_eq!(
            (report.total().regions().allocated(), report.total().regions().retained()),
            (16, 896)
        );
    }
}

#[test]
fn the_peak_of_a_pass_is_that_of_the_sum() {
    alone!();
    let profile = start("on");
    let guard = pass("pass");
    drop(block(3000));
    Region::new().alloc([0u8; 4000]);
    drop((block(2500), Region::new().alloc([0u8; 2400])));
    drop(guard);
    let report = profile.report();
    let row = row(&report, &["pass"]);
    assert_eq!((row.heap().unwrap().peak(), row.regions().peak(), row.peak()), (3000, 4000, 4900));
}

#[test]
fn a_bump_that_is_named_under_heap_counts_once() {
    alone!();
    let (profile, bump) = (start("on"), bumpalo::Bump::new());
    let before = profile.report().process_live().unwrap();
    for pass in ["first", "second"] {
        profile.scope(&bump, pass, || {
            drop(block(300));
            (0..1000).for_each(|_| _ = bump.alloc([0u8; 1000]));
        });
    }
    let report = profile.report();
    for pass in ["first", "second"] {
        assert_eq!((regions(&report, &[pass]).0, heap(&report, &[pass]).0), (1_000_000, 300));
    }
    let chunks = bump.allocated_bytes_including_metadata() as u64;
    assert_eq!(report.process_live().unwrap() - before, chunks);
    assert_eq!(report.total().retained(), chunks as i64);
}

#[test]
fn a_report_on_the_way_changes_no_figure_of_a_pass_that_names_a_bump() {
    alone!();
    let [plain, reporting] = [false, true].map(|reports| {
        let (profile, bump) = (start("on"), bumpalo::Bump::new());
        profile.scope(&bump, "parse", || {
            for round in 0..1000 {
                bump.alloc([0u8; 4000]);
                if reports && round % 100 == 0 {
                    profile.report();
                }
            }
        });
        let report = profile.report();
        (row(&report, &["parse"]).peak(), regions(&report, &["parse"]), heap(&report, &["parse"]))
    });
    assert_eq!(plain, reporting);
}

#[test]
#[cfg(target_os = "linux")]
fn a_second_profile_does_not_report_the_resident_peak_of_the_first() {
    alone!();
    let peak_resident = |bytes| {
        let profile = start("on");
        drop(std::hint::black_box(vec![1u8; bytes]));
        profile.report().resident_peak()
    };
    assert!(peak_resident(200 << 20).unwrap() > 200 << 20);
    assert!(peak_resident(1 << 20).is_none_or(|peak| peak < 100 << 20) || cfg!(asan));
}

#[test]
fn a_provider_that_is_dropped_with_its_region_is_no_leak() {
    alone!();
    let running = start("on");
    let guard = pass("pass");
    for _ in 0..100 {
        Region::new_in(std::sync::Arc::new(regionscope_segment::SystemProvider::new())).alloc(1u8);
    }
    drop(guard);
    assert_eq!(running.report().pass(&["pass"]).unwrap().retained(), 0);
}

#[test]
fn a_large_vector_that_moved_under_a_limit_holds_nothing_once_it_is_freed() {
    alone!();
    let (running, region) = (start("on"), Region::new());
    region.set_allocation_limit(Some(8 << 20));
    let guard = pass("grow");
    let mut bytes = regionscope_region::collections::Vec::<u8>::with_capacity_in(4 << 20, &region);
    bytes.reserve_exact(7 << 20);
    drop((bytes, guard));
    let _kept = block(1 << 20);
    assert_eq!(running.report().pass(&["grow"]).unwrap().held_at_end(), Some(0));
}

#[test]
fn another_profiles_pass_does_not_cut_the_peak_of_what_is_in_no_pass() {
    alone!();
    let (running, plain) = (start("on"), Profile::new());
    let first = block(1 << 20);
    drop(plain.pass("pass"));
    drop((block(1 << 20), first));
    let report = running.report();
    let outside = report.rows().iter().find(|row| row.kind() == RowKind::Outside).unwrap();
    assert_eq!(outside.peak(), 2 << 20);
}
