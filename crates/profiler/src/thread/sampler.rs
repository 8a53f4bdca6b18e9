//! Choosing which requests are sampled.
//!
//! Bytes are cut into windows, and one byte of each is drawn at random. The request that has that byte
//! stands for the whole window, which makes the estimate unbiased. A fixed stride would lock on to a
//! loop's rhythm, and gaps drawn freely would give a long run of one pass a noisier share.
//!
//! A request of twice the interval or more is always sampled. It stands for exactly itself, and the
//! windows pass over it.

use fastrand::Rng;

use crate::options::DEFAULT_SITE_INTERVAL;
use crate::shared::samples::Weight;

/// The size of a window. 8 MB then have over a thousand samples, so that 19 shares in 20 are within 3
/// points. It does not grow with the level, or a small leak beside a large heap would be missed.
const INTERVAL: u64 = 8 << 10;

/// Until it has reached that, a window is this part of all bytes so far, so that a small run is exact.
const EARLY_PARTS: i64 = 512;

/// The window whose drawn byte comes next, on a scale that the caller keeps.
#[derive(Clone, Copy)]
pub(super) struct Window {
    drawn: i64,
    end: i64,
    size: i64,
}

impl Default for Window {
    /// One that every position has passed.
    fn default() -> Self {
        Self { drawn: -1, end: 0, size: 1 }
    }
}

pub(super) struct Sampler {
    rng: Rng,
    /// The bytes that the samples so far stand for.
    seen: i64,
    interval: i64,
    most: i64,
}

/// The mean bytes between samples. `sites` is the most bytes between two stacks, if stacks are taken.
pub(crate) fn interval(sites: Option<u64>) -> u64 {
    // Asking for fewer stacks than the default thins out the samples.
    let thinned = |most: u64| ((most / DEFAULT_SITE_INTERVAL).max(1) * INTERVAL).min(most);
    sites.map_or(INTERVAL, thinned).min(1 << 24)
}

impl Sampler {
    pub(super) fn new(seed: u64, sites: Option<u64>) -> Self {
        let most = interval(sites).cast_signed();
        Self { rng: Rng::with_seed(seed), seen: 0, interval: 1, most }
    }

    /// The smallest request that stands for exactly itself. At an interval of 1, every request does.
    #[inline(always)]
    fn least_exact(&self) -> i64 {
        2 * self.interval - 1
    }

    #[inline(always)]
    fn draw(&mut self, start: i64) -> Window {
        let offset = (u64::from(self.rng.u32(..)) * self.interval.cast_unsigned()) >> 32;
        Window {
            drawn: start + offset.cast_signed(),
            end: start + self.interval,
            size: self.interval,
        }
    }

    /// Whether a request of this length would stand for whole windows, and change no interval.
    #[inline(always)]
    pub(super) fn is_steady(&self, window: &Window, position: i64, length: i64) -> bool {
        self.interval == self.most && length < self.least_exact() && window.drawn >= position
    }

    /// The bytes of the windows whose drawn bytes come before `end`.
    #[inline(always)]
    pub(super) fn pass_to(&mut self, window: &mut Window, end: i64) -> i64 {
        let mut windows = 0;
        while window.drawn < end {
            windows += window.size;
            *window = self.draw(window.end);
        }
        windows
    }

    /// The position that the next request to be sampled must pass, after one that ends at `end`.
    #[inline(always)]
    pub(super) fn next_stop(&self, window: &Window, end: i64) -> i64 {
        window.drawn.min(end + self.least_exact() - 1)
    }

    /// What a request of `size` bytes stands for, if it is sampled, and the [next stop](Self::next_stop).
    /// It takes `length` bytes of the scale, from `position` on.
    pub(super) fn weigh(
        &mut self,
        window: &mut Window,
        position: i64,
        length: i64,
        size: i64,
    ) -> (Option<Weight>, i64) {
        // The scale may have moved on while nothing was sampled, as it does in a scope of another profile. The
        // rest of that window has had its chance, and would be sampled too often if the next began inside it.
        if window.drawn < position {
            *window = self.draw(window.end.max(position));
        }
        let (end, mut windows) = (position + length, length);
        let weight = if length >= self.least_exact() {
            (window.drawn, window.end) = (window.drawn + length, window.end + length);
            Weight { bytes: size, blocks: 1, is_estimate: false }
        } else {
            windows = self.pass_to(window, end);
            // The drawn byte that comes next is as good as any number for rounding the count at random.
            let blocks = ((windows + window.drawn % length.max(1)) / length.max(1)) as u32;
            Weight { bytes: windows * size / length.max(1), blocks, is_estimate: true }
        };
        if self.interval < self.most {
            self.seen += windows;
            self.interval = (self.seen / EARLY_PARTS).clamp(1, self.most);
        }
        ((weight.bytes > 0).then_some(weight), self.next_stop(window, end))
    }
}
