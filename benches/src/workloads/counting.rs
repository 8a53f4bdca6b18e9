//! What the profiler pays for a request, for a stack, and for many threads and passes.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use regionscope::{Profile, Region, RegionProfiler};
use regionscope_stacks::{MAX_DEPTH, capture};

use super::nodes::fill_nodes;
use crate::sample::{Clock, Sample};

/// `hot-loop` inside a scope, with the samples, segments and reset that go with it. A step is one
/// request.
pub fn requests<const IS_COUNTED: bool>(clock: Clock) -> Sample {
    const NODES: usize = 20_000;
    let profile = if IS_COUNTED { Profile::new() } else { Profile::disabled() };
    let mut region = Region::new();
    clock.warm(NODES, &mut || {
        let pass = RegionProfiler::new(&region, &profile, "fill");
        fill_nodes(&region, NODES);
        drop(pass);
        region.reset();
    })
}

/// Calls `work` from `frames` frames further down.
#[inline(never)]
fn descend(frames: usize, work: &mut dyn FnMut()) {
    if frames == 0 {
        work()
    } else {
        descend(frames - 1, work)
    }
    black_box(());
}

/// Takes stacks that are 24 frames deep in all. A step is one stack.
pub fn stack<const IS_TAKEN: bool>(clock: Clock) -> Sample {
    const FRAMES: usize = 24;
    const STACKS: usize = 100;
    let (mut buffer, mut below) = ([0; MAX_DEPTH], 0);
    clock.warm(STACKS, &mut || {
        // The harness's own frames are among the 24, so the first stack says how many to add.
        let mut depth = 0;
        descend(below, &mut || {
            for _ in 0..STACKS {
                depth = black_box(if IS_TAKEN { capture(&mut buffer).len() } else { FRAMES });
            }
        });
        below = (below + FRAMES).saturating_sub(depth);
    })
}

/// Each thread runs every pass once, and waits while the report is made. The time is the report's.
/// The memory is all that the process gained once its threads had started, and so the profiler's own.
pub fn crowd<const THREADS: usize, const PASSES: usize>(clock: Clock) -> Sample {
    let (profile, step) = (Profile::new(), Barrier::new(THREADS + 1));
    let work = || {
        let mut region = Region::new();
        region.alloc([0u8; 1000]);
        step.wait();
        step.wait();
        for pass in 0..PASSES {
            region.reset();
            let _pass = RegionProfiler::new(&region, &profile, format_args!("pass {pass}"));
            black_box(region.alloc_slice_fill_copy(1 + pass % 100, 0u64));
        }
        step.wait();
        step.wait();
    };
    thread::scope(|scope| {
        (0..THREADS).for_each(|_| drop(scope.spawn(work)));
        step.wait();
        let mut nanos = 0.0;
        let sample = clock.once(1, &mut || {
            step.wait();
            step.wait();
            let start = Instant::now();
            black_box(profile.report().to_string());
            nanos = start.elapsed().as_nanos() as f64;
        });
        step.wait();
        Sample { nanos, ..sample }
    })
}
