//! Filling arenas with small nodes. A step is one node.

use std::hint::black_box;
use std::mem::{self, MaybeUninit};
use std::{ptr, thread};

use regionscope::{PoolProvider, Region, SegmentProvider};

use crate::arena::{Arena, Node, Nodes};
use crate::sample::{Clock, Sample};

const fn nodes(bytes: usize) -> usize {
    bytes / size_of::<Node>()
}

#[inline(never)]
pub(super) fn fill_nodes(arena: &impl Nodes, count: usize) {
    let mut last = ptr::null();
    for id in 0..black_box(count) {
        last = arena.node(Node::new(last, id));
    }
    black_box(last);
}

/// The same stores, with no arena.
#[inline(never)]
fn store_nodes(slots: &mut [MaybeUninit<Node>]) {
    let mut last = ptr::null();
    for (id, slot) in black_box(slots).iter_mut().enumerate() {
        last = slot.write(Node::new(last, id));
    }
    black_box(last);
}

/// Fills one arena and resets it, over and over.
pub fn refill<A: Nodes, const BYTES: usize>(clock: Clock) -> Sample {
    let mut arena = A::default();
    clock.warm(nodes(BYTES), &mut || {
        fill_nodes(&arena, nodes(BYTES));
        arena.clear();
    })
}

pub fn stores<const BYTES: usize>(clock: Clock) -> Sample {
    let mut slots = Box::new_uninit_slice(nodes(BYTES));
    clock.warm(nodes(BYTES), &mut || store_nodes(&mut slots))
}

#[inline(never)]
fn make_fill_drop<A: Nodes>(make: impl Fn() -> A, count: usize) {
    fill_nodes(&make(), count);
}

pub fn life<A: Nodes, const BYTES: usize>(clock: Clock) -> Sample {
    clock.warm(nodes(BYTES), &mut || make_fill_drop(A::default, nodes(BYTES)))
}

/// [`life`] 20 times from a cold start, as a compiler with that many files would see it.
pub fn lives<A: Nodes, const BYTES: usize>(clock: Clock) -> Sample {
    const LIVES: usize = 20;
    clock.once(LIVES * nodes(BYTES), &mut || {
        (0..LIVES).for_each(|_| make_fill_drop(A::default, nodes(BYTES)));
    })
}

/// Keeps 100,000 arenas that hold 100 bytes each. A step is one arena.
pub fn many<A: Arena>(clock: Clock) -> Sample {
    const ARENAS: usize = 100_000;
    clock.once(ARENAS, &mut || {
        let arenas = Vec::from_iter((0..ARENAS).map(|_| A::default())).leak();
        arenas.iter().for_each(|arena| _ = black_box(arena.value([1u8; 100])));
    })
}

/// [`life`], for regions that share a provider.
pub fn life_on<const BYTES: usize>(clock: Clock, provider: impl SegmentProvider) -> Sample {
    let provider = &*Box::leak(Box::new(provider));
    clock.warm(nodes(BYTES), &mut || make_fill_drop(|| Region::new_in(provider), nodes(BYTES)))
}

/// Fills the first arena of the process. Freeing it is not timed.
pub fn cold<A: Nodes, const BYTES: usize>(clock: Clock) -> Sample {
    clock.once(nodes(BYTES), &mut || {
        let arena = A::default();
        fill_nodes(&arena, nodes(BYTES));
        mem::forget(arena);
    })
}

/// [`cold`] for a region, with huge pages turned off.
pub fn cold_on_small_pages<const BYTES: usize>(clock: Clock) -> Sample {
    PoolProvider.set_huge_pages(false);
    cold::<Region, BYTES>(clock)
}

/// Enough rounds that starting a thread and warming its cache do not show.
const ROUNDS: usize = 4000;

fn on_threads(clock: Clock, threads: usize, bytes: usize, job: fn()) -> Sample {
    clock.once(threads * ROUNDS * nodes(bytes), &mut || {
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(job))));
    })
}

/// [`life`] for regions on several threads at once, by the wall clock.
pub fn threads<const THREADS: usize, const BYTES: usize>(clock: Clock) -> Sample {
    on_threads(clock, THREADS, BYTES, || {
        (0..ROUNDS).for_each(|_| make_fill_drop(Region::new, nodes(BYTES)));
    })
}

/// How well the machine itself scales: threads that share nothing.
pub fn threads_storing<const THREADS: usize, const BYTES: usize>(clock: Clock) -> Sample {
    on_threads(clock, THREADS, BYTES, || {
        let mut slots = Box::new_uninit_slice(nodes(BYTES));
        (0..ROUNDS).for_each(|_| store_nodes(&mut slots));
    })
}
