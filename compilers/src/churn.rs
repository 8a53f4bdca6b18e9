//! The work that each binary does under its own global allocator: little else but allocate.

use std::hint::black_box;
use std::time::Instant;

/// How many times a thread calls `alloc`, `realloc` or `dealloc` in a round.
const CALLS_PER_ROUND: usize = 2 * NODES + 7;
const NODES: usize = 100;

/// Grows a list of small blocks, as a pass does, and drops it.
fn round() {
    // This is one `alloc`, five `realloc`s and one `dealloc`.
    let mut nodes = Vec::with_capacity(4);
    for node in 0..NODES {
        nodes.push(Vec::<u8>::with_capacity(16 + node % 8 * 24));
    }
    black_box(&nodes);
}

/// One thread's work. The benchmark counts instructions in the function of this name.
#[unsafe(no_mangle)]
#[inline(never)]
fn measured(rounds: usize) {
    (0..rounds).for_each(|_| round());
}

/// Takes THREADS and ROUNDS from the command line, and has each thread do that many rounds inside
/// `scope`. It prints a sample as `on-system` does. A step is two calls: an allocation and its free.
pub fn run(scope: impl Fn(&dyn Fn()) + Sync) {
    let number = |n| std::env::args().nth(n).and_then(|arg| arg.parse::<usize>().ok());
    let (threads, rounds) = number(1).zip(number(2)).expect("the arguments are THREADS ROUNDS");
    let start = Instant::now();
    std::thread::scope(|spawner| {
        for _ in 0..threads {
            spawner.spawn(|| scope(&|| measured(rounds)));
        }
    });
    let steps = threads * rounds * CALLS_PER_ROUND / 2;
    println!("{} NaN {steps} 0", start.elapsed().as_nanos() as f64 / steps as f64);
}
