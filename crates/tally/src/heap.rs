//! The global allocator that counts.

use core::alloc::{GlobalAlloc, Layout};
use std::alloc::System;

use crate::Tally;
use crate::tally::Kind;
use crate::thread::{count_heap, tally_if_ready};

/// Wraps a global allocator, so that every profile shows the heap beside the regions.
///
/// ```
/// # use regionscope_tally::Heap;
/// #[global_allocator]
/// static HEAP: Heap = Heap::system(); // or `Heap<MiMalloc> = Heap::new(MiMalloc)`
/// # fn main() {}
/// ```
///
/// It counts bytes as they were asked for, on the thread that allocates or frees them. A `realloc`
/// counts its change in size, and a refused request counts nothing. It takes no lock, and each
/// thread writes only its own counts.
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

/// Counts a request that took a block from `old` bytes to `new`, unless it was refused.
#[inline(always)]
fn counted(block: *mut u8, old: usize, new: usize) -> *mut u8 {
    if !block.is_null() {
        count_heap(old, new, |tally| {
            tally.heap_calls.add(1);
            match new.checked_sub(old) {
                Some(more) => tally.count_allocation(&tally.heap.allocated, more),
                None => tally.count_free(Kind::Heap, old - new),
            }
        });
    }
    block
}

// SAFETY: every call goes to the wrapped allocator unchanged, and counting never unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Heap<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.alloc(layout) }, 0, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.alloc_zeroed(layout) }, 0, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.realloc(block, layout, new_size) }, layout.size(), new_size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            // Each case ends in a call, so that the common one needs no registers saved.
            match tally_if_ready() {
                Some(tally) if !tally.note_free(Kind::Heap, layout.size()) => {
                    self.0.dealloc(block, layout);
                }
                noted_in => self.dealloc_slowly(block, layout, noted_in),
            }
        }
    }
}

impl<A: GlobalAlloc> Heap<A> {
    /// Frees a block that is still to be counted, or whose tally must now share its level.
    ///
    /// # Safety
    ///
    /// As for [`GlobalAlloc::dealloc`].
    #[cold]
    #[inline(never)]
    unsafe fn dealloc_slowly(&self, block: *mut u8, layout: Layout, noted_in: Option<&Tally>) {
        match noted_in {
            Some(tally) => tally.share_level(),
            None => {
                count_heap(layout.size(), 0, |tally| tally.count_free(Kind::Heap, layout.size()))
            }
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.dealloc(block, layout) }
    }
}
