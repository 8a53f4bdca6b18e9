//! Lending, resizing and taking back large segments, where they are mapped.
//!
//! A request is served by the first of these that has memory for it: the cache, the heap's idle pages,
//! and the system. Every size here is a rounded one. A segment is poisoned while it is cached, and
//! LeakSanitizer knows it, by its exact start and size, while it is lent.

use core::ptr::NonNull;

use super::borrowed::HeapBlock;
use super::shared::{Guard, lock, make_way, shrink_to_fit, take_fresh};
use super::source::{self, HELD};
use crate::class::{CLASSES, class_bytes};
use crate::os::pages::{self, Pages};
use crate::os::{huge, lsan};
use crate::{Segment, SegmentSize, asan};

pub(super) fn acquire(mut shared: Guard, size: SegmentSize, filled: usize) -> Option<Segment> {
    let segment = shared.large.take_to_fill(size, filled).or_else(|| {
        let in_use = shared.bytes_in_use();
        let is_new_peak = in_use.saturating_add(size.bytes()) > shared.most_in_use;
        drop(shared);
        // A large region gets huge pages of its own, which no heap has rounded up. A heap that has not
        // kept its pages gets no second chance, so that a loop on it still settles.
        let is_early = huge::is_largest(filled, in_use) && filled < huge::LARGE_REGION;
        let may_be_huge = is_new_peak && is_early && huge::are_allowed();
        borrow(size, may_be_huge).or_else(|| take_fresh(lock()?, size, filled))
    })?;
    asan::unpoison(segment.start(), size.bytes());
    lsan::scan(Pages::of(&segment));
    Some(segment)
}

fn borrow(size: SegmentSize, may_be_huge: bool) -> Option<Segment> {
    let block = HeapBlock::worth_borrowing(size, may_be_huge)?;
    let (start, mut shared) = (block.segment_start(), lock()?);
    if let Err(block) = shared.borrowed.insert(block) {
        drop((shared, block));
        return None;
    }
    HELD.add(size);
    shared.most_in_use = shared.most_in_use.max(shared.bytes_in_use());
    // SAFETY: the block has room for the segment, and stays in the list until that is released.
    Some(unsafe { Segment::new(start, size) })
}

/// # Safety
///
/// `segment` must have come from [`acquire`], and must not be used again.
pub(super) unsafe fn release(mut shared: Guard, segment: Segment) {
    lsan::stop_scanning(Pages::of(&segment));
    let Ok(index) = shared.borrowed.find(segment.start()) else {
        // SAFETY: any other segment is mapped, and the caller is done with it.
        return unsafe { keep(shared, segment) };
    };
    HELD.sub(segment.size());
    let block = shared.borrowed.0.remove(index);
    // The heap is called without the lock.
    drop((shared, block));
}

/// # Safety
///
/// `segment` must be unused pages that were mapped for large segments.
unsafe fn keep(mut shared: Guard, segment: Segment) {
    asan::poison(segment.start(), segment.size().bytes());
    shared.large_demand.end_round();
    match shared.large.insert(segment) {
        Ok(_) => shrink_to_fit(shared),
        Err(segment) => {
            drop(shared);
            // SAFETY: the caller's promise is passed on.
            unsafe { source::give_back(segment, true) };
        }
    }
}

/// Gives a segment another large size without copying it, unless that is impossible or would take
/// fresh memory while a cached segment could hold the copy.
///
/// # Safety
///
/// `segment` must have come from [`acquire`]. Older pointers into it must not be used after a success.
pub(super) unsafe fn resize(segment: &mut Segment, size: SegmentSize) -> bool {
    let Some(mut shared) = lock_unless_borrowed(segment.start()) else { return false };
    lsan::stop_scanning(Pages::of(segment));
    let mut segment = scopeguard::guard(segment, |segment| lsan::scan(Pages::of(segment)));
    if let Some(rest) = segment.split_off(size) {
        // SAFETY: the caller gives up the end of a mapped segment.
        unsafe { keep(shared, rest) };
        return true;
    }
    let (old, after) = (segment.size(), shared.large.after(&segment));
    let Some(more) = size.beyond(old) else { return true };
    if after.is_none_or(|(_, room)| room < more) && shared.large.shortest(size).is_some() {
        return false;
    }
    if let Some((index, _)) = after {
        segment.join(shared.large.take_from(index, more));
        asan::unpoison(segment.start(), segment.size().bytes());
    }
    let Some(missing) = size.beyond(segment.size()) else { return true };
    make_way(shared, size, missing.bytes());
    // It may have been a huge page, and its new end is seldom all used.
    Pages::of(&segment).advise_huge(false);
    // SAFETY: the pages are mapped and the caller's, and those that were joined to them are unused.
    unsafe {
        if let Some(pages) = Pages::of(&segment).remap(size.bytes()) {
            HELD.add(missing);
            **segment = Segment::new(pages.start, size);
        } else if let Some(joined) = segment.split_off(old) {
            source::give_back(joined, true);
        }
    }
    segment.size() == size
}

/// # Safety
///
/// The bytes must be the caller's to write, within one segment of the pool.
pub(super) unsafe fn zero(start: NonNull<u8>, len: usize) {
    // SAFETY: only a large segment has so many bytes, and it is mapped unless it is borrowed.
    unsafe {
        match len > class_bytes(CLASSES - 1) && lock_unless_borrowed(start).is_some() {
            true => pages::zero(start, len),
            false => start.write_bytes(0, len),
        }
    }
}

fn lock_unless_borrowed(address: NonNull<u8>) -> Option<Guard> {
    lock().filter(|shared| shared.borrowed.find(address).is_err())
}
