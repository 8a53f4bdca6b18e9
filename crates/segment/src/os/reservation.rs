//! Addresses that are set aside long before they have memory, on Unix and Windows.

use core::ffi::c_void;
use core::ops::Range;
use core::ptr::{self, NonNull};

#[cfg(windows)]
use windows_sys::Win32::System::Memory as windows;

#[cfg(unix)]
use super::{
    huge,
    pages::{Pages, page_size},
};

/// Addresses become usable in steps of this size, which is a multiple of every system's page.
pub(crate) const STEP: usize = 2 << 20;

pub(crate) struct Reservation {
    pub(crate) start: NonNull<u8>,
    pub(crate) len: usize,
    /// How many of the first bytes may be touched. The rest count against no limit on memory.
    usable: usize,
}

// SAFETY: a reservation is the only owner of its addresses, which hold plain bytes.
unsafe impl Send for Reservation {}

impl Reservation {
    /// Reserves `wanted` bytes, a multiple of [`STEP`]. A process that may not have so many more
    /// addresses, as under `ulimit -v`, gives half of what it has left, so that its heap can still grow.
    pub(crate) fn up_to(wanted: usize) -> Option<Self> {
        Self::new(wanted).or_else(|| {
            let (mut fits, mut fails) = (0, wanted / STEP);
            while fails - fits > 1 {
                let steps = fits.midpoint(fails);
                if Self::new(steps * STEP).is_some() { fits = steps } else { fails = steps }
            }
            Self::new(fits.div_ceil(2) * STEP)
        })
    }

    fn new(len: usize) -> Option<Self> {
        #[cfg(unix)]
        let start = {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
            // SAFETY: the kernel picks the address, so no existing memory changes.
            let start = unsafe { libc::mmap(ptr::null_mut(), len, libc::PROT_NONE, flags, -1, 0) };
            let pages = Pages::from_call(start, len)?;
            pages.advise_huge(false);
            pages.start
        };
        #[cfg(windows)]
        // SAFETY: the system picks the address, so no existing memory changes.
        let start = NonNull::new(unsafe {
            windows::VirtualAlloc(ptr::null(), len, windows::MEM_RESERVE, windows::PAGE_NOACCESS)
        })?;
        Some(Self { start: start.cast(), len, usable: 0 })
    }

    fn at(&self, offset: usize) -> *mut c_void {
        self.start.as_ptr().wrapping_add(offset).cast()
    }

    /// Makes the first `bytes` usable, and says whether the system allowed that.
    pub(crate) fn make_usable(&mut self, bytes: usize) -> bool {
        if bytes > self.usable {
            let end = bytes.next_multiple_of(STEP).min(self.len);
            let (start, len) = (self.at(self.usable), end - self.usable);
            #[cfg(unix)]
            // SAFETY: the pages are ours, and nothing has used them.
            let has_worked =
                unsafe { libc::mprotect(start, len, libc::PROT_READ | libc::PROT_WRITE) == 0 };
            #[cfg(windows)]
            // SAFETY: the pages are ours, and nothing has used them.
            let has_worked = unsafe {
                !windows::VirtualAlloc(start, len, windows::MEM_COMMIT, windows::PAGE_READWRITE)
                    .is_null()
            };
            if has_worked {
                self.usable = end;
            }
        }
        bytes <= self.usable
    }

    /// Allows or forbids a huge page for the `len` bytes at `offset`, if they are the size of one.
    #[cfg_attr(windows, expect(unused_variables, reason = "only Linux is asked"))]
    pub(crate) fn advise_huge(&self, offset: usize, len: usize, is_huge: bool) {
        #[cfg(unix)]
        if len == huge::HUGE_PAGE {
            Pages { start: self.start.map_addr(|it| it.saturating_add(offset)), len }
                .advise_huge(is_huge);
        }
    }

    /// Frees the memory of the whole pages among `bytes`, if the system allows. They stay usable.
    ///
    /// # Safety
    ///
    /// The bytes must hold nothing that is needed.
    pub(crate) unsafe fn discard(&self, bytes: Range<usize>) {
        let start = bytes.start.next_multiple_of(page_size());
        let end = bytes.end.min(self.usable) / page_size() * page_size();
        if let Some(len @ 1..) = end.checked_sub(start) {
            // SAFETY: the pages are ours and usable, and the caller is done with them.
            unsafe {
                #[cfg(unix)]
                let _ = Pages { start: self.start.add(start), len }.discard();
                #[cfg(windows)]
                windows::DiscardVirtualMemory(self.at(start), len);
            }
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        crate::asan::unpoison(self.start, self.usable);
        // SAFETY: the addresses are ours, and whoever uses them keeps the reservation alive.
        unsafe {
            #[cfg(unix)]
            let _ = Pages { start: self.start, len: self.len }.unmap();
            #[cfg(windows)]
            windows::VirtualFree(self.at(0), 0, windows::MEM_RELEASE);
        }
    }
}

/// Whether a segment of `bytes`, for a region that has `filled` so many, is to be one huge page.
#[cfg_attr(windows, expect(unused_variables, reason = "only Linux is asked"))]
pub(crate) fn wants_huge_page(bytes: usize, filled: usize) -> bool {
    #[cfg(unix)]
    return huge::are_worth_it(bytes, filled);
    #[cfg(windows)]
    false
}

#[cfg(windows)]
fn page_size() -> usize {
    4096
}
