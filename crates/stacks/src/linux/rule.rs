//! How to get from a function's frame to its caller's, and a cache of that for all threads.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The layout of a frame at one instruction. The frame's *top* is the caller's stack pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rule {
    /// Whether the top is measured from the frame pointer, and not from the stack pointer.
    pub(super) is_from_frame_pointer: bool,
    /// The bytes from that register to the top.
    pub(super) size: u32,
    /// How many bytes below the top the return address is, which are even.
    pub(super) return_address: u16,
    /// The same for the caller's frame pointer, or 0 if it is still in its register.
    pub(super) frame_pointer: u16,
}

/// Threads read and write an entry's two words with no lock. A reader that gets one word from each
/// of two writers finds that they do not fit its address, as if the entry were empty.
struct CachedRule {
    rule: AtomicU64,
    /// The rule, mixed with the address.
    seal: AtomicU64,
}

const INDEX_BITS: u32 = 14;
/// An address may be in any of this many entries in a row. With only one, two hot addresses that
/// share it would be read from the tables again for every stack.
const WAYS: usize = 8;
static CACHE: [CachedRule; (1 << INDEX_BITS) + WAYS] =
    [const { CachedRule { rule: AtomicU64::new(0), seal: AtomicU64::new(0) } };
        (1 << INDEX_BITS) + WAYS];

fn mix(bits: u64) -> u64 {
    bits.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn entries_for(address: usize) -> &'static [CachedRule] {
    &CACHE[(mix(address as u64) >> (u64::BITS - INDEX_BITS)) as usize..][..WAYS]
}

impl CachedRule {
    #[inline(always)]
    fn get(&self, address: usize) -> Option<u64> {
        let bits = self.rule.load(Relaxed);
        (self.seal.load(Relaxed) == mix(address as u64) ^ bits).then_some(bits)
    }
}

#[cold]
#[inline(never)]
fn search(address: usize, find: fn(usize) -> Rule) -> u64 {
    let entries = entries_for(address);
    entries.iter().find_map(|entry| entry.get(address)).unwrap_or_else(|| {
        let bits = find(address).to_bits();
        let empty = entries.iter().find(|entry| entry.seal.load(Relaxed) == 0);
        // When all are taken, the one to give way depends on what is there, so it varies.
        let taken = entries.iter().fold(0, |all, entry| mix(all ^ entry.seal.load(Relaxed)));
        let entry = empty.unwrap_or(&entries[(taken >> 32) as usize % WAYS]);
        entry.rule.store(bits, Relaxed);
        entry.seal.store(mix(address as u64) ^ bits, Relaxed);
        bits
    })
}

impl Rule {
    /// The stack ends here, or goes on in a way that a rule cannot express.
    pub(super) const END: Self = Self { size: 0, ..Self::LINKED };
    /// The frame that compilers make when they keep frame pointers, as most JIT compilers do.
    pub(super) const LINKED: Self =
        Self { is_from_frame_pointer: true, size: 16, return_address: 8, frame_pointer: 16 };

    /// The rule for `address`, from the cache or else from `find`.
    #[inline(always)]
    pub(super) fn remembered(address: usize, find: fn(usize) -> Self) -> Self {
        let first = entries_for(address)[0].get(address);
        Self::from_bits(first.unwrap_or_else(|| search(address, find)))
    }

    fn to_bits(self) -> u64 {
        let middle = self.return_address | u16::from(self.is_from_frame_pointer);
        u64::from(self.frame_pointer) << 48 | u64::from(middle) << 32 | u64::from(self.size)
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self {
            is_from_frame_pointer: bits >> 32 & 1 == 1,
            size: bits as u32,
            return_address: (bits >> 32) as u16 & !1,
            frame_pointer: (bits >> 48) as u16,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_keeps_thousands_of_rules_and_never_gives_anothers() {
        static READ: AtomicU64 = AtomicU64::new(0);
        fn rule(address: usize) -> Rule {
            Rule { size: address as u32, return_address: address as u16 & !1, ..Rule::LINKED }
        }
        let counted = |address| (READ.fetch_add(1, Relaxed), rule(address)).1;
        for _ in 0..10 {
            (1..=4000).for_each(|index| _ = Rule::remembered(100_000 + index * index, counted));
        }
        assert!((4000..4100).contains(&READ.load(Relaxed)), "{READ:?}");

        // These threads fight over a cache that is full.
        std::thread::scope(|threads| {
            for step in [1, 3, 7] {
                threads.spawn(move || {
                    for address in (0..200_000).map(|round| 1 + round * step % 50_000) {
                        assert_eq!(Rule::remembered(address, rule), rule(address));
                    }
                });
            }
        });
    }
}
