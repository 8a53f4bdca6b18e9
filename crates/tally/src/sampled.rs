//! Which heap blocks may have been sampled.
//!
//! Nearly every free is of a block that was not, and must learn that without a lock. So the profiler
//! counts its samples here by some bits of their addresses, and only a free that finds a count asks
//! it. Neighbouring blocks have neighbouring counts, so a free seldom misses the cache for this.

use core::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// A profile keeps some thousands of samples, so about one free in a hundred asks in vain.
const PLACES: usize = 1 << 19;

/// The most memory that this takes. A page of it is resident only once a sample has fallen there.
pub const BYTES: usize = size_of_val(&SAMPLES);

static SAMPLES: [AtomicU16; PLACES] = [const { AtomicU16::new(0) }; PLACES];

/// Heap blocks mostly start at multiples of 16, so this is about the address over 16, wrapped round.
///
/// Allocators put each thread's blocks a large power of two apart, so that threads would all fight over
/// the same counts. Stretching the address by an odd thirteenth parts them, and costs nothing more.
#[inline(always)]
fn samples_like(address: usize) -> &'static AtomicU16 {
    const SHIFT: u32 = u64::BITS - PLACES.ilog2();
    const FACTOR: u64 = (1 << SHIFT) / 16 * 14 / 13;
    &SAMPLES[((address as u64).wrapping_mul(FACTOR) >> SHIFT) as usize]
}

/// Whoever frees a block got it from the thread that sampled it, and so sees the count.
#[inline(always)]
pub(crate) fn may_hold(address: usize) -> bool {
    samples_like(address).load(Relaxed) != 0
}

/// Notes a sample of the block at `address`.
pub fn add(address: usize) {
    samples_like(address).fetch_add(1, Relaxed);
}

/// Undoes one [`add`].
///
/// # Safety
///
/// The caller must have made that `add` itself. `Heap` knows the reserve's blocks by their counts, and
/// would give one that had lost its count to the wrong allocator.
pub unsafe fn remove(address: usize) {
    samples_like(address).fetch_sub(1, Relaxed);
}
