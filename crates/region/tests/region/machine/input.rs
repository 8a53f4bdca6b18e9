//! Turning a program's bytes into choices.

use std::alloc::Layout;
use std::sync::LazyLock;

/// The most bytes that one block is given.
pub(super) const LARGEST: usize = 1 << 18;

static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut noise = vec![0; LARGEST + 256];
    fastrand::Rng::with_seed(0).fill(&mut noise);
    noise
});

/// What is left of a program. Past its end, every byte is 0.
pub(super) struct Input<'p>(pub(super) &'p [u8]);

impl Input<'_> {
    fn byte(&mut self) -> usize {
        self.0.split_off_first().map_or(0, |&byte| byte.into())
    }

    /// A number below `bound`, which is not 0.
    pub(super) fn below(&mut self, bound: usize) -> usize {
        let wide = if bound > 256 { self.byte() << 8 } else { 0 };
        (wide | self.byte()) % bound
    }

    pub(super) fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == chances - 1
    }

    /// Mostly small, sometimes close to a power of two or to the `free` bytes of a segment.
    pub(super) fn size(&mut self, free: usize) -> usize {
        let size = match self.below(32) {
            0 => 0,
            1..18 => self.below(64),
            18..25 => self.below(1024),
            25..28 => self.below(10_000),
            28..30 => (free + self.below(48)).saturating_sub(24),
            _ => (4096 << self.below(6)) + self.below(80) - 56,
        };
        size.min(LARGEST)
    }

    /// Mostly a word or less, sometimes above a segment's.
    pub(super) fn align(&mut self) -> usize {
        1 << if self.one_in(4) { self.below(16) } else { self.below(4) }
    }

    pub(super) fn layout(&mut self, free: usize) -> Layout {
        Layout::from_size_align(self.size(free), self.align()).unwrap()
    }

    pub(super) fn noise(&mut self, len: usize) -> &'static [u8] {
        &NOISE[self.byte()..][..len]
    }
}
