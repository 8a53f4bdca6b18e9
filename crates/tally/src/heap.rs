//! The global allocator that counts.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::alloc::System;

use crate::event::{Block, Origin, Request};
use crate::local::{Supply, ready_tally, with_thread};
use crate::observer::LARGE;
use crate::thread::{count_at_stop, count_free_at_stop, tell_observer};
use crate::{reserve, sampled};

/// Wraps a global allocator, so that every profile shows the heap beside the regions.
///
/// ```
/// # use regionscope_tally::Heap;
/// #[global_allocator]
/// static HEAP: Heap = Heap::system(); // or `Heap<MiMalloc> = Heap::new(MiMalloc)`
/// # fn main() {}
/// ```
///
/// It counts bytes as they were asked for. A `realloc` allocates only its change in size, and a
/// refused request counts nothing. Each thread writes only its own counts, and takes a lock only for
/// the few blocks that a profile samples.
#[derive(Debug, Default)]
pub struct Heap<A = System>(A);

impl Heap {
    /// Wraps the system's allocator, which is Rust's default.
    pub const fn system() -> Self {
        Self(System)
    }
}

impl<A> Heap<A> {
    /// Wraps `allocator`.
    pub const fn new(allocator: A) -> Self {
        Self(allocator)
    }
}

static IS_HEAP_COUNTED: AtomicBool = AtomicBool::new(false);

/// Whether `Heap` is the global allocator. It is known once anything has been allocated uncounted,
/// as happens when a profile is made.
pub fn is_heap_counted() -> bool {
    IS_HEAP_COUNTED.load(Relaxed)
}

#[inline(always)]
fn request(block: *mut u8, size: usize, carried: usize) -> Request {
    Request { origin: Origin::Heap, block: Block { address: block.addr(), size }, carried }
}

// SAFETY: every call of the program's goes to the wrapped allocator unchanged, and counting never
// unwinds. A block from the reserve always stops when it is freed or resized, and goes back there.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Heap<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.allocate::<false>(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.allocate::<true>(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if !sampled::may_hold(block.addr()) && ready_tally().is_before_stop(new_size) {
                self.resize(block, layout, new_size, None)
            } else {
                self.realloc_at_stop(block, layout, new_size)
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            // Each case ends in a call, so that the common one needs no registers saved.
            if !sampled::may_hold(block.addr())
                && ready_tally().count_free_before_stop(Origin::Heap, layout.size())
            {
                self.0.dealloc(block, layout);
            } else {
                self.dealloc_at_stop(block, layout);
            }
        }
    }
}

/// Each method here needs the promises of the method of [`GlobalAlloc`] that it serves.
impl<A: GlobalAlloc> Heap<A> {
    /// A request is counted before it is made, so that one that stops can still be prevented.
    #[inline(always)]
    unsafe fn allocate<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if !ready_tally().count_before_stop(&request(ptr::null_mut(), layout.size(), 0)) {
                return self.allocate_at_stop::<ZEROED>(layout);
            }
            let block = if ZEROED { self.0.alloc_zeroed(layout) } else { self.0.alloc(layout) };
            if block.is_null() { take_back(layout.size()) } else { block }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn allocate_at_stop<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        if !is_heap_counted() {
            IS_HEAP_COUNTED.store(true, Relaxed);
        }
        let from_heap = || {
            // SAFETY: the caller's promises are passed on.
            NonNull::new(unsafe {
                if ZEROED { self.0.alloc_zeroed(layout) } else { self.0.alloc(layout) }
            })
        };
        let from_reserve = || {
            let block = reserve::allocate(layout)?;
            // SAFETY: the block has that many bytes.
            unsafe { block.write_bytes(0, if ZEROED { layout.size() } else { 0 }) };
            Some(block)
        };
        announce(layout.size(), 0);
        let block = match supply() {
            Supply::Heap => from_heap(),
            Supply::HeapThenReserve => from_heap().or_else(from_reserve),
            Supply::Reserve => from_reserve().or_else(from_heap),
        };
        let Some(block) = block.map(NonNull::as_ptr) else { return refuse(layout.size()) };
        count_at_stop(&request(block, layout.size(), 0));
        block
    }

    /// The block's samples, if it may have any, are `waiting` under another address.
    #[inline(always)]
    unsafe fn resize(
        &self,
        block: *mut u8,
        layout: Layout,
        size: usize,
        waiting: Option<usize>,
    ) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        let new = unsafe { self.0.realloc(block, layout, size) };
        if new.is_null() {
            waiting.inspect(|&waiting| move_samples(waiting, block.addr()));
            return refuse(size);
        }
        if waiting.is_some() || !ready_tally().count_free_before_stop(Origin::Heap, layout.size()) {
            count_free_at_stop(Origin::Heap, layout.size(), waiting);
        }
        let carried = layout.size().min(size);
        if !ready_tally().count_before_stop(&request(new, size, carried)) {
            count_at_stop(&request(new, size, carried));
        }
        new
    }

    #[cold]
    #[inline(never)]
    unsafe fn realloc_at_stop(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if supply() != Supply::Heap || reserve::holds(block) {
            // SAFETY: the caller promises that this layout is valid, and that `block` is ours to free.
            return unsafe {
                let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !new.is_null() {
                    new.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                new
            };
        }
        announce(size, layout.size());
        // Once the block has moved, another thread may be given its address. So its samples wait
        // under the address of this variable, which is no heap block's.
        let waiting_place = 0u8;
        let waiting = sampled::may_hold(block.addr()).then(|| ptr::from_ref(&waiting_place).addr());
        waiting.inspect(|&waiting| move_samples(block.addr(), waiting));
        // SAFETY: the caller's promises are passed on.
        unsafe { self.resize(block, layout, size, waiting) }
    }

    /// The block is freed last, so that its sample is gone before its address is used again.
    #[cold]
    #[inline(never)]
    unsafe fn dealloc_at_stop(&self, block: *mut u8, layout: Layout) {
        if reserve::holds(block) {
            // SAFETY: the caller's promises are passed on.
            return unsafe { reserve::free(block, layout.size()) };
        }
        let address = Some(block.addr()).filter(|&address| sampled::may_hold(address));
        count_free_at_stop(Origin::Heap, layout.size(), address);
        if supply() != Supply::Reserve {
            // SAFETY: the caller's promises are passed on.
            unsafe { self.0.dealloc(block, layout) }
        }
    }
}

#[inline(always)]
fn supply() -> Supply {
    with_thread(|thread| thread.supply.get())
}

/// Tells the profiler if a block is about to grow by much, from `old_size` bytes to `size`.
#[inline(always)]
fn announce(size: usize, old_size: usize) {
    if size > old_size + LARGE {
        tell_observer(&|observer, tally| (observer.large_request)(tally, size, size - old_size));
    }
}

/// Uncounts a request that the allocator has refused, and returns null.
#[cold]
extern "C" fn take_back(size: usize) -> *mut u8 {
    ready_tally().heap.allocated.add(-(size as i64));
    ready_tally().heap.requests.add(-1);
    refuse(size)
}

/// Tells the profiler of a refusal, and returns null.
#[cold]
extern "C" fn refuse(size: usize) -> *mut u8 {
    tell_observer(&|observer, _| (observer.refusal)(size));
    ptr::null_mut()
}

#[cold]
fn move_samples(from: usize, to: usize) {
    tell_observer(&|observer, tally| (observer.move_samples)(tally, from, to));
}
