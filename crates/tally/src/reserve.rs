//! Memory for the last report of a process whose allocator is locked for good, as it is when a signal
//! handler calls `exit` on top of it. The process is ending, so none of this memory is used again.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

/// The most that is mapped. Only the pages that are used take memory.
#[cfg(unix)]
const MOST: usize = 1 << 30;

/// The part that is left. It is used from the end, which is null until the reserve is opened.
static START: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static END: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

/// The thread that has opened it.
static OWNER: AtomicUsize = AtomicUsize::new(0);

fn this_thread() -> usize {
    #[cfg(unix)]
    // SAFETY: the call has no preconditions.
    return unsafe { libc::pthread_self() } as usize;
    #[cfg(not(unix))]
    0
}

/// From now on, `Heap` serves the calling thread's uncounted requests from fresh pages. It ignores every
/// thread's uncounted frees, since those may be of such blocks.
///
/// # Safety
///
/// Only one thread may call this, and no block that it allocates uncounted afterwards may be freed or
/// resized while the counting is on.
#[cfg(unix)]
pub unsafe fn open() {
    OWNER.store(this_thread(), SeqCst);
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    for size in (0..12).map(|halvings| MOST >> halvings).take_while(|_| !is_open()) {
        // SAFETY: the system chooses an address that nothing uses.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, flags, -1, 0) };
        if start != libc::MAP_FAILED {
            START.store(start.cast(), SeqCst);
            END.store(start.cast::<u8>().wrapping_add(size), SeqCst);
        }
    }
}

#[inline]
pub(crate) fn is_open() -> bool {
    !END.load(SeqCst).is_null()
}

/// What serves the uncounted requests of a `Heap` that wraps `heap`.
#[inline]
pub(crate) fn or<A: GlobalAlloc>(heap: &A) -> &dyn GlobalAlloc {
    // SAFETY: the wrapper is transparent.
    if is_open() { unsafe { &*ptr::from_ref(heap).cast::<Reserve<A>>() } } else { heap }
}

#[repr(transparent)]
struct Reserve<A>(A);

// SAFETY: each block is the heap's, or is cut from the end of what is left by one atomic step.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Reserve<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Another thread may be running the program's code, which frees its blocks with the counting on.
        if this_thread() != OWNER.load(SeqCst) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.0.alloc(layout) };
        }
        let cut = |end: *mut u8| {
            let block =
                end.with_addr(end.addr().checked_sub(layout.size())? & !(layout.align() - 1));
            (block >= START.load(SeqCst)).then_some(block)
        };
        END.fetch_update(SeqCst, SeqCst, cut).ok().and_then(cut).unwrap_or(ptr::null_mut())
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[cfg(all(test, unix))]
mod tests {
    use std::alloc::System;

    use super::*;

    #[test]
    fn only_the_thread_that_opened_the_reserve_gets_its_memory() {
        let is_from_reserve = || {
            // SAFETY: the size is not zero.
            let block = unsafe { or(&System).alloc(Layout::new::<u64>()) };
            let is_from_reserve = block == END.load(SeqCst);
            // SAFETY: any other block is the system's.
            (!is_from_reserve).then(|| unsafe { System.dealloc(block, Layout::new::<u64>()) });
            is_from_reserve
        };
        // SAFETY: these tests do not install `Heap`, so no other block comes from the reserve.
        unsafe { open() };
        assert!(is_from_reserve());
        assert!(!std::thread::spawn(is_from_reserve).join().unwrap());
    }
}
