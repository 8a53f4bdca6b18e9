use regionscope_profiler::Profile;
use regionscope_region::Region;
use regionscope_report::{RegionKey, RowKind};

use crate::{figures, fill, profile_with, total};

#[test]
fn a_million_names_overflow_into_one_row() {
    let (profile, region) = (Profile::new(), Region::new());
    for name in 0..1_000_000 {
        profile.scope(&region, format_args!("{name}"), || region.alloc(0u64));
    }
    let report = profile.report();
    let overflow = report.rows().last().unwrap();
    assert_eq!((report.rows().len(), overflow.kind()), (10_001, RowKind::Overflow));
    assert_eq!((overflow.calls(), overflow.allocated()), (990_000, 7_920_000));
    assert_eq!(total(&report), 8_000_000);
}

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
fn very_deep_nesting_is_bounded_and_adds_up() {
    let (profile, regions) = (Profile::new(), [Region::new(), Region::new(), Region::new()]);
    let mut opens = Vec::new();
    for depth in 0..100_000 {
        // The third family is first seen past the cap.
        let region = &regions[depth % if depth < 200 { 2 } else { 3 }];
        opens.push((profile.enter(region, "deeper"), region));
        fill(region, 8);
    }
    opens.into_iter().rev().for_each(|(open, region)| profile.exit(open, region));
    profile.scope(&regions[2], "later", || fill(&regions[2], 8));
    let report = profile.report();
    assert_eq!(report.walk().count(), 102);
    assert_eq!(report.walk().map(|(_, row)| row.calls()).sum::<u64>(), 100_001);
    assert_eq!((figures(&report, &["deeper"]).1, figures(&report, &["later"]).1), (800_000, 8));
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
