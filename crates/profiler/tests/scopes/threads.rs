use std::thread;

use regionscope_profiler::{OpenScope, Profile, ProfileOptions, Profiles};
use regionscope_region::Region;

use crate::{figures, fill, marks};

const _: () = {
    const fn is_send<T: Send>() {}
    const fn is_sync<T: Sync>() {}
    is_send::<(Profile, OpenScope, Profiles)>();
    is_sync::<(Profiles, ProfileOptions)>();
};

fn compile(profile: &Profile, function: usize) {
    let region = Region::new();
    profile.set_unit(format_args!("f{function}"));
    profile.scope(&region, "build", || fill(&region, 40 * function));
    profile.scope(&region, "opt", || fill(&region.child("scratch"), 8 * (function % 17)));
}

#[test]
fn workers_report_what_one_thread_would() {
    let options = ProfileOptions::new().with_census(true);
    let (alone, profiles) =
        (Profile::with_options(options.clone()), Profiles::with_options(options));
    (0..400).for_each(|function| compile(&alone, function));
    thread::scope(|threads| {
        for first in 0..4 {
            let profiles = &profiles;
            threads.spawn(move || {
                (first..400).step_by(4).for_each(|function| compile(&profiles.worker(), function))
            });
        }
    });
    let (alone, merged) = (alone.report(), profiles.take_report());
    for pass in ["build", "opt"] {
        assert_eq!(figures(&merged, &[pass]), figures(&alone, &[pass]));
        let (merged, alone) = (merged.pass(&[pass]).unwrap(), alone.pass(&[pass]).unwrap());
        assert_eq!(
            (merged.segment_bytes(), merged.per_call()),
            (alone.segment_bytes(), alone.per_call())
        );
        assert_eq!(merged.worst_units()[..5], alone.worst_units());
    }
    assert_eq!((merged.peak(), merged.types()), (alone.peak(), alone.types()));
    assert!(profiles.report().rows().is_empty());
}

#[test]
fn interleaved_tasks_do_not_charge_each_other_even_when_they_change_thread() {
    let mut tasks = [8, 800].map(|bytes| {
        let (profile, region) = (Profile::new(), Region::new());
        (profile.enter(&region, "task"), profile, region, bytes)
    });
    for _ in 0..3 {
        let poll = move || {
            tasks.iter().for_each(|(_, _, region, bytes)| fill(region, *bytes));
            tasks
        };
        tasks = thread::spawn(poll).join().unwrap();
    }
    for (open, profile, region, bytes) in tasks {
        profile.exit(open, &region);
        assert_eq!(figures(&profile.report(), &["task"]).1, 3 * bytes as u64);
        assert_eq!(marks(&profile.report(), &["task"]), []);
    }
}
