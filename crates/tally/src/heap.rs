//! The global allocator that counts.

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::alloc::System;

use crate::filter::may_hold;
use crate::local::{pause_counting, ready_tally};
use crate::observer::{Block, observer};
use crate::reserve;
use crate::tally::{DETOUR, SHORT};
use crate::thread::counting_tally;

/// Wraps a global allocator, so that every profile shows the heap beside the regions.
///
/// ```
/// # use regionscope_tally::Heap;
/// #[global_allocator]
/// static HEAP: Heap = Heap::system(); // or `Heap<MiMalloc> = Heap::new(MiMalloc)`
/// # fn main() {}
/// ```
///
/// It counts bytes as they were asked for, and a `realloc` allocates only its change in size. Each
/// thread writes only its own counts, and takes a lock only for the few blocks that a profile samples.
///
/// Most small requests are counted before they are made, so one that the allocator refuses may be
/// counted too. In a profile, that never happens to a request of 16 kB or more.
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

pub(crate) static IS_HEAP_COUNTED: AtomicBool = AtomicBool::new(false);

/// Whether `Heap` is the global allocator. It is known once anything has been allocated uncounted,
/// as happens when a profile is made.
#[inline]
pub fn is_heap_counted() -> bool {
    IS_HEAP_COUNTED.load(Relaxed)
}

// SAFETY: every call goes to the wrapped allocator once, unchanged, and its result comes back
// unchanged. The functions that call the observer have an ABI that turns a panic into an abort.
//
// Each case ends in a call, so that the common ones need no registers saved.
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
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let is_counted =
            !may_hold(block.addr()) && ready_tally().count_resize::<SHORT>(layout.size(), size);
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if !is_counted {
                return Self::realloc_at_stop(block, layout.size(), layout.align(), size, self);
            }
            self.0.realloc(block, layout, size)
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let tally = ready_tally();
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if !may_hold(block.addr())
                && let Some(fall) = tally.is_free_before_stop::<SHORT>(layout.size())
            {
                tally.count_free_at(fall);
                return self.0.dealloc(block, layout);
            }
            Self::dealloc_at_stop(block, layout.size(), layout.align(), self);
        }
    }
}

/// Each function here needs the promises of the method of [`GlobalAlloc`] that it serves, with the
/// layout in its two parts. The arguments are in the order in which the program's call brings them.
impl<A: GlobalAlloc> Heap<A> {
    #[inline(always)]
    unsafe fn allocate<const ZEROED: bool>(&self, layout: Layout) -> *mut u8 {
        let tally = ready_tally();
        // SAFETY: the caller's promises are passed on.
        unsafe {
            let Some(position) = tally.is_before_stop::<SHORT>(layout.size()) else {
                return Self::allocate_at_stop::<ZEROED>(layout.size(), layout.align(), self);
            };
            tally.count_at(position, layout.size() as i64);
            if ZEROED { self.0.alloc_zeroed(layout) } else { self.0.alloc(layout) }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe extern "C" fn allocate_at_stop<const ZEROED: bool>(
        size: usize,
        align: usize,
        heap: &Self,
    ) -> *mut u8 {
        if !is_heap_counted() {
            IS_HEAP_COUNTED.store(true, Relaxed);
        }
        // SAFETY: the caller's promises are passed on.
        let allocate_in = |heap: &dyn GlobalAlloc| unsafe {
            let layout = Layout::from_size_align_unchecked(size, align);
            if ZEROED { heap.alloc_zeroed(layout) } else { heap.alloc(layout) }
        };
        let allocate = || allocate_in(&heap.0);
        let Some(tally) = counting_tally() else { return allocate_in(reserve::or(&heap.0)) };
        let (_resume, observer) = (pause_counting(), observer());
        if let Some(position) = tally.is_before_stop::<DETOUR>(size) {
            tally.count_at(position, size as i64);
            return allocate();
        }
        (observer.before_request)(size, size);
        let block = allocate();
        if block.is_null() {
            (observer.refusal)(size);
        } else {
            (observer.request)(tally, Block { address: block.addr(), size });
        }
        block
    }

    #[cold]
    #[inline(never)]
    unsafe extern "C" fn realloc_at_stop(
        block: *mut u8,
        old: usize,
        align: usize,
        size: usize,
        heap: &Self,
    ) -> *mut u8 {
        let (mut outcome, tally) = (None, counting_tally());
        let heap = if tally.is_some() { &heap.0 } else { reserve::or(&heap.0) };
        // SAFETY: the caller's promises are passed on, and `outcome` lets only the first call through.
        let mut resize = || unsafe {
            let layout = Layout::from_size_align_unchecked(old, align);
            *outcome.get_or_insert_with(|| heap.realloc(block, layout, size))
        };
        if let Some(tally) = tally {
            let (_resume, observer) = (pause_counting(), observer());
            if !may_hold(block.addr()) && tally.count_resize::<DETOUR>(old, size) {
                return resize();
            }
            (observer.before_request)(size, size.saturating_sub(old));
            let block = Block { address: block.addr(), size: old };
            (observer.resize)(tally, block, size, &mut || resize().addr());
            if resize().is_null() {
                (observer.refusal)(size);
            }
        }
        resize()
    }

    /// The block is freed last, so that its sample is gone before its address is used again.
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn dealloc_at_stop(block: *mut u8, size: usize, align: usize, heap: &Self) {
        let (tally, _resume) = (counting_tally(), pause_counting());
        if let Some(tally) = tally {
            match tally.is_free_before_stop::<DETOUR>(size) {
                Some(fall) if !may_hold(block.addr()) => tally.count_free_at(fall),
                _ => (observer().free)(tally, Block { address: block.addr(), size }),
            }
        }
        let heap = if tally.is_some() { &heap.0 } else { reserve::or(&heap.0) };
        // SAFETY: the caller's promises are passed on.
        unsafe { heap.dealloc(block, Layout::from_size_align_unchecked(size, align)) }
    }
}
