//! Vectors and maps that grow from empty, in an arena that is then reset. A step is one item.

use std::hint::black_box;

use regionscope::collections::FixedHasher;

use crate::arena::Arena;
use crate::sample::{Clock, Sample};

const KEYS: usize = 5000;

/// The lengths of 200 vectors: up to 512, and mostly short.
fn lengths() -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..200)
        .map(|_| (1 << random.u32(1..=9), random.usize(..)))
        .map(|(most, n)| 1 + n % most)
        .collect()
}

/// Grows `N` vectors by turns. With one, it is always the arena's last block; with more, it is not.
#[inline(never)]
fn grow_vectors<const N: usize, P: FnMut(u64)>(lengths: &[usize], vector: impl Fn() -> P) {
    for &length in lengths {
        let mut vectors: [P; N] = std::array::from_fn(|_| vector());
        for item in 0..length as u64 {
            for push in &mut vectors {
                push(item);
            }
        }
        black_box(vectors);
    }
}

pub fn vectors<A: Arena, const N: usize>(clock: Clock) -> Sample {
    let (lengths, mut arena) = (lengths(), A::default());
    clock.warm(N * lengths.iter().sum::<usize>(), &mut || {
        grow_vectors::<N, _>(&lengths, || arena.vector());
        arena.reset();
    })
}

/// Each vector is freed as soon as it is full, which is the heap's best case.
pub fn heap_vectors<const N: usize>(clock: Clock) -> Sample {
    let lengths = lengths();
    clock.warm(N * lengths.iter().sum::<usize>(), &mut || {
        grow_vectors::<N, _>(&lengths, || {
            let mut vector = Vec::new();
            #[inline(always)]
            move |item| vector.push(item)
        });
    })
}

#[inline(never)]
fn fill_map(mut insert: impl FnMut(u64, u64) -> Option<u64>) {
    for value in 0..black_box(KEYS as u64) {
        insert(value.wrapping_mul(0x9e37_79b9_7f4a_7c15), value);
    }
    black_box(&insert);
}

pub fn map<A: Arena>(clock: Clock) -> Sample {
    let mut arena = A::default();
    clock.warm(KEYS, &mut || {
        fill_map(arena.map());
        arena.reset();
    })
}

pub fn heap_map(clock: Clock) -> Sample {
    clock.warm(KEYS, &mut || {
        let mut map = hashbrown::HashMap::with_hasher(FixedHasher::default());
        fill_map(
            #[inline(always)]
            move |key, value| map.insert(key, value),
        );
    })
}
