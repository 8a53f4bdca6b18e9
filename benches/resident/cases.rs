//! Programs whose memory was once well above bumpalo's, or could easily be.

use std::sync::Barrier;
use std::{mem, thread};

use crate::arena::{Arena, KB, MB, Vector};
use crate::process::resident;

/// A name, and work that ends by reading resident memory.
pub type Case = (&'static str, fn() -> usize);

/// The peak so far, while `_alive` is.
fn peak_with<T>(_alive: T) -> usize {
    resident().1
}

fn many<A>(count: usize, make: impl Fn() -> A) -> Vec<A> {
    (0..count).map(|_| make()).collect()
}

fn push_tokens(arena: &impl Arena, bytes: usize) {
    let mut tokens = arena.vector(0);
    (0..bytes as u64 / 16).for_each(|token| tokens.append([token; 2]));
}

/// Gives each node a vector of children, of which most have one or two.
fn build_syntax_tree(arena: &impl Arena) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200_000 {
        let mut children = arena.vector(0);
        for child in 0_u64..random.choice([0, 1, 1, 1, 1, 2, 2, 3, 4, 7]).unwrap() {
            arena.block(24);
            children.append([child; 2]);
        }
        mem::forget(children);
    }
}

pub fn cases<A: Arena>() -> [Case; 15] {
    [
        ("a vector of 10 MB is dropped with its arena, and 40 MB of IR follow", || {
            push_tokens(&A::default(), 10 * MB);
            peak_with(A::holding(40 * MB, 32))
        }),
        ("a vector grows to 50 MB and is dropped, and 60 MB of IR follow in its arena", || {
            let arena = A::default();
            push_tokens(&arena, 50 * MB);
            arena.fill(60 * MB, 32);
            peak_with(arena)
        }),
        ("40 MB of IR are dropped, and 40 MB of heap follow", || {
            drop(A::holding(40 * MB, 32));
            peak_with(many(40 * KB, || std::hint::black_box(vec![1_u8; KB])))
        }),
        ("2,000 buffers of 64 kB, each filled and then cut to 100 bytes", || {
            let arena = A::default();
            for _ in 0..2000 {
                let mut buffer = arena.vector(64 * KB);
                (0..64 * KB).for_each(|_| buffer.append(1_u8));
                buffer.cut_to(100);
                mem::forget(buffer);
            }
            peak_with(arena)
        }),
        ("a syntax tree with `Vec` fields", || {
            let arena = A::default();
            build_syntax_tree(&arena);
            peak_with(arena)
        }),
        ("128 MB from `allocate_zeroed`, not touched", || {
            let arena = A::default();
            arena.zeroed(128 * MB);
            peak_with(arena)
        }),
        ("63 blocks of 1 MB + 8 kB", || peak_with(A::holding(63 * MB, MB + 8 * KB))),
        ("200 MB in blocks of 64 bytes", || peak_with(A::holding(200 * MB, 64))),
        ("50 arenas of 2.1 MB", || peak_with(many(50, || A::holding(2150 * KB, 64)))),
        ("100 arenas with room for 4 MB that hold 100 kB", || {
            let arenas = many(100, || A::reserving(4 * MB));
            arenas.iter().for_each(|arena| arena.fill(100 * KB, KB));
            peak_with(arenas)
        }),
        ("100,000 arenas of 100 bytes", || peak_with(many(100_000, || A::holding(100, 100)))),
        ("100,000 arenas of 800 bytes", || peak_with(many(100_000, || A::holding(800, 32)))),
        ("100,000 arenas of 3,000 bytes", || peak_with(many(100_000, || A::holding(3000, 3000)))),
        ("what is left of those after 99% are dropped in scattered order", || {
            let mut arenas = many(100_000, || A::holding(3000, 3000));
            fastrand::Rng::with_seed(1).shuffle(&mut arenas);
            arenas.truncate(1000);
            arenas.shrink_to_fit();
            resident().0
        }),
        ("what is left after four threads each drop 15 MB ten times, and another trims", || {
            let barrier = Barrier::new(5);
            let work = || {
                (0..10).for_each(|_| drop(A::holding(15 * MB, KB)));
                barrier.wait();
                barrier.wait();
            };
            thread::scope(|scope| {
                (0..4).for_each(|_| drop(scope.spawn(work)));
                barrier.wait();
                A::trim();
                let left = resident().0;
                barrier.wait();
                left
            })
        }),
    ]
}
