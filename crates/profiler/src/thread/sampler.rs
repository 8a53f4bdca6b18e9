//! Choosing which requests are sampled.
//!
//! A thread's bytes are cut into windows, and one byte of each is drawn at random. The request that
//! has that byte stands for the whole window, which makes the estimate unbiased. A fixed stride would
//! lock on to a loop's rhythm, and gaps drawn freely would give a long run of one pass a noisier share.
//!
//! A request of twice the interval or more is always sampled. It stands for exactly itself, and the
//! windows pass over it.

use fastrand::Rng;
use regionscope_report::internal::Blocks;
use regionscope_tally::Origin;

use crate::lane::Weight;

pub(super) struct Sampler {
    rng: Rng,
    heap: Window,
    regions: Window,
}

/// The window whose drawn byte comes next. Both positions are on the tally's scale.
#[derive(Clone, Copy)]
struct Window {
    drawn: i64,
    end: i64,
    size: i64,
}

impl Window {
    fn draw(start: i64, size: i64, rng: &mut Rng) -> Self {
        Self { drawn: start + rng.i64(0..size), end: start + size, size }
    }
}

/// The smallest request that stands for exactly itself. At an interval of 1, every request does.
#[inline]
fn least_exact(interval: i64) -> i64 {
    2 * interval - 1
}

impl Sampler {
    /// Seeds are never random, so that estimates repeat from run to run.
    pub(super) fn new(seed: u64) -> Self {
        let passed = Window { drawn: i64::MIN, end: 0, size: 1 };
        Self { rng: Rng::with_seed(seed), heap: passed, regions: passed }
    }

    /// The position of the next drawn byte, for a thread at `position` that wants this `interval`.
    #[inline]
    fn next(&mut self, origin: Origin, position: i64, interval: i64) -> i64 {
        let (window, rng) = self.window(origin);
        // The thread may not have been sampled for a while, or the level may have fallen far.
        if window.drawn < position || window.size / 4 > interval {
            *window = Window::draw(position, interval, rng);
        }
        window.drawn
    }

    /// A position that every request which should be sampled passes.
    #[inline]
    pub(super) fn stop(&mut self, origin: Origin, position: i64, interval: i64) -> i64 {
        self.next(origin, position, interval).min(position + least_exact(interval) - 1)
    }

    /// What a request of `size` bytes at `position` stands for, if it is sampled.
    #[inline]
    pub(super) fn weigh(
        &mut self,
        origin: Origin,
        position: i64,
        size: i64,
        interval: i64,
    ) -> Option<Weight> {
        let is_drawn = self.next(origin, position, interval) < position + size;
        let (window, rng) = self.window(origin);
        if size >= least_exact(interval) {
            (window.drawn, window.end) = (window.drawn + size, window.end + size);
            return Some(Weight { blocks: Blocks { bytes: size as u64, count: 1 }, interval: 0 });
        }
        if !is_drawn {
            return None;
        }
        let mut bytes = 0;
        while window.drawn < position + size {
            bytes += window.size;
            *window = Window::draw(window.end, interval, rng);
        }
        // Rounding at random keeps the count unbiased too.
        let blocks =
            Blocks { bytes: bytes as u64, count: ((bytes + rng.i64(0..size)) / size) as u64 };
        Some(Weight { blocks, interval: interval as u64 })
    }

    #[inline]
    fn window(&mut self, origin: Origin) -> (&mut Window, &mut Rng) {
        (if origin == Origin::Heap { &mut self.heap } else { &mut self.regions }, &mut self.rng)
    }
}
