//! Memory for the last report of a process whose allocator is locked for good, as it is when a signal
//! handler calls `exit` on top of it. The process is ending, so none of this memory is used again.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::SeqCst;

/// The most that is mapped. Only the pages that are used take memory.
#[cfg(unix)]
const MOST: usize = 1 << 30;

/// The part that is left. It is used from the end, which is null until the reserve is opened.
static START: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static END: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

/// From now on, `Heap` serves uncounted requests from fresh pages, and ignores uncounted frees.
///
/// # Safety
///
/// Only one thread may call this, and no block that is allocated uncounted afterwards may be freed or
/// resized while the counting is on.
#[cfg(unix)]
pub unsafe fn open() {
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
fn is_open() -> bool {
    !END.load(SeqCst).is_null()
}

/// What serves the uncounted requests of a `Heap` that wraps `heap`.
#[inline]
pub(crate) fn or<'a>(heap: &'a (impl GlobalAlloc + 'a)) -> &'a dyn GlobalAlloc {
    if is_open() { &Reserve } else { heap }
}

struct Reserve;

// SAFETY: each block is cut from the end of what is left, by one atomic step.
unsafe impl GlobalAlloc for Reserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let cut = |end: *mut u8| {
            let block =
                end.with_addr(end.addr().checked_sub(layout.size())? & !(layout.align() - 1));
            (block >= START.load(SeqCst)).then_some(block)
        };
        END.fetch_update(SeqCst, SeqCst, cut).ok().and_then(cut).unwrap_or(ptr::null_mut())
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}
