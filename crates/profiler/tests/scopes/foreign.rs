use bumpalo::Bump;
use regionscope_profiler::{Profile, RegionProfiler};
use regionscope_report::Mark;

use crate::{figures, marks, outside, total};

fn fill<const N: usize>(bump: &Bump<N>, bytes: usize) {
    bump.alloc_slice_fill_copy(bytes, 0u8);
}

#[test]
fn a_bump_is_measured_by_use_across_its_chunks() {
    let (profile, bump) = (Profile::new(), Bump::new());
    profile.scope(&bump, "outer", || {
        fill(&bump, 100);
        profile.scope(&&bump, "inner", || (0..100).for_each(|_| fill(&bump, 1000)));
    });
    let report = profile.report();
    assert_eq!(figures(&report, &["outer"]), (1, 100_100, 100, 100_100, 100_100));
    assert_eq!(
        report.pass(&["outer"]).unwrap().segment_bytes(),
        bump.allocated_bytes_including_metadata() as u64
    );
    assert_eq!(marks(&report, &["outer"]), [Mark::LowerBound]);
    assert_eq!(report.peak().unwrap().live(), 100_100);
}

#[test]
fn a_bump_of_any_alignment_will_do() {
    let (profile, bump) = (Profile::new(), Bump::<8>::with_min_align());
    profile.scope(&bump, "pass", || fill(&bump, 3));
    assert_eq!(figures(&profile.report(), &["pass"]).1, 8);
}

#[test]
fn a_bump_that_rewinds_wraps_nothing_round() {
    let (profile, mut bump) = (Profile::new(), Bump::new());
    let last = bumpalo::collections::Vec::<u8>::with_capacity_in(300, &bump);
    profile.scope(&bump, "drop", || drop(last));
    profile.scope(&bump, "fill", || (0..100).for_each(|_| fill(&bump, 1000)));
    bump.reset();
    profile.scope(&bump, "again", || fill(&bump, 10));
    let report = profile.report();
    assert_eq!(figures(&report, &["drop"]), (1, 0, 0, -300, 0));
    assert_eq!(figures(&report, &["again"]), (1, 10, 10, 10, 10));
    assert_eq!((report.total().retained(), report.total().peak()), (10, 100_000));
}

#[test]
fn a_bump_s_bytes_between_passes_are_outside() {
    let (profile, bump) = (Profile::new(), Bump::new());
    fill(&bump, 1);
    profile.scope(&bump, "pass", || fill(&bump, 10));
    fill(&bump, 100);
    profile.scope(&bump, "pass", || fill(&bump, 10));
    let report = profile.report();
    assert_eq!((figures(&report, &["pass"]).1, outside(&report).unwrap().allocated()), (20, 101));
}

#[test]
fn two_bumps_are_told_apart() {
    let (profile, ast, ir) = (Profile::new(), Bump::new(), Bump::new());
    profile.scope(&ast, "front", || {
        fill(&ast, 100);
        profile.scope(&ir, "lower", || fill(&ir, 70));
    });
    assert_eq!(figures(&profile.report(), &["front"]), (1, 170, 100, 170, 170));
    assert_eq!(marks(&profile.report(), &["front"]), [Mark::LowerBound]);
}

#[test]
fn absurd_levels_do_not_panic() {
    let (profile, used) = (Profile::new(), std::cell::Cell::new(0));
    for _ in 0..3 {
        used.set(0);
        profile.scope(&|| used.get(), "pass", || used.set(usize::MAX));
    }
    assert!(total(&profile.report()) >= u64::from(u32::MAX));
}

#[test]
fn one_arena_under_several_guises_is_never_counted_twice() {
    let used = std::cell::Cell::new(0);
    let (profile, one, other) = (Profile::new(), || used.get(), || (used.get(), 4096));
    let outer = RegionProfiler::new(&one, &profile, "outer");
    used.set(10);
    profile.scope(&other, "middle", || profile.scope(&one, "inner", || used.set(110)));
    drop(outer);
    let report = profile.report();
    assert_eq!(figures(&report, &["outer"]), (1, 110, 10, 110, 110));
    assert_eq!(report.pass(&["outer"]).unwrap().held_at_peak(), None);
}
