//! The process's slabs, by size class.
//!
//! A mapping for each segment would soon reach the system's limit on mappings, and a page-aligned
//! block of the heap costs double and seldom leaves the process when it is freed. So a segment is a
//! slot in a slab. Freeing it gives the system its memory at once, and the addresses follow when
//! the whole slab is free. Each new slab adds a quarter to its class, which keeps slabs few.

use alloc::vec::Vec;
use core::iter;
use core::ptr::NonNull;

use regionscope_tally::uncounted;

use super::huge;
use super::pages::{Pages, page_size};
use super::slab::{Shape, Slab};
use crate::class::{CLASSES, class_of, rounded};
use crate::{Segment, SegmentSize, asan};
use regionscope_tally::lock::Lock;

/// The usual least size of a slab.
const LEAST_SLAB: usize = 256 << 10;

/// The slabs of each class, oldest first. The last list has a slab for each large segment.
static SLABS: Lock<[Vec<Slab>; CLASSES + 1]> = Lock::new([const { Vec::new() }; CLASSES + 1]);

/// `None` also for a destructor that `exit` runs after a signal has interrupted a change.
fn with_slabs<R>(size: SegmentSize, change: impl FnOnce(&mut Vec<Slab>) -> Option<R>) -> Option<R> {
    uncounted(|| change(&mut SLABS.lock_unless_held()?[class_of(size).min(CLASSES)]))
}

fn slot_bytes(size: SegmentSize) -> usize {
    let bytes = rounded(size).bytes();
    if is_large(size) { bytes.next_multiple_of(page_size()) } else { bytes }
}

fn is_large(size: SegmentSize) -> bool {
    class_of(size) >= CLASSES
}

/// Cuts a segment for a caller that has `filled` so many bytes of earlier ones.
pub(crate) fn allocate(size: SegmentSize, filled: usize) -> Option<Segment> {
    let has_huge_pages = huge::are_worth_it(size.bytes(), filled);
    let shape = Shape { bytes: slot_bytes(size), has_huge_pages };
    let start = with_slabs(size, |slabs| {
        let alike = |slab: &Slab| slab.shape == shape;
        if let Some(start) = slabs.iter_mut().filter(|slab| alike(slab)).find_map(Slab::take) {
            return Some(start);
        }
        let held: usize = slabs.iter().filter(|slab| alike(slab)).map(Slab::slots).sum();
        let wanted =
            if is_large(size) { 1 } else { (held / 4).max(LEAST_SLAB / shape.bytes).max(1) };
        // Where address space is short, a smaller slab may still fit.
        let mut counts = iter::successors(Some(wanted), |&count| (count > 1).then_some(count / 2));
        slabs.try_reserve(1).ok()?;
        slabs.push(counts.find_map(|count| Slab::new(shape, count))?);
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
    let len = slot_bytes(size);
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

/// Makes a segment longer without copying it, if its slot has room or can be remapped.
///
/// # Safety
///
/// `segment` must have come from [`allocate`], and be no longer than `size`. If this succeeds, only
/// the start that it returns may be used.
pub(crate) unsafe fn lengthen(segment: &Segment, size: SegmentSize) -> Option<NonNull<u8>> {
    let start = if slot_bytes(size) == slot_bytes(segment.size()) {
        segment.start()
    } else if is_large(segment.size()) {
        // SAFETY: a large segment has a slab to itself, and the caller's promise is passed on.
        with_slabs(size, |slabs| unsafe {
            find(slabs, segment.start()).0.lengthen(slot_bytes(size))
        })?
    } else {
        return None;
    };
    asan::unpoison(start, size.bytes());
    Some(start)
}

/// Frees the memory of all but the first `keep` bytes of a segment, if the system allows.
///
/// # Safety
///
/// `segment` must have come from [`allocate`], and the rest must hold nothing that is needed.
pub(crate) unsafe fn discard_tail(segment: &Segment, keep: usize) {
    let keep = keep.next_multiple_of(page_size());
    if let Some(len @ 1..) = segment.size().bytes().checked_sub(keep) {
        // SAFETY: the range is the end of the caller's slot. If it stays, it is counted all the same.
        _ = unsafe { Pages { start: segment.start().add(keep), len }.discard() };
    }
}
