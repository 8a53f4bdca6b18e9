//! Reads words of the stack, and refuses any address that could fault.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::{io, ptr};

/// No system has smaller pages.
const PAGE: usize = 4096;

/// How much of a thread's stack its bounds vouch for. With no limit on its size, the main thread's
/// bounds reach down to the heap, over addresses that are not mapped.
const MOST_TRUSTED: usize = 64 << 20;

pub(super) struct StackMemory {
    /// The first address at which a word can be read, and at how many from there on.
    start: usize,
    length: usize,
    /// The program has switched to a stack of its own making, as fibers and `stacker` do. Its
    /// bounds are unknown, so the kernel is asked about each page.
    is_unbounded: bool,
}

impl StackMemory {
    /// The part of the calling thread's stack that is in use above `pointer`.
    #[inline(always)]
    pub(super) fn above(pointer: usize) -> Self {
        thread_local!(static BOUNDS: Cell<(usize, usize)> = const { Cell::new((0, 0)) });
        if BOUNDS.get() == (0, 0) {
            BOUNDS.set(thread_bounds());
        }
        let (low, high) = BOUNDS.get();
        let is_unbounded = !(low..high).contains(&pointer);
        let length = if is_unbounded { 0 } else { (high - pointer).saturating_sub(7) };
        Self { start: pointer, length, is_unbounded }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, address: usize) -> Option<usize> {
        if address.wrapping_sub(self.start) >= self.length {
            let page = self.is_unbounded.then(|| readable_page(address))??;
            (self.start, self.length) = (page, PAGE - 7);
        }
        Some(load(address))
    }
}

/// The start of the page that has an aligned address, if that can be read.
#[cold]
fn readable_page(address: usize) -> Option<usize> {
    let page = address - address % PAGE;
    // The kernel reads the new signal mask before it rejects the operation -1, so the error
    // tells whether the address can be read. It would skip the read for a null pointer.
    // SAFETY: the call always fails, and changes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, page, 0, 8) };
    let is_readable = io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL);
    (is_readable && page != 0 && address.is_multiple_of(8)).then_some(page)
}

/// Loads a word that may be padding, or belong to a value that is borrowed, which Rust may not read.
#[inline(always)]
fn load(address: usize) -> usize {
    let word;
    // SAFETY: `StackMemory::read` has checked that the word can be read. It need not be aligned.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, [{}]", lateout(reg) word, in(reg) address, options(nostack, readonly));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("ldr {}, [{}]", lateout(reg) word, in(reg) address, options(nostack, readonly));
    }
    word
}

/// The lowest and highest address of the thread's stack. They are 0 and 1 if the C library cannot
/// tell, as when its heap is full.
#[cold]
fn thread_bounds() -> (usize, usize) {
    // The request may have come from inside `pthread_getattr_np`, which then holds the thread's lock.
    if regionscope_tally::malloc::is_counted() {
        return (0, 1);
    }
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 1);
    // SAFETY: the attributes are read and destroyed only if the first call has made them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    let high = low.addr() + size;
    (high - size.min(MOST_TRUSTED), high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_stack_gives_nothing_outside_itself() {
        let (local, boxed) = (std::hint::black_box([7usize; 2]), Box::new(7usize));
        let address = local.as_ptr().expose_provenance();
        let mut stack = StackMemory::above(address);
        assert_eq!(stack.read(address), Some(7));
        for outside in [0, address - 8, address - 1, (&raw const *boxed).addr(), usize::MAX - 7] {
            assert_eq!(stack.read(outside), None);
        }
    }

    #[test]
    fn a_fibers_stack_gives_nothing_that_would_fault() {
        let fiber = vec![7usize; 2000];
        let address = fiber.as_ptr().expose_provenance();
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: this maps a new page, which nothing uses.
        let guard = unsafe { libc::mmap(ptr::null_mut(), PAGE, libc::PROT_NONE, flags, -1, 0) };
        let mut stack = StackMemory::above(address);
        assert_eq!(stack.read(address + 1999 * 8), Some(7));
        for outside in [0, 8, guard.addr(), usize::MAX - 7] {
            assert_eq!(stack.read(outside), None);
        }
    }
}
