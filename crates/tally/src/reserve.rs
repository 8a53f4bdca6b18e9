//! Memory for making a report when the program's allocator cannot be asked.
//!
//! A dying program's heap may be full, or locked by the very thread that a signal has stopped. So
//! `Heap` serves the one thread that makes such reports from address space that was set aside when
//! the profile began. Its pages are not resident until then.
//!
//! Each block is noted in [`sampled`], so that whoever frees it leaves the short path and asks here.

#![cfg_attr(not(unix), expect(dead_code, reason = "only Unix has such a thread"))]

use core::alloc::Layout;
use core::cell::UnsafeCell;
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use crate::local::{Supply, with_thread};
use crate::sampled;

const MOST_BYTES: usize = 64 << 20;
/// Every block is aligned to this, and its size is this times a power of two.
const GRAIN: usize = 16;
/// The low bits of [`SPACE`].
const LENGTH_BITS: usize = 63;

/// The start of the reserve plus the logarithm of its length, so that one load gives both, or null.
static SPACE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static LIVE_BLOCKS: AtomicUsize = AtomicUsize::new(0);
static UNUSED: Unused =
    Unused { is_taken: AtomicBool::new(false), parts: UnsafeCell::new(ALL_UNUSED) };

struct Unused {
    is_taken: AtomicBool,
    parts: UnsafeCell<UnusedParts>,
}

// SAFETY: only the thread that has set `is_taken` uses `parts`.
unsafe impl Sync for Unused {}

struct UnusedParts {
    /// The offset from which nothing has been handed out.
    top: usize,
    /// The freed blocks, by the logarithm of their size. Each starts with a pointer to the next.
    freed: [*mut u8; usize::BITS as usize],
}

const ALL_UNUSED: UnusedParts =
    UnusedParts { top: 0, freed: [ptr::null_mut(); usize::BITS as usize] };

/// The start and the length of the reserve.
fn space() -> (*mut u8, usize) {
    let space = SPACE.load(Acquire);
    let length = if space.is_null() { 0 } else { 1 << (space.addr() & LENGTH_BITS) };
    (space.map_addr(|address| address & !LENGTH_BITS), length)
}

/// Keeps other threads away from [`UNUSED`] until the result is dropped.
fn take_turn() -> Option<impl Drop> {
    let is_free = !UNUSED.is_taken.swap(true, Acquire);
    is_free.then(|| scopeguard::guard((), |()| UNUSED.is_taken.store(false, Release)))
}

/// Sets the reserve aside. Under a limit on the address space, it takes a small share of that.
#[cfg(unix)]
pub fn open() {
    let Some(_turn) = take_turn().filter(|_| space().1 == 0) else { return };
    let limit = |resource| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is writable.
        unsafe { libc::getrlimit(resource, &mut limit) };
        usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
    };
    let share = limit(libc::RLIMIT_DATA);
    #[cfg(not(target_os = "openbsd"))]
    let share = share.min(limit(libc::RLIMIT_AS));
    let power = (share / 16).clamp(1 << 20, MOST_BYTES).ilog2() as usize;
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: this maps new pages, wherever there is room.
    let start = unsafe { libc::mmap(ptr::null_mut(), 1 << power, access, flags, -1, 0) };
    if start != libc::MAP_FAILED {
        SPACE.store(start.cast::<u8>().wrapping_add(power), Release);
    }
}

/// Gives the reserve back, unless some block of it is still in use.
#[cfg(unix)]
pub fn close() {
    let Some(_turn) = take_turn() else { return };
    if let (start, length @ 1..) = space()
        && LIVE_BLOCKS.load(Acquire) == 0
    {
        SPACE.store(ptr::null_mut(), Release);
        // SAFETY: this thread has the turn, and no block is in use.
        unsafe {
            *UNUSED.parts.get() = ALL_UNUSED;
            libc::munmap(start.cast(), length);
        }
    }
}

/// Runs `work` uncounted, with this supply.
#[cfg(unix)]
pub fn serve(supply: Supply, work: impl FnOnce()) {
    let _resume = crate::thread::pause_counting();
    let Some(_turn) = take_turn() else { return work() };
    let set_supply = |supply| with_thread(|thread| thread.supply.set(supply));
    set_supply(supply);
    let restore = scopeguard::guard(Supply::Heap, set_supply);
    work();
    drop(restore);
    if LIVE_BLOCKS.load(Acquire) == 0 {
        // SAFETY: this thread has the turn, and no block is in use.
        unsafe {
            let used = ptr::replace(UNUSED.parts.get(), ALL_UNUSED).top;
            if used > 0 {
                libc::madvise(space().0.cast(), used, libc::MADV_DONTNEED);
            }
        }
    }
}

fn is_served() -> bool {
    with_thread(|thread| thread.supply.get()) != Supply::Heap
}

/// The logarithm of the size of a block for `size` bytes.
fn class(size: usize) -> usize {
    size.max(GRAIN).next_power_of_two().ilog2() as usize
}

/// A block for `layout`, if the calling thread is being served and there is room. It is not zeroed.
pub(crate) fn allocate(layout: Layout) -> Option<NonNull<u8>> {
    if !is_served() {
        return None;
    }
    // SAFETY: a thread is served only inside `serve`, where it has the turn.
    let (unused, class) = (unsafe { &mut *UNUSED.parts.get() }, class(layout.size()));
    let mut block = unused.freed[class];
    if !block.is_null() && block.addr().is_multiple_of(layout.align()) {
        // SAFETY: `free` wrote this pointer.
        unused.freed[class] = unsafe { block.cast::<*mut u8>().read() };
    } else {
        let (start, length) = space();
        // An offset that is a multiple of `GRAIN` stays one.
        let offset =
            (start.addr() + unused.top).checked_next_multiple_of(layout.align())? - start.addr();
        unused.top = offset.checked_add(1 << class).filter(|&end| end <= length)?;
        block = start.wrapping_add(offset);
    }
    LIVE_BLOCKS.fetch_add(1, Relaxed);
    sampled::add(block.addr());
    NonNull::new(block)
}

/// Whether `block` came from [`allocate`].
pub(crate) fn holds(block: *mut u8) -> bool {
    let (start, length) = space();
    block.addr().wrapping_sub(start.addr()) < length
}

/// Takes a block back. If another thread frees it, it is not used again until all are free.
///
/// # Safety
///
/// The block must be from [`allocate`] for `size` bytes, and must not be used again.
pub(crate) unsafe fn free(block: *mut u8, size: usize) {
    // SAFETY: `allocate` added this block.
    unsafe { sampled::remove(block.addr()) };
    if is_served() {
        // SAFETY: this thread has the turn. Every block has room for a pointer, and is aligned for it.
        unsafe {
            let first = &mut (*UNUSED.parts.get()).freed[class(size)];
            let block = space().0.with_addr(block.addr());
            block.cast::<*mut u8>().write(core::mem::replace(first, block));
        }
    }
    LIVE_BLOCKS.fetch_sub(1, Release);
}
