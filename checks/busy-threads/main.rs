//! Eight busy threads under one pass, of which they know nothing. It prints the seconds that they took.

use std::hint::black_box;
use std::time::Instant;
use std::{env, thread};

use regionscope::{Heap, ProcessProfile, Region, pass};

#[global_allocator]
static HEAP: Heap = Heap::system();

/// Each round builds a small tree's worth of nodes on the heap and in a region, and frees them.
fn work(rounds: u64) {
    let (mut region, mut boxes) = (Region::new(), Vec::with_capacity(1000));
    for round in 0..rounds {
        for _ in 0..1000 {
            boxes.push(black_box(Box::new([round; 6])));
            black_box(region.alloc([round; 3]));
        }
        boxes.clear();
        region.reset();
    }
}

fn main() {
    let rounds = env::args().nth(1).and_then(|it| it.parse().ok()).expect("give the rounds");
    let _profile = ProcessProfile::from_env().unwrap();
    let (_pass, start) = (pass("build"), Instant::now());
    thread::scope(|threads| (0..8).for_each(|_| _ = threads.spawn(|| work(rounds))));
    println!("{}", start.elapsed().as_secs_f64());
}
