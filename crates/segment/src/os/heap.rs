//! Segments from the global allocator.

use alloc::alloc::{alloc, dealloc};
use core::ptr::NonNull;

use regionscope_tally::uncounted;

use crate::{Segment, SegmentSize, asan};

pub(crate) fn allocate(size: SegmentSize) -> Option<Segment> {
    // SAFETY: a segment's size is never zero.
    let start = NonNull::new(uncounted(|| unsafe { alloc(size.layout()) }))?;
    // A region's fast path relies on there being no segment in the last page of the address space.
    // Only one below a page could lie there, and it is left unused.
    if start.addr().get() >= Segment::ALIGN.wrapping_neg() {
        return allocate(size);
    }
    // SAFETY: the block is new, and has a segment's layout.
    Some(unsafe { Segment::new(start, size) })
}

/// # Safety
///
/// `segment` must have come from [`allocate`], and must not be used again.
pub(crate) unsafe fn free(segment: Segment) {
    asan::unpoison(segment.start(), segment.size().bytes());
    // SAFETY: `allocate` took the block from the global allocator, with this layout.
    uncounted(|| unsafe { dealloc(segment.start().as_ptr(), segment.size().layout()) });
}
