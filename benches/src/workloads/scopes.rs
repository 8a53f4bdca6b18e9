//! Profiler scopes. A step is one scope. Four passes take turns inside an outer scope, which also
//! lets puffin hand over its events once a frame. The profile is hidden from the optimiser at each
//! scope, or the test of whether it is on would leave the loop.

use std::hint::black_box;

use regionscope::{Profile, Region, RegionProfiler};

use crate::sample::{Clock, Sample};

const ROUNDS: usize = 250;
const STEPS: usize = 4 * ROUNDS;

macro_rules! passes {
    ($scope:ident) => {
        for _ in 0..ROUNDS {
            $scope!("inlining");
            $scope!("constant folding");
            $scope!("liveness");
            $scope!("dce");
        }
    };
}

#[inline(never)]
fn puffin_scopes() {
    puffin::profile_scope!("compile");
    macro_rules! scope {
        ($name:literal) => {{
            puffin::profile_scope!($name);
            black_box(());
        }};
    }
    passes!(scope);
}

pub fn puffin(clock: Clock) -> Sample {
    puffin::set_scopes_on(true);
    clock.warm(STEPS, &mut || {
        puffin_scopes();
        puffin::GlobalProfiler::lock().new_frame();
    })
}

#[inline(never)]
fn literal_scopes(region: &Region, profile: &Profile, pass: impl Fn()) {
    let _compile = RegionProfiler::new(region, profile, "compile");
    macro_rules! scope {
        ($name:literal) => {{
            let _pass = RegionProfiler::new(region, black_box(profile), $name);
            pass();
        }};
    }
    passes!(scope);
}

#[inline(never)]
fn formatted_scopes(region: &Region, profile: &Profile, level: &str) {
    let _compile = RegionProfiler::new(region, profile, "compile");
    macro_rules! scope {
        ($name:literal) => {{
            let name = black_box($name);
            let _pass =
                RegionProfiler::new(region, black_box(profile), format_args!("opt/{level}/{name}"));
            black_box(());
        }};
    }
    passes!(scope);
}

/// Empty scopes on a region with `CHILDREN` children that hold memory and do nothing.
pub fn literal<const ENABLED: bool, const CHILDREN: usize>(clock: Clock) -> Sample {
    let profile = if ENABLED { Profile::new() } else { Profile::disabled() };
    let region = Region::new();
    let children: Vec<_> = (0..CHILDREN).map(|_| region.child("idle")).collect();
    for child in &children {
        child.alloc(0u64);
    }
    clock.warm(STEPS, &mut || literal_scopes(&region, &profile, || black_box(())))
}

pub fn formatted(clock: Clock) -> Sample {
    let (region, profile) = (Region::new(), Profile::new());
    clock.warm(STEPS, &mut || formatted_scopes(&region, &profile, black_box("warm")))
}

/// Scopes that each have an allocation to record.
pub fn allocating(clock: Clock) -> Sample {
    let (mut region, profile) = (Region::new(), Profile::new());
    clock.warm(STEPS, &mut || {
        literal_scopes(&region, &profile, || _ = black_box(region.alloc(0u64)));
        region.reset();
    })
}
