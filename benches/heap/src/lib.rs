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

/// Takes THREADS and ROUNDS from the command line, and has each thread do that many rounds inside
/// `scope`. It prints one thread's calls to the allocator, and the nanoseconds that all took.
pub fn run(scope: impl Fn(&dyn Fn()) + Sync) {
    let number = |n| std::env::args().nth(n).and_then(|arg| arg.parse::<usize>().ok());
    let (threads, rounds) = number(1).zip(number(2)).expect("the arguments are THREADS ROUNDS");
    let start = Instant::now();
    std::thread::scope(|spawner| {
        for _ in 0..threads {
            spawner.spawn(|| scope(&|| (0..rounds).for_each(|_| round())));
        }
    });
    println!("{} {}", rounds * CALLS_PER_ROUND, start.elapsed().as_nanos());
}
