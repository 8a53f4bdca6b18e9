//! Which heap blocks may have been sampled.
//!
//! Nearly every free is of a block that was not, and must learn that without a lock. So some bits of
//! each address choose a place here, and only a free that finds a number other than zero in its place
//! asks the profiler. The profiler keeps the start of each list of samples in these places, so they are
//! its hash table too. Neighbouring blocks have neighbouring places, so a free seldom misses the cache.

#![forbid(unsafe_code)]

use core::sync::atomic::AtomicU32;

/// How many places there are. A page of them is resident only once a sample has fallen there.
pub const PLACES: usize = 1 << 19;

/// Each number but zero has this bit. It is above any stop for frees, so a free adds the number in its place
/// to its fall, and needs no other test.
pub const LISTED: u32 = 1 << 31;

/// The number in each place.
pub static HEADS: [AtomicU32; PLACES] = [const { AtomicU32::new(0) }; PLACES];

/// The place of the block at `address`, which is about the address over 32, wrapped round.
///
/// Allocators put each thread's blocks a large power of two apart, so that threads would all fight over
/// the same places. Stretching the address by an odd factor parts them, and costs nothing more.
#[inline(always)]
pub fn place(address: usize) -> usize {
    const SHIFT: u32 = u32::BITS - PLACES.ilog2();
    const FACTOR: u32 = (1 << SHIFT) / 32 * 14 / 13;
    ((address as u32).wrapping_mul(FACTOR) >> SHIFT) as usize
}

/// Whoever frees a block got it from the thread that sampled it, and so sees the number.
#[inline(always)]
pub fn may_hold(address: usize) -> bool {
    HEADS[place(address)].load(core::sync::atomic::Ordering::Relaxed) != 0
}
