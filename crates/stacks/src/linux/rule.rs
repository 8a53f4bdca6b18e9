//! How to get from a function's frame to its caller's, and a cache of that for all threads.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The register that a frame's top is measured from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Base {
    /// The stack ends here, or goes on in a way that a rule cannot express.
    NoCaller,
    StackPointer,
    FramePointer,
}

/// The layout of a frame at one instruction. The frame's *top* is the caller's stack pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rule {
    pub(super) base: Base,
    /// The bytes from the base to the top, which are fewer than [`Rule::MAX_SIZE`].
    pub(super) size: u32,
    /// How many words below the top the return address is.
    pub(super) return_address: u16,
    /// The same for the caller's frame pointer, or 0 if it is still in its register.
    pub(super) frame_pointer: u16,
}

/// Threads read and write an entry's two words with no lock. A reader that gets one word from each
/// of two writers finds that they do not fit its address, as if the entry were empty.
struct CachedRule {
    rule: AtomicU64,
    /// The address, mixed with the rule.
    seal: AtomicU64,
}

const INDEX_BITS: u32 = 13;
static CACHE: [CachedRule; 1 << INDEX_BITS] =
    [const { CachedRule { rule: AtomicU64::new(0), seal: AtomicU64::new(0) } }; 1 << INDEX_BITS];

fn mix(bits: u64) -> u64 {
    bits.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Rule {
    pub(super) const MAX_SIZE: u32 = 1 << 30;
    pub(super) const END: Self =
        Self { base: Base::NoCaller, size: 0, return_address: 0, frame_pointer: 0 };
    /// The frame that compilers make when they keep frame pointers, as most JIT compilers do.
    pub(super) const LINKED: Self =
        Self { base: Base::FramePointer, size: 16, return_address: 1, frame_pointer: 2 };

    /// The rule for `address`, from the cache or else from `find`.
    #[inline(always)]
    pub(super) fn remembered(address: usize, find: fn(usize) -> Self) -> Self {
        let entry = &CACHE[(mix(address as u64) >> (u64::BITS - INDEX_BITS)) as usize];
        let mut bits = entry.rule.load(Relaxed);
        if entry.seal.load(Relaxed) != address as u64 ^ mix(bits) {
            bits = find(address).to_bits();
            entry.rule.store(bits, Relaxed);
            entry.seal.store(address as u64 ^ mix(bits), Relaxed);
        }
        Self::from_bits(bits)
    }

    fn to_bits(self) -> u64 {
        let saved = u64::from(self.return_address) << 48 | u64::from(self.frame_pointer) << 32;
        saved | u64::from(self.size << 2) | self.base as u64
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self {
            base: match bits & 3 {
                1 => Base::StackPointer,
                2 => Base::FramePointer,
                _ => Base::NoCaller,
            },
            size: bits as u32 >> 2,
            return_address: (bits >> 48) as u16,
            frame_pointer: (bits >> 32) as u16,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_fight_over_the_cache_each_get_their_own_rule() {
        fn rule(address: usize) -> Rule {
            Rule { size: address as u32, return_address: address as u16, ..Rule::LINKED }
        }
        std::thread::scope(|threads| {
            for step in [1, 3, 5] {
                threads.spawn(move || {
                    for address in (0..200_000).map(|round| 1 + round * step % 30_000) {
                        assert_eq!(Rule::remembered(address, rule), rule(address));
                    }
                });
            }
        });
    }
}
