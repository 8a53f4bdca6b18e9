//! Large segments, which are mapped as they are needed and can be cut, joined and lengthened.
//!
//! Freeing one gives the system its memory at once. Its addresses are kept for the next one until
//! they are part of a long run, because each hole costs one of the mappings that a process may have.
//!
//! Every segment here is whole pages, and LeakSanitizer knows it by its exact start and size.

use regionscope_tally::lock::Lock;

use super::free_list::FreeList;
use super::huge::{self, HUGE_PAGE};
use super::lsan;
use super::pages::Pages;
use crate::{Segment, SegmentSize, asan};

/// Unused addresses are unmapped in runs of this length. Reaching Linux's limit then takes 256 GB.
const LONG_RUN: usize = 4 << 20;

/// Addresses that are mapped, and have no memory behind them.
static UNUSED: Lock<FreeList> = Lock::new(FreeList::new());

fn pages_of(segment: &Segment) -> Pages {
    Pages { start: segment.start(), len: segment.size().bytes() }
}

fn map(size: SegmentSize) -> Option<Segment> {
    let pages = Pages::map(size.bytes())?;
    // SAFETY: the mapping is new, and has that size.
    Some(unsafe { Segment::new(pages.start, size) })
}

/// Maps a segment for a caller that has `filled` so many bytes of earlier ones.
pub(crate) fn allocate(size: SegmentSize, filled: usize) -> Option<Segment> {
    let huge = huge::are_worth_it(size.bytes(), filled).then(map_huge_page).flatten();
    let is_huge = huge.is_some();
    let segment = huge.or_else(|| UNUSED.lock_unless_held()?.take(size)).or_else(|| map(size))?;
    pages_of(&segment).advise_huge(is_huge);
    Some(segment)
}

/// Maps twice the size, and keeps the last aligned part, which usually borders on the one before.
fn map_huge_page() -> Option<Segment> {
    let mut before = map(SegmentSize::at_least(2 * HUGE_PAGE)?)?;
    let offset = HUGE_PAGE - before.start().addr().get() % HUGE_PAGE;
    let mut segment = split_off(&mut before, SegmentSize::at_least(offset)?);
    if offset < HUGE_PAGE {
        let after = split_off(&mut segment, SegmentSize::at_least(HUGE_PAGE)?);
        // SAFETY: the pages are new and unused.
        unsafe { unmap_or_keep(after) };
    }
    // SAFETY: as above.
    unsafe { unmap_or_keep(before) };
    Some(segment)
}

/// # Safety
///
/// `segment` must be made of pages from [`allocate`], and must not be used again.
pub(crate) unsafe fn free(segment: Segment) {
    huge::note_freed(segment.size().bytes());
    // SAFETY: the caller's promise is passed on. This is the slow part, so it comes before the lock.
    let is_kept = segment.size().bytes() < LONG_RUN && unsafe { pages_of(&segment).discard() };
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
    asan::unpoison(segment.start(), segment.size().bytes());
    // SAFETY: the caller is done with the pages.
    unsafe {
        if pages_of(&segment).unmap() {
            return true;
        }
        _ = pages_of(&segment).discard();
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

/// Leaves `size` bytes in `segment`, and returns the rest.
pub(crate) fn split_off(segment: &mut Segment, size: SegmentSize) -> Segment {
    lsan::stop_scanning(segment.start(), segment.size().bytes());
    let rest = segment.split_off(size);
    lsan::scan(segment.start(), size.bytes());
    lsan::scan(rest.start(), rest.size().bytes());
    rest
}

/// Makes the segment that follows `segment` a part of it.
pub(crate) fn join(segment: &mut Segment, next: Segment) {
    lsan::stop_scanning(segment.start(), segment.size().bytes());
    lsan::stop_scanning(next.start(), next.size().bytes());
    segment.join(next);
    lsan::scan(segment.start(), segment.size().bytes());
}

/// Makes a segment longer without copying it, if the system can move its pages.
///
/// # Safety
///
/// `segment` must be made of pages from [`allocate`]. Older pointers into it must not be used after
/// a success.
pub(crate) unsafe fn lengthen(segment: &mut Segment, size: SegmentSize) -> bool {
    // A segment from the pool's cache may have been a huge page. Its new end is seldom all used.
    pages_of(segment).advise_huge(false);
    // SAFETY: the caller's promise is passed on, and the new mapping replaces the old one.
    unsafe {
        let Some(pages) = pages_of(segment).remap(size.bytes()) else { return false };
        *segment = Segment::new(pages.start, size);
    }
    true
}
