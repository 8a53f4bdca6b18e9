//! Repeats one operation, so that `checks/costs.py` can count what the profiler adds to it.
//!
//! `operations NAME COUNT THREADS` prints the nanoseconds for each. The profile is `REGIONSCOPE`'s.

use std::hint::black_box;
use std::time::Instant;
use std::{env, thread};

use regionscope::{ProcessProfile, ProfileOptions, Region, pass, unit};

#[cfg(feature = "heap")]
#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();

/// A region is reset after this many operations.
const ROUND: usize = 20_000;

fn round(name: &str, region: &Region) {
    let _round = pass("round");
    match name {
        "region" | "tied" => (0..ROUND).for_each(|id| _ = black_box(region.alloc([id; 3]))),
        "heap" => (0..ROUND).for_each(|id| drop(black_box(Box::new([id; 6])))),
        "empty-scope" => (0..ROUND).for_each(|_| drop(black_box(pass("constant folding")))),
        "region-scope" => (0..ROUND).for_each(|id| {
            let _pass = pass("constant folding");
            black_box(region.alloc_slice_fill_copy(1 + id % 5, id));
        }),
        "heap-scope" => (0..ROUND).for_each(|id| {
            let _pass = pass("constant folding");
            black_box(Vec::<usize>::with_capacity(1 + id % 5));
        }),
        "unit" => (0..ROUND).for_each(|id| {
            let _unit = unit("function", 1 + id as u64 % 100);
            black_box(Box::new(id));
        }),
        _ => panic!("{name} is not an operation"),
    }
}

fn main() {
    let args = Vec::from_iter(env::args().skip(1));
    let [name, count, threads] = &args[..] else { panic!("the arguments are NAME COUNT THREADS") };
    let [count, threads] =
        [count, threads].map(|number| number.parse::<usize>().expect("a number"));
    let options = ProfileOptions::from_env().expect("valid options");
    let _profile = options.map(|options| ProcessProfile::start(options).expect("a profile"));
    if name == "tied" {
        // Leases are tied to their threads once a second thread has come to the profiler.
        thread::spawn(|| drop(pass("other"))).join().expect("no panic");
    }
    let work = || {
        let mut region = Region::new();
        for _ in 0..count / ROUND {
            round(name, &region);
            region.reset();
        }
    };
    let start = Instant::now();
    thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(work)));
        work();
    });
    println!("{}", start.elapsed().as_nanos() as f64 / count as f64);
}
