use std::sync::mpsc;
use std::thread;

use regionscope_profiler::{Context, PassGuard, Profile, ProfileOptions, UnitGuard};
use regionscope_region::Region;

use crate::{figures, fill, total};

const _: () = {
    const fn is_send<T: Send>() {}
    const fn is_sync<T: Sync>() {}
    is_send::<(Profile, Context, PassGuard, UnitGuard)>();
    is_sync::<(Profile, Context, ProfileOptions)>();
};

fn compile(profile: &Profile, function: usize) {
    let region = Region::new();
    let _unit = profile.unit(format_args!("f{function}"), 0);
    profile.scope(&region, "build", || fill(&region, 40 * function));
    profile.scope(&region, "opt", || fill(&region.child("scratch"), 8 * (function % 17)));
}

#[test]
fn workers_report_what_one_thread_would() {
    let options = ProfileOptions::new().with_census(true);
    let (alone, shared) = (Profile::with_options(options.clone()), Profile::with_options(options));
    (0..400).for_each(|function| compile(&alone, function));
    thread::scope(|threads| {
        for first in 0..4 {
            let shared = &shared;
            threads.spawn(move || {
                (first..400).step_by(4).for_each(|function| compile(shared, function))
            });
        }
    });
    let (alone, merged) = (alone.report(), shared.take_report());
    for pass in ["build", "opt"] {
        assert_eq!(figures(&merged, &[pass]), figures(&alone, &[pass]));
        let (merged, alone) = (merged.pass(&[pass]).unwrap(), alone.pass(&[pass]).unwrap());
        assert_eq!(
            (merged.segment_bytes(), merged.per_call()),
            (alone.segment_bytes(), alone.per_call())
        );
        assert_eq!(merged.worst_units(), alone.worst_units());
    }
    assert_eq!(merged.types(), alone.types());
    assert!(shared.report().rows().is_empty());
}

#[test]
fn profiles_on_different_threads_never_see_each_others_bytes() {
    let step = std::sync::Barrier::new(3);
    let run = |bytes| {
        let (profile, region) = (Profile::new(), Region::new());
        for _ in 0..100 {
            profile.scope(&region, "pass", || (fill(&region, bytes), step.wait()));
        }
        assert_eq!(total(&profile.report()), 100 * bytes as u64);
    };
    thread::scope(|threads| {
        threads.spawn(|| run(8));
        threads.spawn(|| run(8000));
        (0..100).for_each(|_| _ = (fill(&Region::new(), 80), step.wait()));
    });
}

#[test]
fn a_region_that_grew_on_an_unprofiled_thread_is_held_but_not_allocated_when_it_returns() {
    let (profile, mut region) = (Profile::new(), Region::new());
    profile.scope(&region, "before", || fill(&region, 80));
    let lent = &mut region;
    thread::scope(|threads| _ = threads.spawn(move || (0..100).for_each(|_| fill(lent, 800))));
    profile.scope(&region, "after", || fill(&region, 8));
    let report = profile.report();
    assert_eq!(figures(&report, &["after"]), (1, 8, 8, 8, 8));
    assert_eq!((total(&report), report.total().peak()), (88, 80_088));
}

#[test]
fn a_region_can_go_to_an_unprofiled_thread_and_back_any_number_of_times() {
    let (profile, mut region) = (Profile::new(), Region::new());
    let ((lend, lent), (give_back, returned)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || lent.iter().for_each(|it| _ = give_back.send((fill(&it, 8), it).1)));
    for _ in 0..10_000 {
        lend.send(region).unwrap();
        region = returned.recv().unwrap();
        profile.scope(&region, "pass", || ());
    }
    assert_eq!(profile.report().total().held_at_end(), Some(80_000));
    drop(region);
    assert_eq!(profile.report().total().held_at_end(), Some(0));
}

#[test]
fn a_region_that_an_unprofiled_thread_started_after_the_profile_is_counted_within_32_kb() {
    let profile = Profile::new();
    let load = || {
        let region = Region::new();
        (0..2200).for_each(|_| fill(&region, 1000));
        region
    };
    let region = thread::spawn(load).join().unwrap();
    let pass = profile.pass("lower");
    (0..1000).for_each(|_| fill(&region, 1000));
    drop(pass);
    assert!(1_000_000 - figures(&profile.report(), &["lower"]).1 <= 32 << 10);
}
