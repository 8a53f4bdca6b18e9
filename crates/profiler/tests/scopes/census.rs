use regionscope_region::Region;
use regionscope_region::collections::{HashMap, Vec as RegionVec};
use regionscope_report::{RegionKey, TypeKey, TypeUsage};

use crate::{fill, profile_with};

/// Count, allocated and released.
#[track_caller]
fn tally(types: &[TypeUsage<'_>], name: &str) -> (u64, u64, u64) {
    let usage = types.iter().find(|usage| usage.key().to_string().contains(name));
    let usage = usage.unwrap_or_else(|| panic!("no {name} in {types:?}"));
    (usage.count(), usage.allocated(), usage.released())
}

#[test]
fn types_have_counts_bytes_and_their_own_most_live() {
    struct Phi(#[expect(dead_code)] [u32; 3]);
    let root = Region::new();
    fill(&root, 24);
    let profile = profile_with("types");
    profile.scope(&root, "first", || {
        let scratch = root.child("scratch");
        (0..10).for_each(|_| _ = scratch.alloc(Phi([0; 3])));
    });
    profile.scope(&root, "second", || {
        root.alloc(Phi([0; 3]));
        root.alloc_str("four");
        root.named("code").alloc_slice_copy(&[0u8; 96]);
        drop(RegionVec::<u16>::with_capacity_in(20, &root));
    });
    let report = profile.report();
    let types = report.types();
    assert_eq!(tally(&types, "Phi"), (11, 132, 120));
    assert_eq!(tally(&types, "str"), (1, 4, 0));
    assert_eq!(tally(&types, "code"), (1, 96, 0));
    assert_eq!(tally(&types, "u16"), (1, 40, 40));
    assert_eq!(tally(&types, "<padding>"), (0, 48, 40));
    assert_eq!(tally(&report.pass(&["second"]).unwrap().types(), "Phi"), (1, 12, 0));

    let phi = types.iter().find(|usage| usage.count() == 11).unwrap();
    assert_eq!((phi.most_live(), report.peak().unwrap().live()), (Some(120), 184));
}

#[test]
fn each_region_s_types_sum_to_what_it_reports() {
    let (profile, root) = (profile_with("types"), Region::new());
    let (ro, rw) = (root.child("ro"), root.child("rw"));
    let mut symbols = HashMap::named_in("symbol buckets", &rw);
    profile.scope(&root, "dump", || {
        for id in 0..5000u32 {
            symbols.insert(&*ro.alloc_fmt(format_args!("symbol{id}")), rw.alloc(id));
        }
    });
    let report = profile.report();
    let by_region = report.types_by_region();
    for (name, region) in [("ro", &ro), ("rw", &rw)] {
        let (_, types) =
            by_region.iter().find(|(key, _)| **key == RegionKey::Named(name.into())).unwrap();
        let live: u64 = types.iter().map(|usage| usage.allocated() - usage.released()).sum();
        assert_eq!(live, region.bytes_allocated() as u64);
        assert!(types.iter().all(|usage| *usage.key() != TypeKey::Other));
    }
    assert!(tally(&report.types(), "symbol buckets").1 > 5000 * 24);
}

#[test]
fn a_type_is_released_outside_though_nothing_else_happened_there() {
    let (profile, region) = (profile_with("types"), Region::new());
    profile.scope(&region, "fill", || fill(&region, 64));
    std::thread::spawn(|| drop(region)).join().unwrap();
    assert_eq!(tally(&profile.report().types(), "u8"), (1, 64, 64));
}

#[test]
fn a_census_serves_only_its_own_profile_and_ends_with_it() {
    let (plain, counting, region) = (profile_with("on"), profile_with("types"), Region::new());
    plain.scope(&region, "pass", || counting.scope(&region, "pass", || region.alloc(0u64)));
    assert_eq!(tally(&counting.report().types(), "u64"), (1, 8, 0));
    drop(counting);
    plain.scope(&region, "pass", || region.alloc(0u64));
    assert_eq!(tally(&plain.report().types(), "<other>"), (0, 16, 0));

    let again = profile_with("types");
    again.scope(&region, "pass", || region.alloc(0u64));
    assert_eq!(tally(&again.report().types(), "u64"), (1, 8, 0));
    assert_eq!(again.report().types().len(), 1);
}

#[test]
fn a_block_that_another_profile_made_is_not_taken_from_the_live_types() {
    let (plain, counting, region) = (profile_with("on"), profile_with("types"), Region::new());
    counting.scope(&region, "keep", || region.alloc(0u64));
    let bytes = plain.scope(&region, "make", || RegionVec::<u8>::with_capacity_in(64, &region));
    counting.scope(&region, "free", || drop(bytes));
    assert_eq!(tally(&counting.report().types(), "u64"), (1, 8, 0));
}

#[test]
fn a_block_that_another_profile_frees_leaves_its_type() {
    let (plain, counting, region) = (profile_with("on"), profile_with("types"), Region::new());
    counting.scope(&region, "keep", || region.alloc(0u64));
    for _ in 0..10 {
        let make = || RegionVec::<u8>::with_capacity_in(64, &region);
        let bytes = counting.scope(&region, "make", make);
        plain.scope(&region, "free", || drop(bytes));
    }
    let report = counting.report();
    let types = report.types();
    assert_eq!([tally(&types, "u8"), tally(&types, "u64")], [(10, 640, 640), (1, 8, 0)]);
    assert_eq!(types[0].most_live(), Some(64));
}
