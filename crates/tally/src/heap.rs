//! The global allocator that counts.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::alloc::System;

use crate::event::{Block, Origin, Request};
use crate::observer::observer;
use crate::sampled;
use crate::thread::{
    count_at_stop, count_free_at_stop, counting_tally, pause_counting, ready_tally,
};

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

/// Counts a block of `size` bytes, unless it was refused, and returns it.
#[inline(always)]
fn counted(block: *mut u8, size: usize, carried: usize) -> *mut u8 {
    #[inline(always)]
    fn request(block: *mut u8, size: usize, carried: usize) -> Request {
        Request { origin: Origin::Heap, block: Block { address: block.addr(), size }, carried }
    }

    #[cold]
    #[inline(never)]
    extern "C" fn at_stop(block: *mut u8, size: usize, carried: usize) -> *mut u8 {
        if !is_heap_counted() {
            IS_HEAP_COUNTED.store(true, Relaxed);
        }
        count_at_stop(&request(block, size, carried));
        block
    }

    if block.is_null() || ready_tally().count_before_stop(&request(block, size, carried)) {
        return block;
    }
    at_stop(block, size, carried)
}

// SAFETY: every call goes to the wrapped allocator unchanged, and counting never unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Heap<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.alloc(layout) }, layout.size(), 0)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.alloc_zeroed(layout) }, layout.size(), 0)
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // Once the block has moved, another thread may be given its address. So its samples wait
        // under the address of this variable, which is no heap block's.
        let waiting_place = 0u8;
        let waiting = sampled::may_hold(block.addr()).then(|| {
            let waiting = ptr::from_ref(&waiting_place).addr();
            move_samples(block.addr(), waiting);
            waiting
        });
        // SAFETY: the caller's promises are passed on.
        let new = unsafe { self.0.realloc(block, layout, new_size) };
        if new.is_null() {
            waiting.inspect(|&waiting| move_samples(waiting, block.addr()));
        } else if waiting.is_some()
            || !ready_tally().count_free_before_stop(Origin::Heap, layout.size())
        {
            count_free_at_stop(Origin::Heap, layout.size(), waiting);
        }
        counted(new, new_size, layout.size().min(new_size))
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

impl<A: GlobalAlloc> Heap<A> {
    /// The block is freed last, so that its sample is gone before its address is used again.
    ///
    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`].
    #[cold]
    #[inline(never)]
    unsafe fn dealloc_at_stop(&self, block: *mut u8, layout: Layout) {
        let address = Some(block.addr()).filter(|&address| sampled::may_hold(address));
        count_free_at_stop(Origin::Heap, layout.size(), address);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.dealloc(block, layout) }
    }
}

#[cold]
extern "C" fn move_samples(from: usize, to: usize) {
    if let Some((tally, observer)) = counting_tally().zip(observer()) {
        let _resume = pause_counting();
        (observer.move_samples)(tally, from, to);
    }
}
