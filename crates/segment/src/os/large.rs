//! Large segments, which are mapped as they are needed and can be cut, joined and lengthened.
//!
//! Freeing one gives the system its memory at once. Its addresses are kept for the next one until
//! they are part of a long run, because each hole costs one of the mappings that a process may have.
//!
//! Every segment here is whole pages.

use regionscope_tally::lock::Lock;

use super::free_list::FreeList;
use super::huge;
use super::pages::Pages;
use crate::{Segment, SegmentSize, asan};

/// Unused addresses are unmapped in runs of this length. Reaching Linux's limit then takes 256 GB.
const LONG_RUN: usize = 4 << 20;

/// Addresses that are mapped and poisoned, and have no memory behind them.
static UNUSED: Lock<FreeList> = Lock::new(FreeList::new());

fn map(size: SegmentSize) -> Option<Segment> {
    // SAFETY: the mapping is new, and has that size.
    Pages::map(size.bytes()).map(|pages| unsafe { Segment::new(pages.start, size) })
}

/// Maps a segment for a caller that has `filled` so many of the bytes that its provider has `lent`.
pub(crate) fn allocate(size: SegmentSize, filled: usize, lent: usize) -> Option<Segment> {
    if huge::are_worth_it(size, filled, lent)
        && let Some(run) = map(huge::TWO_PAGES)
    {
        // SAFETY: the pages are new and unused.
        return Some(huge::cut_from(run, |rest| _ = unsafe { unmap_or_keep(rest) }))
            .inspect(huge::fill);
    }
    let unused = UNUSED.lock_unless_held().and_then(|mut unused| unused.take_to_fill(size, filled));
    let segment = unused.or_else(|| map(size))?;
    Pages::of(&segment).advise_huge(false);
    asan::unpoison(segment.start(), size.bytes());
    Some(segment)
}

/// # Safety
///
/// `segment` must be made of pages from [`allocate`], and must not be used again.
pub(crate) unsafe fn free(segment: Segment) {
    asan::poison(segment.start(), segment.size().bytes());
    // SAFETY: the caller's promise is passed on. This is the slow part, so it comes before the lock.
    let is_kept = segment.size().bytes() < LONG_RUN && unsafe { Pages::of(&segment).discard() };
    let to_unmap = match is_kept.then(|| UNUSED.lock_unless_held()).flatten() {
        Some(mut unused) => {
            unused.insert(segment).map_or_else(Some, |run| unused.take_if_at_least(run, LONG_RUN))
        }
        None => Some(segment),
    };
    if let Some(segment) = to_unmap {
        // SAFETY: it is the caller's segment, or made of unused ones.
        unsafe { unmap_or_keep(segment) };
    }
}

/// Says whether the addresses are gone. Those that the system refuses can be used or tried again.
///
/// # Safety
///
/// As for [`free`].
unsafe fn unmap_or_keep(segment: Segment) -> bool {
    // SAFETY: the caller is done with the pages.
    unsafe {
        if Pages::of(&segment).unmap() {
            return true;
        }
        _ = Pages::of(&segment).discard();
    }
    if let Some(mut unused) = UNUSED.lock_unless_held() {
        _ = unused.insert(segment);
    }
    false
}

/// Unmaps the unused addresses, until the system refuses.
pub(crate) fn trim() {
    let next = || {
        let mut unused = UNUSED.lock_unless_held()?;
        unused.shrink_if_empty();
        unused.take_if_at_least(0, 0)
    };
    // SAFETY: the list holds only unused pages from `allocate`.
    while next().is_some_and(|segment| unsafe { unmap_or_keep(segment) }) {}
}
