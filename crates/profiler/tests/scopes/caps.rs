use regionscope_profiler::Profile;
use regionscope_region::Region;
use regionscope_report::{RegionKey, RowKind};

use crate::{figures, fill, profile_with, total};

#[test]
fn known_passes_keep_their_rows_once_the_cap_is_reached() {
    let (profile, region) = (profile_with("rows=2"), Region::new());
    for name in ["known", "new", "known"] {
        profile.scope(&region, "outer", || {
            profile.scope(&region, name, || profile.scope(&region, "inner", || fill(&region, 8)));
        });
    }
    let report = profile.report();
    assert_eq!(figures(&report, &["outer", "known"]), (2, 16, 0, 16, 8));
    let overflows = report.walk().filter(|(_, row)| row.kind() == RowKind::Overflow);
    let overflows: Vec<_> =
        overflows.map(|(depth, row)| (depth, row.calls(), row.allocated())).collect();
    assert_eq!(overflows, [(2, 2, 16), (1, 2, 8)]);
}

#[test]
fn endless_names_of_regions_fold_into_other() {
    let (profile, region) = (profile_with("types"), Region::new());
    profile.scope(&region, "pass", || {
        let children: Vec<_> = (0..1000).map(|name| region.child(&name.to_string())).collect();
        children.iter().for_each(|child| fill(child, 8));
    });
    let report = profile.report();
    let holders = report.peak().unwrap().holders();
    assert_eq!((holders.len(), holders[0]), (257, (&RegionKey::Other, 8 * (1000 - 256))));
    assert_eq!(report.types_by_region().len(), 257);
}

#[test]
fn after_a_million_names_a_large_pass_keeps_its_own() {
    let (profile, region) = (Profile::new(), Region::new());
    for name in 0..1_000_000 {
        profile.scope(&region, format_args!("{name}"), || region.alloc(0u64));
    }
    profile
        .scope(&region, "outer", || profile.scope(&region, "large", || fill(&region, 100 << 20)));
    for _ in 0..10_000 {
        profile.scope(&region, "many small calls", || fill(&region.child("scratch"), 10_000));
    }
    let report = profile.report();
    assert!((10_001..10_200).contains(&report.rows().len()), "{}", report.rows().len());
    assert_eq!(report.walk().map(|(_, row)| row.calls()).sum::<u64>(), 1_010_002);
    assert_eq!(total(&report), 108_000_000 + (100 << 20));
    assert_eq!(figures(&report, &["outer", "large"]).1, 100 << 20);
    assert!(report.pass(&["outer", "large"]).unwrap().held_at_peak().unwrap() >= 100 << 20);
    assert!(figures(&report, &["many small calls"]).1 > 99_800_000);
}

#[test]
fn a_pass_of_small_requests_soon_leaves_the_overflow_row() {
    let (profile, region) = (Profile::new(), Region::new());
    (0..20_000).for_each(|name| drop(profile.pass(format_args!("{name}"))));
    profile.scope(&region, "large", || (0..1 << 18).for_each(|_| fill(&region, 8)));
    let held = profile.report().pass(&["large"]).unwrap().held_at_end().unwrap();
    assert!((2 << 20) - held < 100 << 10, "{held}");
}

#[test]
fn very_deep_nesting_is_bounded_and_a_large_pass_at_the_bottom_keeps_its_name() {
    let (profile, region) = (Profile::new(), Region::new());
    let open = |depth| (profile.pass(format_args!("{depth}")), fill(&region, 8)).0;
    let guards = Vec::from_iter((0..100_000).map(open));
    profile.scope(&region, "large", || fill(&region, 100 << 20));
    guards.into_iter().rev().for_each(drop);
    profile.scope(&region, "later", || fill(&region, 8));
    let report = profile.report();
    assert!(report.walk().count() < 150 && report.walk().all(|(depth, _)| depth <= 100));
    assert_eq!(report.walk().map(|(_, row)| row.calls()).sum::<u64>(), 100_002);
    assert_eq!(figures(&report, &["0"]).1, 800_000 + (100 << 20));
    assert_eq!(figures(&report, &["later"]).1, 8);
    let (_, large) = report.walk().find(|(_, row)| row.name() == "large").unwrap();
    assert_eq!(large.allocated(), 100 << 20);
}

#[test]
fn passes_that_call_themselves_or_each_other_use_up_no_rows() {
    for (names, rows) in [(&["a"][..], 1), (&["a", "b"], 3), (&["a", "b", "c"], 4)] {
        let (profile, region) = (Profile::new(), Region::new());
        let open = |name| (profile.pass(name), fill(&region, 8)).0;
        let guards = Vec::from_iter(names.iter().cycle().take(60_000).map(open));
        guards.into_iter().rev().for_each(drop);
        let report = profile.report();
        assert_eq!((report.walk().count(), total(&report)), (rows, 480_000), "{report}");
        assert_eq!(figures(&report, &["a"]).4, 480_000);
    }
}

#[test]
fn each_taken_report_has_the_whole_cap() {
    let (profile, region) = (profile_with("rows=3"), Region::new());
    for round in 0..5 {
        (0..3).for_each(|it| profile.scope(&region, format_args!("{round}/{it}"), || ()));
        assert!(profile.take_report().rows().iter().all(|row| row.kind() == RowKind::Pass));
    }
}
