//! What the `bumpalo` patch in `crates/bumpalo` needs of a region, beyond its public methods.

use alloc::vec::Vec;
use core::alloc::Layout;
use core::ptr::{self, NonNull};

use regionscope_segment::Segment;
use scopeguard::ScopeGuard;

pub use crate::allocator::Fallible;
pub use crate::methods::slices::promised;
use crate::raw::{HEADER, label_of};
use crate::{AllocErr, Region};

/// The largest minimum alignment that a `Bump` may have.
pub const MAX_MIN_ALIGN: usize = 16;

/// The bytes that a segment of one page can hand out.
const PAGE_CAPACITY: usize = Segment::ALIGN - HEADER;

// `align_cursor` relies on the first block of every segment being aligned already.
const _: () = assert!(HEADER.is_multiple_of(MAX_MIN_ALIGN));

/// Makes a refused collection of this region panic, where it would have aborted.
#[inline]
pub fn panic_when_refused(region: Region) -> Region {
    region.membership.panics_when_refused.set(true);
    region
}

/// Runs a collection's `try_reserve`, so that it gets its error in place of that panic.
#[inline]
pub(crate) fn without_panic<R>(region: &Region, try_reserve: impl FnOnce() -> R) -> R {
    let panics = &region.membership.panics_when_refused;
    let _restore = scopeguard::guard(panics.replace(false), |was| panics.set(was));
    try_reserve()
}

/// The room left in the current segment.
#[inline]
pub fn free_bytes(region: &Region) -> usize {
    if region.has_unused_kept_segment() { 0 } else { region.free_bytes() }
}

/// The bytes of the region's segments, minus their headers and what a small limit withholds.
pub fn capacity(region: &Region) -> usize {
    region.segment_bytes().saturating_sub(region.segments.headers()) - withheld(region)
}

/// The part of each segment that has been handed out. Some of its bytes were never written.
pub fn used_parts(region: &Region) -> Vec<NonNull<[u8]>> {
    region.used_parts()
}

/// Makes the next block start at a multiple of [`MAX_MIN_ALIGN`], unless it is empty.
#[inline]
pub fn align_cursor(region: &Region) {
    // The current segment ends at such a multiple, so the padding always fits.
    let padding = region.free_bytes() % MAX_MIN_ALIGN;
    if padding > 0 {
        region.alloc_layout(Layout::array::<u8>(padding).expect("a few bytes"));
    }
}

/// Takes room for a `Result`, so that the optimiser can build a large value there. The room is
/// taken back if `make` fails, unless it left something after it.
#[inline(always)]
pub fn try_in_place<T, E>(
    region: &Region,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<Result<&mut T, E>, AllocErr> {
    let slot: *mut Result<T, E> = region.try_alloc_with(make)?;
    // SAFETY: the block is new, so it is not null, and nothing else has seen it. An error is moved
    // out of it once, before it is given up.
    unsafe {
        let block = scopeguard::guard(slot, |slot| {
            let start = NonNull::new_unchecked(slot).cast();
            region.truncate(start, size_of::<Result<T, E>>(), 0, label_of::<Result<T, E>>());
        });
        match &mut *slot {
            Ok(value) => {
                ScopeGuard::into_inner(block);
                Ok(Ok(value))
            }
            Err(error) => Ok(Err(ptr::read(error))),
        }
    }
}

/// Sets the limit. One below a page, which would allow a region nothing, allows part of one page.
pub fn set_limit(region: &Region, limit: Option<usize>) {
    region.set_allocation_limit(limit);
    let limit = limit.unwrap_or(usize::MAX);
    if region.segment_bytes() == 0 && (MAX_MIN_ALIGN..Segment::ALIGN).contains(&limit) {
        take_despite_limit(region, limit.min(PAGE_CAPACITY));
    } else if withheld(region) > 0 {
        // Room that is in use is never taken away, as a chunk's would not be.
        let is_used = region.bytes_allocated() > 0;
        offer(region, if is_used { limit.max(PAGE_CAPACITY - withheld(region)) } else { limit });
    }
}

/// Frees everything. The region keeps its capacity if its limit would not let it take that again,
/// since a `Bump` of fixed size is made by `with_capacity` and a limit that is no higher.
#[inline]
pub fn reset(region: &mut Region) {
    #[cold]
    fn reset_and_keep_capacity(region: &mut Region) {
        let before = capacity(region);
        region.reset();
        take_despite_limit(region, before);
    }

    if region.allocation_limit().is_some_and(|limit| limit < region.segment_bytes()) {
        reset_and_keep_capacity(region);
    } else {
        region.reset();
    }
}

/// Starts a segment with room for `bytes`. If memory has run out, the next request reports that.
fn take_despite_limit(region: &Region, bytes: usize) {
    let allowed = &region.limit_in(region.family()).allowed;
    let limit = allowed.take();
    // Blocks that have since been freed may have raised the size of the next segment.
    region.restart_growth();
    if region.start_segment(bytes).is_ok() && region.segment_bytes() == Segment::ALIGN {
        offer(region, bytes);
    }
    region.note_space();
    allowed.set(limit);
}

/// The bytes at the end of the current segment that [`offer`] has put out of reach.
fn withheld(region: &Region) -> usize {
    region.segments.end() - region.end.get()
}

/// Lets the region use about `bytes` of its current segment, which must be a single page.
fn offer(region: &Region, bytes: usize) {
    let page_end = region.segments.end();
    let withheld = PAGE_CAPACITY.saturating_sub(bytes).next_multiple_of(MAX_MIN_ALIGN);
    region.end.set(page_end - withheld);
    // The slow path opens the fast path again, up to the new end.
    region.close_fast_path();
}
