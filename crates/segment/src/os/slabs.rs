//! The process's slabs, by size class.
//!
//! A mapping for each segment would soon reach the system's limit on mappings, and a page-aligned
//! block of the heap costs double and seldom leaves the process when it is freed. So a small segment is a
//! slot in a slab. Freeing it gives the system its memory at once, and the addresses follow when
//! the whole slab is free. Each new slab adds a quarter to its class, which keeps slabs few.

use alloc::vec::Vec;
use core::iter;
use core::ptr::NonNull;

use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use super::pages::{Pages, page_size};
use super::slab::Slab;
use crate::class::{CLASSES, class_of, rounded};
use crate::{Segment, SegmentSize, asan};

/// The usual least size of a slab.
const LEAST_SLAB: usize = 256 << 10;

/// The slabs of each class, oldest first.
static SLABS: Lock<[Vec<Slab>; CLASSES]> = Lock::new([const { Vec::new() }; CLASSES]);

/// `None` also for a destructor that `exit` runs after a signal has interrupted a change.
fn with_slabs<R>(size: SegmentSize, change: impl FnOnce(&mut Vec<Slab>) -> Option<R>) -> Option<R> {
    uncounted(|| change(&mut SLABS.lock_unless_held()?[class_of(size)]))
}

/// Cuts a segment that is not large.
pub(crate) fn allocate(size: SegmentSize) -> Option<Segment> {
    let slot_bytes = rounded(size).bytes();
    let start = with_slabs(size, |slabs| {
        if let Some(start) = slabs.iter_mut().find_map(Slab::take) {
            return Some(start);
        }
        let held: usize = slabs.iter().map(Slab::slots).sum();
        let wanted = (held / 4).max(LEAST_SLAB / slot_bytes);
        // Where address space is short, a smaller slab may still fit.
        let mut counts = iter::successors(Some(wanted), |&count| (count > 1).then_some(count / 2));
        slabs.try_reserve(1).ok()?;
        slabs.push(counts.find_map(|count| Slab::new(slot_bytes, count))?);
        slabs.last_mut()?.take()
    })?;
    asan::unpoison(start, size.bytes());
    // SAFETY: the slot was free, is aligned as `size` asks, and has at least `size` bytes.
    Some(unsafe { Segment::new(start, size) })
}

/// # Safety
///
/// `segment` must have come from [`allocate`], and must not be used again.
pub(crate) unsafe fn free(segment: Segment) {
    let (start, size) = (segment.start(), segment.size());
    let len = rounded(size).bytes();
    asan::poison(start, len);
    // This is the slow part, so it comes before the lock.
    // SAFETY: the slot is whole pages, and the caller is done with it.
    let is_discarded = len >= page_size() && unsafe { Pages { start, len }.discard() };
    with_slabs(size, |slabs| {
        let (slab, index) = find(slabs, start);
        // SAFETY: the caller is done with the slot.
        unsafe { slab.put_back(index, is_discarded) };
        unmap_unused(slabs);
        Some(())
    });
}

fn find(slabs: &mut [Slab], start: NonNull<u8>) -> (&mut Slab, usize) {
    let found = slabs.iter_mut().rev().find_map(|slab| slab.find(start).map(|index| (slab, index)));
    found.expect("a segment was released to a provider that did not lend it")
}

/// A slab that the system refuses to unmap stays in the list, to be used or tried again.
fn unmap_unused(slabs: &mut Vec<Slab>) {
    // SAFETY: a slab that is unmapped is dropped.
    slabs.retain(|slab| !unsafe { slab.unmap_if_unused() });
    if slabs.is_empty() {
        *slabs = Vec::new();
    }
}

/// Tries again to unmap the slabs that the system refused.
pub(crate) fn trim() {
    let Some(mut slabs) = SLABS.lock_unless_held() else { return };
    uncounted(|| slabs.iter_mut().for_each(unmap_unused));
}

/// The bytes of freed segments that are still in memory.
pub(crate) fn resident_bytes() -> usize {
    let slabs = SLABS.lock_unless_held();
    slabs.map_or(0, |slabs| slabs.iter().flatten().map(Slab::resident_bytes).sum())
}
