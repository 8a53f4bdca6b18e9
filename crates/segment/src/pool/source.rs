//! Where the pool's own memory comes from, and goes back to.

use crate::class::{class_of, is_large};
use crate::os::heap;
#[cfg(maps)]
use crate::os::{large, slabs};
use crate::{Segment, SegmentSize, UsageCounter};

/// All that the pool holds, cached or lent.
pub(super) static HELD: UsageCounter = UsageCounter::new();

/// `size` rounded up to its class, or to whole pages if it is large.
pub(super) fn rounded(size: SegmentSize) -> SegmentSize {
    match is_large(size) {
        #[cfg(maps)]
        true => crate::os::pages::whole_pages(size),
        #[cfg(not(maps))]
        true => size,
        false => SegmentSize::doubled(class_of(size)),
    }
}

/// Takes a segment of a rounded size. Under AddressSanitizer small ones are on the heap, which is where
/// it looks for leaks.
pub(super) fn take(size: SegmentSize, _filled: usize) -> Option<Segment> {
    let segment = match size {
        #[cfg(maps)]
        _ if is_large(size) => large::allocate(size, _filled, HELD.bytes()),
        #[cfg(maps)]
        _ if !cfg!(asan) => slabs::allocate(size),
        _ => heap::allocate(size),
    };
    segment.inspect(|_| HELD.add(size))
}

/// # Safety
///
/// `segment` must be unused memory from [`take`]: a whole segment, or any run of pages of mapped ones
/// that `_were_large`.
pub(super) unsafe fn give_back(segment: Segment, _were_large: bool) {
    HELD.sub(segment.size());
    // SAFETY: `take` got it from there, and the caller is done with it.
    unsafe {
        #[cfg(maps)]
        if _were_large {
            return large::free(segment);
        } else if !cfg!(asan) {
            return slabs::free(segment);
        }
        heap::free(segment);
    }
}
