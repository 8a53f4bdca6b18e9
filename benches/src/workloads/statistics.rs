//! Counting on one thread. A step is one hit.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use regionscope::stats::{self, Counter};

use crate::sample::{Clock, Sample};

const STEPS: usize = 1000;

stats::declare!(static HITS: Counter = ("bench/hits", "Hits"));

#[inline(never)]
fn count_hits(hit: impl Fn()) {
    (0..black_box(STEPS)).for_each(|_| hit());
}

pub fn counter<const ON: bool>(clock: Clock) -> Sample {
    if ON {
        stats::set_mask("bench/hits");
    }
    clock.warm(STEPS, &mut || count_hits(|| HITS.hit()))
}

pub fn atomic(clock: Clock) -> Sample {
    static BARE: AtomicU64 = AtomicU64::new(0);
    black_box(&BARE);
    clock.warm(STEPS, &mut || count_hits(|| _ = BARE.fetch_add(1, Ordering::Relaxed)))
}
