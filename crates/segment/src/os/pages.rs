//! The memory calls of Unix. Any of them can fail, if only because a process may have no more than
//! so many mappings, so each says whether it worked.

use core::ffi::c_int;
use core::ptr::{self, NonNull};

use libc::{MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};

use crate::{Segment, SegmentSize, asan};

const PRIVATE: c_int = MAP_PRIVATE | MAP_ANON;

/// The size of the system's pages: 4 kB on x86-64, and up to 64 kB on Arm.
pub(crate) fn page_size() -> usize {
    // SAFETY: the call only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// `size` rounded up to whole pages. A size so large that it cannot be is refused by the system.
pub(crate) fn whole_pages(size: SegmentSize) -> SegmentSize {
    SegmentSize::at_least(size.bytes().next_multiple_of(page_size())).unwrap_or(size)
}

/// Whether the page that holds `_address` is known to be resident.
pub(crate) fn is_in_memory(_address: usize) -> bool {
    #[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
    {
        let (page, mut state) = (ptr::without_provenance_mut(_address & !(page_size() - 1)), 0);
        // SAFETY: the call does not touch the page, and writes one byte for it.
        unsafe { libc::mincore(page, 1, &mut state) == 0 && state & 1 == 1 }
    }
    #[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
    false
}

/// Sets bytes to zero. If their pages are not in memory, as in a new mapping, they stay out of it.
/// Pages that are in memory are written, which is faster than faulting them in again.
///
/// # Safety
///
/// The bytes must be the caller's, from [`Pages::map`], and span at least two pages.
pub(crate) unsafe fn zero(start: NonNull<u8>, len: usize) {
    let head = start.addr().get().wrapping_neg() % page_size();
    let tail = (len - head) % page_size();
    // SAFETY: every byte is the caller's. A discarded page of a private mapping reads as zero.
    unsafe {
        let whole = Pages { start: start.add(head), len: len - head - tail };
        if is_in_memory(whole.start.addr().get()) || !whole.discard() {
            return start.write_bytes(0, len);
        }
        start.write_bytes(0, head);
        start.add(len - tail).write_bytes(0, tail);
    }
}

/// A run of pages. The system rounds its length up to whole ones.
#[derive(Clone, Copy)]
pub(crate) struct Pages {
    pub(crate) start: NonNull<u8>,
    pub(crate) len: usize,
}

impl Pages {
    pub(crate) fn of(segment: &Segment) -> Self {
        Self { start: segment.start(), len: segment.size().bytes() }
    }

    /// Maps `len` bytes, which take no memory until they are touched.
    pub(crate) fn map(len: usize) -> Option<Self> {
        Self::map_with(len, PROT_READ | PROT_WRITE)
    }

    pub(super) fn map_with(len: usize, access: c_int) -> Option<Self> {
        // SAFETY: the kernel picks the address, so no existing memory changes.
        Self::from_call(unsafe { libc::mmap(ptr::null_mut(), len, access, PRIVATE, -1, 0) }, len)
    }

    fn from_call(start: *mut libc::c_void, len: usize) -> Option<Self> {
        NonNull::new(start.cast()).filter(|_| start != MAP_FAILED).map(|start| Self { start, len })
    }

    /// Asks Linux for huge pages, or forbids them: some systems use them wherever they fit. This
    /// fails on a kernel that has none, which is harmless.
    pub(crate) fn advise_huge(self, _is_huge: bool) {
        #[cfg(target_os = "linux")]
        {
            let advice = if _is_huge { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
            // SAFETY: neither advice changes what the pages hold.
            unsafe { libc::madvise(self.start.as_ptr().cast(), self.len, advice) };
        }
    }

    /// Brings all the pages into memory. Where that fails, as it does before Linux 5.14, they come when they
    /// are touched.
    ///
    /// The last comes first, because Linux clears a huge page towards the address that was asked for, and
    /// clearing upwards can be twice as fast.
    pub(crate) fn populate(self) {
        #[cfg(target_os = "linux")]
        for skipped in [self.len - page_size(), 0] {
            let start = self.start.as_ptr().wrapping_add(skipped);
            // SAFETY: the advice does not change what the pages hold.
            unsafe { libc::madvise(start.cast(), self.len - skipped, libc::MADV_POPULATE_WRITE) };
        }
    }

    /// Frees the memory, and keeps the addresses usable.
    ///
    /// # Safety
    ///
    /// The pages must be the caller's, from [`map`](Self::map), and hold nothing that is needed.
    #[must_use]
    pub(crate) unsafe fn discard(self) -> bool {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if cfg!(any(target_os = "linux", target_os = "android")) {
                libc::madvise(self.start.as_ptr().cast(), self.len, libc::MADV_DONTNEED) == 0
            } else {
                // Other systems may take that advice late, or never.
                self.replace(PROT_READ | PROT_WRITE)
            }
        }
    }

    /// Frees the memory and keeps the addresses, which fault from now on.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard). The pages must be a whole mapping, and not be used again.
    #[must_use]
    pub(crate) unsafe fn seal(self) -> bool {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.replace(PROT_NONE) }
    }

    /// # Safety
    ///
    /// As for [`discard`](Self::discard).
    unsafe fn replace(self, access: c_int) -> bool {
        let start = self.start.as_ptr().cast();
        // SAFETY: this replaces only pages that the caller is done with.
        unsafe { libc::mmap(start, self.len, access, PRIVATE | MAP_FIXED, -1, 0) != MAP_FAILED }
    }

    /// Frees the memory and the addresses.
    ///
    /// # Safety
    ///
    /// As for [`discard`](Self::discard), and the pages must not be used again if this succeeds.
    #[must_use]
    pub(crate) unsafe fn unmap(self) -> bool {
        asan::unpoison(self.start, self.len);
        // SAFETY: the caller's promise is passed on.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) == 0 }
    }

    /// Lengthens the run without copying it, at a new address if need be. Only Linux can.
    ///
    /// # Safety
    ///
    /// The pages must be the caller's, from [`map`](Self::map), and their old addresses must not be
    /// used again if this succeeds.
    pub(crate) unsafe fn remap(self, _len: usize) -> Option<Self> {
        #[cfg(target_os = "linux")]
        {
            let start = self.start.as_ptr().cast();
            // SAFETY: the caller's promise is passed on.
            Self::from_call(
                unsafe { libc::mremap(start, self.len, _len, libc::MREMAP_MAYMOVE) },
                _len,
            )
        }
        #[cfg(not(target_os = "linux"))]
        None
    }
}
