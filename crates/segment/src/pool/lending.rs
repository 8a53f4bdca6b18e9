//! Lending and taking back the segments that a thread's own cache cannot.
//!
//! A request is served by the first of these that has memory for it: the shared caches, the heap's
//! idle pages, and the system.

use core::ptr::NonNull;

use regionscope_tally::lock::LockGuard;

use super::borrowed::HeapBlock;
use super::local::ThreadCache;
use super::shared::{SOURCE, Shared, THREAD_FLOOR, give_back, lock, shrink_to_fit, trim_uninvited};
use crate::class::{self, class_of, is_large};
use crate::os::ARE_LARGE_SEGMENTS_MAPPED;
#[cfg(unix)]
use crate::os::large;
use crate::{Segment, SegmentProvider, SegmentSize};

/// A smaller request leaves the first [`THREAD_FLOOR`] bytes of its thread's cache alone.
const WORTH_EVICTING: usize = 32 << 10;

/// Up to this size, large blocks of the heap are rounded as if they had a class.
const LARGEST_ROUNDED: usize = 32 << 20;

/// `size` rounded up to its class. A large mapping is rounded up to whole pages. A large block of
/// the heap cannot be cut, so it gets a size that more requests can share.
pub(super) fn rounded(size: SegmentSize) -> SegmentSize {
    #[cfg(unix)]
    if is_large(size) && ARE_LARGE_SEGMENTS_MAPPED {
        return crate::os::pages::whole_pages(size);
    }
    if size.bytes() <= LARGEST_ROUNDED { class::rounded(size) } else { size }
}

#[cold]
pub(super) fn acquire(size: SegmentSize, filled: usize) -> Option<NonNull<u8>> {
    let mut shared = lock()?;
    let cached = match is_large(size) {
        true => shared.large.take(rounded(size)).map(|segment| segment.start()),
        false => shared.bins.pop(class_of(size)),
    };
    if cached.is_some() {
        shared.lent = shared.lent.wrapping_add(size.bytes());
        return cached;
    }
    // AddressSanitizer would see a block of the heap as one allocation.
    if is_large(size) && ARE_LARGE_SEGMENTS_MAPPED && !cfg!(asan) {
        drop(shared);
        if let Some(start) = borrow(size) {
            return Some(start);
        }
        shared = lock()?;
    }
    make_way(shared, size, rounded(size).bytes());
    let filled = if size == rounded(size) { filled } else { 0 };
    let fresh = || SOURCE.acquire_to_fill(rounded(size), filled).ok();
    // Memory that sits in a cache must not be the reason for a refusal.
    let segment = fresh().or_else(|| {
        trim_uninvited();
        fresh()
    })?;
    count_lent(size.bytes());
    Some(segment.start())
}

/// Takes a large segment from the heap, if that needs no fresh memory.
fn borrow(size: SegmentSize) -> Option<NonNull<u8>> {
    let block = HeapBlock::new(rounded(size))?;
    let start = block.segment_start();
    if !block.is_in_memory() {
        block.decline();
        return None;
    }
    let mut shared = lock()?;
    if let Err(block) = shared.borrowed.insert(block) {
        drop((shared, block));
        return None;
    }
    shared.lent = shared.lent.wrapping_add(size.bytes());
    SOURCE.counter.add(rounded(size));
    Some(start)
}

/// Whether the segment that holds `address` may be a block of the heap.
pub(super) fn may_be_borrowed(address: NonNull<u8>) -> bool {
    lock().is_none_or(|shared| shared.borrowed.contains(address))
}

/// Resizes a large segment without copying it, unless that is impossible or would take fresh memory
/// while a cached segment could hold the copy. Both sizes are rounded ones.
///
/// # Safety
///
/// As for [`SegmentProvider::resize`].
#[cfg(unix)]
pub(super) unsafe fn resize(segment: &mut Segment, size: SegmentSize) -> bool {
    if !ARE_LARGE_SEGMENTS_MAPPED || !is_large(segment.size().min(size)) {
        return false;
    }
    let Some(mut shared) = lock().filter(|shared| !shared.borrowed.contains(segment.start()))
    else {
        return false;
    };
    let old = segment.size();
    let Some(more) = size.beyond(old) else {
        // SAFETY: the caller gives up the end of a segment that the pool lent.
        unsafe { keep_large(shared, large::split_off(segment, size)) };
        return true;
    };
    if shared.large.bytes_after(segment) < more.bytes() && shared.large.can_serve(size) {
        return false;
    }
    if let Some(next) = shared.large.take_after(segment, more) {
        large::join(segment, next);
    }
    let Some(missing) = size.beyond(segment.size()) else { return true };
    make_way(shared, size, missing.bytes());
    // SAFETY: the segment is made of `SOURCE`'s pages, and those that were joined to it are unused.
    unsafe {
        if SOURCE.resize(segment, size) {
            return true;
        }
        if segment.size() > old {
            SOURCE.release_large(large::split_off(segment, old));
        }
    }
    false
}

/// Gives the system cached segments that could not serve a request for a segment of `size`, so that
/// they do not lie idle beside the `fresh` bytes that it is about to take.
///
/// A request for bytes that were evicted themselves shows a loop that needs both sizes, and would
/// never stop faulting. Nothing makes way for it, unless the program is using more than ever before.
/// The caches then give up twice as much, so that they dwindle as the peak rises.
fn make_way(mut shared: LockGuard<'static, Shared>, size: SegmentSize, fresh: usize) {
    let demand = if is_large(size) { &mut shared.large_demand } else { &mut shared.small_demand };
    let was_evicted = demand.note_miss(fresh);
    let in_use = shared.bytes_in_use().saturating_add(fresh);
    let to_free =
        if in_use > shared.most_in_use { fresh.saturating_mul(2) } else { fresh - was_evicted };
    shared.most_in_use = shared.most_in_use.max(in_use);
    let of_large = to_free.min(shared.large.bytes());
    shared.large_demand.note_evicted(of_large);
    let lacking = (to_free - of_large).saturating_sub(shared.bins.bytes());
    if let Some(own) = ThreadCache::current().filter(|_| lacking > 0) {
        // SAFETY: this thread owns the cache and holds the lock.
        unsafe {
            let cached = own.bins().bytes();
            let least = if fresh < WORTH_EVICTING { cached.min(THREAD_FLOOR) } else { 0 };
            shared.set_quota(own, cached.saturating_sub(lacking).max(least));
        }
    }
    let of_small = (to_free - of_large).min(shared.bins.bytes());
    shared.small_demand.note_evicted(of_small);
    give_back(shared, of_small, of_large);
}

/// `bytes` wraps for a segment that has shrunk.
pub(super) fn count_lent(bytes: usize) {
    let Some(mut shared) = lock() else { return };
    shared.lent = shared.lent.wrapping_add(bytes);
}

/// Takes back a segment that the calling thread's cache had no room for.
///
/// # Safety
///
/// As for [`SegmentProvider::release`].
#[cold]
pub(super) unsafe fn release(segment: Segment) {
    let (Some(mut shared), size) = (lock(), segment.size()) else { return };
    shared.lent = shared.lent.wrapping_sub(size.bytes());
    if is_large(size)
        && let Some(block) = shared.borrowed.remove(segment.start())
    {
        SOURCE.counter.sub(rounded(size));
        // The heap is called without the lock.
        return drop((shared, block));
    }
    // SAFETY: the segment has all the bytes of its rounded size. The caller's promise is passed on.
    unsafe {
        if is_large(size) {
            return keep_large(shared, segment.with_size(rounded(size)));
        }
        shared.small_demand.end_round();
        shared.push(class_of(size), segment.start());
    }
    shrink_to_fit(shared);
}

/// # Safety
///
/// `segment` must be unused memory of `SOURCE` that was, or was part of, a large segment.
unsafe fn keep_large(mut shared: LockGuard<'static, Shared>, segment: Segment) {
    shared.large_demand.end_round();
    match shared.large.insert(segment) {
        Ok(_) => shrink_to_fit(shared),
        Err(segment) => {
            drop(shared);
            // SAFETY: the caller's promise is passed on.
            unsafe { SOURCE.release_large(segment) };
        }
    }
}
