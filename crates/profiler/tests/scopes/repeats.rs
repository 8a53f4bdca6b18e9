//! From its second call on, a small pass takes a short path, which must change no figure.

use std::{panic, thread};

use fastrand::Rng;
use regionscope_profiler::Profile;
use regionscope_region::Region;
use regionscope_report::{Mark, Row};

use crate::{figures, fill, marks, profile_with};

fn compile(profile: &Profile, region: &mut Region, rng: &mut Rng, depth: u32) {
    for _ in 0..rng.u32(..4) {
        match rng.u32(..8) {
            0 if rng.u32(..20) == 0 => region.reset(),
            0..=2 => fill(region, rng.usize(..100)),
            _ if depth > 0 => {
                let _pass = profile.pass(["a", "b", "c"][rng.usize(..3)]);
                compile(profile, region, rng, depth - 1);
            }
            _ => {}
        }
    }
}

fn describe(rows: &[Row]) -> String {
    let one = |row: &Row| {
        let bytes = (row.allocated(), row.self_allocated(), row.retained(), row.peak());
        let calls = (row.calls(), row.requests(), row.per_call(), row.worst_units(), row.growth());
        format!("{} {bytes:?} {calls:?} [{}]\n", row.name(), describe(row.children()))
    };
    rows.iter().map(one).collect()
}

/// A profile that takes times never uses the short path.
#[test]
fn figures_are_those_of_the_long_path() {
    for seed in 0..8 {
        let [short, long] = ["on", "time"].map(|options| {
            let (profile, mut region) = (profile_with(options), Region::new());
            // The requests of a run's first megabytes nearly all stop, which is the long path too.
            drop((profile.pass("early"), fill(&Region::new(), 4 << 20)));
            let mut rng = Rng::with_seed(seed);
            for number in 0..500 {
                let _unit = rng.bool().then(|| profile.unit(format_args!("f{number}"), number));
                compile(&profile, &mut region, &mut rng, 3);
            }
            describe(profile.take_report().rows())
        });
        assert_eq!(short, long, "seed {seed}");
    }
}

#[test]
fn a_later_call_is_marked_as_a_first_one_would_be() {
    let profile = Profile::new();
    for name in ["panics", "moves", "open", "open"] {
        drop(profile.pass(name));
    }
    let panics = || {
        let _pass = profile.pass("panics");
        panic::resume_unwind(Box::new(()));
    };
    panic::catch_unwind(panic::AssertUnwindSafe(panics)).unwrap_err();
    let moved = profile.pass("moves");
    thread::scope(|threads| _ = threads.spawn(|| drop(moved)));
    let _open = profile.pass("open");
    let report = thread::scope(|threads| threads.spawn(|| profile.report()).join().unwrap());
    assert_eq!(marks(&report, &["panics"]), [Mark::Unwound]);
    assert_eq!(marks(&report, &["moves"]), [Mark::OtherThread]);
    assert_eq!(marks(&report, &["open"]), [Mark::Open]);
    assert_eq!(figures(&report, &["open"]).0, 2);
}
