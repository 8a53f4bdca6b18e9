use regionscope_profiler::{Meter, Profile, Reading, RegionProfiler};
use regionscope_region::Region;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_report::{Mark, RegionKey, RowKind};
use regionscope_segment::SystemProvider;

use crate::{figures, fill, marks, outside, profile_with, total};

#[test]
fn small_calls_add_up_in_bytes() {
    let (profile, region) = (Profile::new(), Region::new());
    for _ in 0..1000 {
        profile.scope(&region, "tiny", || fill(&region, 896));
    }
    let report = profile.report();
    assert_eq!(figures(&report, &["tiny"]), (1000, 896_000, 896_000, 896_000, 896));
    assert_eq!(report.pass(&["tiny"]).unwrap().segment_bytes(), region.segment_bytes() as u64);
}

#[test]
fn freed_scratch_shows_in_allocated_and_peak() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "pass", || {
        fill(&region, 16);
        fill(&region.child("first"), 1000);
        fill(&region.child("second"), 2000);
    });
    let report = profile.report();
    assert_eq!(figures(&report, &["pass"]), (1, 3016, 3016, 16, 2016));
    assert_eq!(report.pass(&["pass"]).unwrap().segment_bytes(), 3584);
}

#[test]
fn a_dropped_last_block_and_a_failed_initialiser_are_releases() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "pass", || {
        drop(RegionVec::<u64>::with_capacity_in(100, &region));
        region.alloc_try_with(|| Err::<[u8; 400], ()>(())).unwrap_err();
    });
    assert_eq!(figures(&profile.report(), &["pass"]), (1, 1200, 1200, 0, 800));
}

#[test]
fn bytes_between_passes_have_a_row_of_their_own() {
    let (profile, region) = (Profile::new(), Region::new());
    fill(&region, 8);
    let scratch = region.child("scratch");
    profile.scope(&region, "first", || fill(&scratch, 400));
    fill(&region, 80);
    drop(scratch);
    profile.scope(&region, "second", || fill(&region, 16));
    let report = profile.report();
    assert_eq!(figures(&report, &["second"]), (1, 16, 16, 16, 16));
    let outside = outside(&report).unwrap();
    assert_eq!((outside.allocated(), outside.retained()), (88, -312));
}

#[test]
fn a_run_with_nothing_between_passes_has_no_outside_row() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "only", || fill(&region, 8));
    assert!(outside(&profile.report()).is_none());
}

#[test]
fn a_recursive_pass_counts_each_byte_once() {
    fn recurse(profile: &Profile, region: &Region, depth: u32) {
        let _scope = RegionProfiler::new(region, profile, "inline");
        fill(region, 80);
        if depth > 1 {
            recurse(profile, region, depth - 1);
        }
    }
    let (profile, region) = (Profile::new(), Region::new());
    recurse(&profile, &region, 5);
    let report = profile.report();
    assert_eq!(figures(&report, &["inline"]), (5, 400, 400, 400, 400));
    assert_eq!((report.walk().count(), total(&report)), (1, 400));
}

#[test]
fn overlapping_scopes_of_two_profiles_both_get_their_peak() {
    let (one, two, region) = (Profile::new(), Profile::new(), Region::new());
    let first = one.pass("first");
    fill(&region.child("big"), 8000);
    let second = two.pass("second");
    fill(&region.child("small"), 800);
    drop(first);
    fill(&region.child("middling"), 1600);
    drop(second);
    assert_eq!(figures(&one.report(), &["first"]), (1, 8800, 8800, 0, 8000));
    assert_eq!(figures(&two.report(), &["second"]), (1, 2400, 2400, 0, 1600));
}

#[test]
fn a_pass_manager_whose_context_owns_the_region_is_measured() {
    struct Context {
        region: Region,
    }
    impl Meter for Context {
        fn reading(&self) -> Reading<'_> {
            self.region.reading()
        }
    }
    trait Pass {
        fn name(&self) -> &str;
        fn run(&mut self, context: &mut Context);
    }
    struct Build;
    impl Pass for Build {
        fn name(&self) -> &str {
            "build"
        }
        fn run(&mut self, context: &mut Context) {
            fill(&context.region, 4000);
        }
    }
    struct Restart;
    impl Pass for Restart {
        fn name(&self) -> &str {
            "restart"
        }
        fn run(&mut self, context: &mut Context) {
            fill(&context.region, 16);
            context.region.reset();
            fill(&context.region, 800);
        }
    }

    let profile = Profile::new();
    let mut context = Context { region: Region::new() };
    let passes: [Box<dyn Pass>; 2] = [Box::new(Build), Box::new(Restart)];
    profile.scope(&context, "start", || ());
    for mut pass in passes {
        let open = profile.pass(pass.name());
        let mut moved = Box::new(context);
        pass.run(&mut moved);
        drop(open);
        context = *moved;
    }
    let report = profile.report();
    assert_eq!(figures(&report, &["build"]), (1, 4000, 4000, 4000, 4000));
    assert_eq!(figures(&report, &["restart"]), (1, 816, 816, -3200, 16));
    assert_eq!(marks(&report, &["restart"]), []);
}

#[test]
fn children_that_were_long_idle_are_still_counted() {
    let (profile, region) = (Profile::new(), Region::new());
    let children: Vec<_> = (0..1000).map(|_| region.child("idle")).collect();
    children.iter().for_each(|child| fill(child, 8));
    let mut growing = RegionVec::<u64>::with_capacity_in(1, &children[7]);
    (0..100).for_each(|_| profile.scope(&region, "wait", || ()));
    profile.scope(&region, "wake", || {
        fill(&children[500], 80);
        growing.reserve_exact(11);
    });
    (0..100).for_each(|_| profile.scope(&region, "wait", || ()));
    profile.scope(&region, "free", || drop(growing));
    let report = profile.report();
    assert_eq!(figures(&report, &["wake"]), (1, 160, 160, 160, 160));
    assert_eq!(figures(&report, &["free"]), (1, 0, 0, -88, 0));
    assert_eq!(figures(&report, &["wait"]), (200, 0, 0, 0, 0));
}

#[test]
fn the_peak_names_its_pass_unit_holders_and_waste() {
    let (profile, root) = (Profile::new(), Region::new_in(SystemProvider::new()));
    let ir = root.child("ir");
    let mut segments = 0;
    for (unit, bytes) in [("small", 800), ("large", 3000), ("tiny", 8)] {
        let _unit = profile.unit(unit, 0);
        let _outer = RegionProfiler::new(&root, &profile, "opt");
        let _inner = RegionProfiler::new(&ir, &profile, "liveness");
        let (one, two) = (ir.child("bits"), root.child("bits"));
        let outgrown = RegionVec::<u8>::with_capacity_in(40, &one);
        fill(&ir, 16);
        fill(&one, bytes);
        drop(outgrown);
        fill(&one, bytes);
        fill(&two, 8);
        segments = segments.max(ir.segment_bytes() + one.segment_bytes() + two.segment_bytes());
    }
    let report = profile.report();
    let peak = report.peak().unwrap();
    assert_eq!((peak.live(), peak.unit()), (6080, Some("large")));
    assert_eq!(
        peak.path().collect::<Vec<_>>(),
        [(RowKind::Pass, "opt"), (RowKind::Pass, "liveness")]
    );
    let named = |name: &str| RegionKey::Named(name.into());
    assert_eq!(peak.holders(), [(&named("bits"), 6048), (&named("ir"), 32)]);
    let waste = peak.waste().unwrap();
    assert_eq!(waste.segment_bytes(), segments as u64);
    assert_eq!((waste.allocated(), waste.left_behind()), (6080, 40));
    assert_eq!(waste.tails(), 4096 - waste.headers() / 4 - 3040);
}

#[test]
fn the_waste_at_the_peak_has_what_small_scopes_left_behind_in_the_last_segment() {
    let (profile, region) = (Profile::new(), Region::new());
    for _ in 0..1500 {
        let _pass = profile.pass("tiny");
        let outgrown = RegionVec::<u8>::with_capacity_in(40, &region);
        fill(&region, 8);
        drop(outgrown);
    }
    let left_behind = profile.report().peak().unwrap().waste().unwrap().left_behind();
    assert!(left_behind.abs_diff(1500 * 40) <= 40, "{left_behind}");
}

#[test]
fn a_vector_that_moves_to_the_next_segment_leaves_only_the_old_ones_as_tails() {
    let (profile, region) = (Profile::new(), Region::new());
    let mut items = RegionVec::new_in(&region);
    profile.scope(&region, "push", || (0..200u64).for_each(|item| items.push(item)));
    let (waste, space) =
        (profile.report().peak().unwrap().waste().unwrap(), region.__family_space());
    assert_eq!((waste.free(), waste.headers()), (space.free as u64, space.headers as u64));
}

#[test]
fn an_empty_request_leaves_no_waste_behind_when_its_region_changes_profile() {
    let (first, region) = (profile_with("time"), Region::new());
    first.scope(&region, "strand", || {
        let outgrown = RegionVec::<u8>::with_capacity_in(40, &region);
        fill(&region, 8);
        drop(outgrown);
    });
    first.take_report();
    let _pass = first.pass("empty");
    region.alloc(());
    let second = Profile::new();
    second.scope(&region, "fill", || fill(&region, 100_000));
    assert_eq!(second.report().peak().unwrap().waste().unwrap().left_behind(), 40);
}

#[test]
fn a_small_vector_that_moves_to_the_next_segment_leaves_the_rest_of_that_free() {
    let (profile, region) = (Profile::new(), Region::new());
    fill(&region, 8);
    fill(&region, region.__family_space().free - 8);
    let mut items = RegionVec::<u8>::with_capacity_in(8, &region);
    items.reserve_exact(16);
    for _ in 0..20 {
        let _pass = profile.pass("fill");
        fill(&region, 8);
    }
    let (waste, space) =
        (profile.report().peak().unwrap().waste().unwrap(), region.__family_space());
    assert_eq!((waste.free(), waste.headers()), (space.free as u64, space.headers as u64));
}

#[test]
fn the_segment_that_an_older_vector_moves_to_is_charged_to_the_pass() {
    let region = Region::new();
    let mut items = RegionVec::new_in(&region);
    items.push(0u64);
    let (before, profile) = (region.segment_bytes(), Profile::new());
    let pass = profile.pass("reserve");
    items.reserve_exact(100);
    drop(pass);
    let taken = profile.report().pass(&["reserve"]).unwrap().segment_bytes();
    assert_eq!(taken, (region.segment_bytes() - before) as u64);
}

#[test]
fn the_pass_that_hits_a_limit_is_marked() {
    let (profile, region) = (Profile::new(), Region::new());
    region.set_allocation_limit(Some(8192));
    profile.scope(&region, "compile", || {
        profile.scope(&region, "fits", || fill(&region, 8));
        profile.scope(&region, "asks", || region.try_alloc([0u8; 9000]).is_err());
        let overrun = || profile.scope(&region, "overruns", || fill(&region.child("big"), 9000));
        region.catch_limit(overrun).unwrap_err();
    });
    let report = profile.report();
    assert_eq!(marks(&report, &["compile", "fits"]), []);
    assert_eq!(marks(&report, &["compile", "asks"]), [Mark::HitLimit]);
    assert_eq!(marks(&report, &["compile", "overruns"]), [Mark::HitLimit, Mark::Unwound]);
}

#[test]
fn taken_reports_merge_into_the_whole() {
    let (profile, region) = (Profile::new(), Region::new());
    let outer = RegionProfiler::new(&region, &profile, "jit");
    profile.scope(&region, "compile", || fill(&region, 800));
    let inner = RegionProfiler::new(&region, &profile, "compile");
    profile.scope(&region, "parse", || fill(&region, 8));
    let mut first = profile.take_report();
    fill(&region, 80);
    drop(inner);
    drop(outer);
    let second = profile.take_report();
    assert_eq!(figures(&first, &["jit"]), (0, 808, 0, 808, 808));
    assert_eq!(figures(&second, &["jit"]), (1, 80, 0, 80, 888));
    first.merge(&second);
    assert_eq!(figures(&first, &["jit", "compile"]), (2, 888, 880, 888, 800));
    assert!(profile.report().rows().is_empty());
}

#[test]
fn each_taken_report_describes_its_own_peak() {
    let (profile, region) = (Profile::new(), Region::new());
    fill(&region, 8);
    for bytes in [8000, 800, 80] {
        (0..2)
            .for_each(|_| profile.scope(&region, "pass", || fill(&region.child("scratch"), bytes)));
        let report = profile.take_report();
        let scratch = RegionKey::Named("scratch".into());
        assert_eq!(
            report.peak().unwrap().holders(),
            [(&scratch, bytes as u64), (&RegionKey::Root, 8)]
        );
    }
    profile.scope(&region, "idle", || ());
    assert_eq!(profile.report().peak(), None);
}

#[test]
fn a_region_behind_a_pointer_is_measured_exactly() {
    let (profile, shared) = (Profile::new(), std::rc::Rc::new(Region::new()));
    let boxed = Box::new(Region::new());
    profile.scope(&shared, "shared", || fill(&shared.child("scratch"), 800));
    profile.scope(&boxed, "boxed", || fill(&boxed, 80));
    let report = profile.report();
    assert_eq!(figures(&report, &["shared"]), (1, 800, 800, 0, 800));
    assert_eq!(figures(&report, &["boxed"]), (1, 80, 80, 80, 80));
}

#[test]
fn a_scope_counts_every_region_that_its_thread_uses() {
    let (profile, ast, ir) = (Profile::new(), Region::new(), Region::new());
    profile.scope(&ast, "front", || {
        fill(&ir, 16);
        profile.scope(&ir, "lower", || {
            fill(&ir, 800);
            fill(&ast, 80);
        });
    });
    let report = profile.report();
    assert_eq!(figures(&report, &["front"]), (1, 896, 16, 896, 896));
    assert_eq!(figures(&report, &["front", "lower"]), (1, 880, 880, 880, 880));
}

#[test]
fn a_small_region_that_is_reset_in_a_loop_never_holds_more_than_one_segment() {
    let (profile, mut region) = (Profile::new(), Region::new());
    let pass = profile.pass("loop");
    fill(&region, 2400);
    let held = region.segment_bytes() as u64;
    for _ in 0..1000 {
        region.reset();
        fill(&region, 2400);
    }
    drop(pass);
    assert_eq!(profile.report().pass(&["loop"]).unwrap().segment_peak(), Some(held));
}

#[test]
fn a_first_pass_sees_all_of_a_region_that_is_younger_than_its_profile() {
    let (profile, region) = (Profile::new(), Region::new());
    fill(&region, 8);
    drop((profile.pass("first"), (0..5).for_each(|_| fill(&region, 1000))));
    let report = profile.report();
    assert_eq!((figures(&report, &["first"]).1, total(&report)), (5000, 5008));
}
