//! Addresses that are set aside long before they have memory, on Unix and Windows.

use core::ffi::c_void;
use core::ptr::NonNull;

#[cfg(windows)]
use windows_sys::Win32::System::Memory as windows;

#[cfg(unix)]
use super::{lsan, pages::Pages, pages::page_size};
use crate::Segment;

/// Addresses become usable in steps of this size, which is a multiple of every system's page.
const STEP: usize = 2 << 20;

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
            let pages = Pages::map_with(len, libc::PROT_NONE)?;
            pages.advise_huge(false);
            lsan::scan(pages);
            pages.start
        };
        #[cfg(windows)]
        // SAFETY: the system picks the address, so no existing memory changes.
        let start = NonNull::new(unsafe {
            windows::VirtualAlloc(
                core::ptr::null(),
                len,
                windows::MEM_RESERVE,
                windows::PAGE_NOACCESS,
            )
        })?;
        Some(Self { start: start.cast(), len, usable: 0 })
    }

    fn offset_of(&self, part: &Segment) -> usize {
        part.start().addr().get() - self.start.addr().get()
    }

    fn at(&self, offset: usize) -> *mut c_void {
        self.start.as_ptr().wrapping_add(offset).cast()
    }

    /// Makes all up to the end of a `part` usable, and says whether the system allowed that.
    pub(crate) fn make_usable(&mut self, part: &Segment) -> bool {
        let bytes = self.offset_of(part) + part.size().bytes();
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

    /// Frees the memory of the whole pages in a `part`, if the system allows. They stay usable.
    ///
    /// # Safety
    ///
    /// It must hold nothing that is needed.
    pub(crate) unsafe fn discard(&self, part: &Segment) {
        let start = self.offset_of(part).next_multiple_of(page_size());
        let end = (self.offset_of(part) + part.size().bytes()).min(self.usable) / page_size()
            * page_size();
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
        #[cfg(unix)]
        lsan::stop_scanning(Pages { start: self.start, len: self.len });
        // SAFETY: the addresses are ours, and whoever uses them keeps the reservation alive.
        unsafe {
            #[cfg(unix)]
            libc::munmap(self.at(0), self.len);
            #[cfg(windows)]
            windows::VirtualFree(self.at(0), 0, windows::MEM_RELEASE);
        }
    }
}

#[cfg(windows)]
fn page_size() -> usize {
    4096
}
