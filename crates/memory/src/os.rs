//! Every call that gets memory from the system or gives it back.

use core::ptr::NonNull;

use crate::{Segment, SegmentSize, asan};

/// Gets a segment from the system.
pub(crate) fn allocate(size: SegmentSize) -> Option<Segment> {
    #[cfg(all(feature = "std", unix))]
    if unix::is_mapped(size) {
        return unix::map(size);
    }
    // SAFETY: a segment's size is never zero.
    let start = NonNull::new(unsafe { alloc::alloc::alloc(size.layout()) })?;
    // SAFETY: the block is new, and has a segment's layout.
    Some(unsafe { Segment::new(start, size) })
}

/// Gives a segment back to the system.
///
/// # Safety
///
/// `segment` must have come from [`allocate`], and must not be used again.
pub(crate) unsafe fn free(segment: Segment) {
    asan::unpoison(segment.start(), segment.size().bytes());
    #[cfg(all(feature = "std", unix))]
    if unix::is_mapped(segment.size()) {
        // SAFETY: `allocate` mapped a segment of this size.
        return unsafe { unix::unmap(segment) };
    }
    // SAFETY: `allocate` took a segment of this size from the global allocator.
    unsafe { alloc::alloc::dealloc(segment.start().as_ptr(), segment.size().layout()) }
}

#[cfg(all(feature = "std", unix))]
pub(crate) mod unix {
    use core::ptr::{self, NonNull};

    use libc::{MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};

    use crate::{Segment, SegmentSize};

    /// Mappings are multiples of this, which is a multiple of every common page size.
    const GRANULE: usize = 64 << 10;
    const HUGE_PAGE: usize = 2 << 20;

    /// Small segments come from the heap: a process may have only so many mappings.
    pub(super) fn is_mapped(size: SegmentSize) -> bool {
        size.bytes() >= GRANULE && !cfg!(miri)
    }

    fn mapped_len(size: SegmentSize) -> usize {
        size.bytes().next_multiple_of(GRANULE)
    }

    /// Maps a segment. On Linux, one that can hold a huge page is aligned to one and asks for them.
    pub(crate) fn map(size: SegmentSize) -> Option<Segment> {
        let len = mapped_len(size);
        let slack = if cfg!(target_os = "linux") && len >= HUGE_PAGE { HUGE_PAGE } else { 0 };
        let (access, flags) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON);
        // SAFETY: the kernel picks the address, so no existing memory changes.
        let mut start = unsafe { libc::mmap(ptr::null_mut(), len + slack, access, flags, -1, 0) };
        if start == MAP_FAILED {
            return None;
        }
        if slack > 0 {
            let head = start.addr().wrapping_neg() % HUGE_PAGE;
            // SAFETY: all three ranges lie in the new mapping, which nothing uses yet. A call that
            // fails costs address space or speed, never validity.
            unsafe {
                if head > 0 {
                    libc::munmap(start, head);
                }
                start = start.byte_add(head);
                libc::munmap(start.byte_add(len), slack - head);
                #[cfg(target_os = "linux")]
                libc::madvise(start, len, libc::MADV_HUGEPAGE);
            }
        }
        // SAFETY: the mapping is new, page-aligned and at least `size` bytes long.
        Some(unsafe { Segment::new(NonNull::new(start.cast())?, size) })
    }

    /// # Safety
    ///
    /// `segment` must have come from [`map`], and must not be used again.
    pub(super) unsafe fn unmap(segment: Segment) {
        // SAFETY: this is the range that `map` kept, and the caller is done with it.
        unsafe { libc::munmap(segment.start().as_ptr().cast(), mapped_len(segment.size())) };
    }

    /// Frees a segment's memory but keeps its addresses, which fault from now on.
    ///
    /// # Safety
    ///
    /// As for [`unmap`].
    pub(crate) unsafe fn seal(segment: Segment) {
        let (start, len) = (segment.start().as_ptr().cast(), mapped_len(segment.size()));
        // SAFETY: this replaces only the range that `map` kept, and the caller is done with it.
        unsafe { libc::mmap(start, len, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) };
    }
}
