//! The global allocator that counts.

use core::alloc::{GlobalAlloc, Layout};
use core::hint;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::alloc::System;

use crate::local::{
    HAS_NATIVE_THREAD_LOCALS, Thread, is_counting, pause_counting, ready_tally, with_thread,
};
use crate::observer::{ANNOUNCED, Block, observer};
use crate::reserve;
use crate::tally::{DETOUR, OPEN, SHORT, is_malloc_counted};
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
        let is_counted = ready_tally().try_count_resize::<SHORT>(block.addr(), layout.size(), size);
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
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if ready_tally().try_count_free::<SHORT>(block.addr(), layout.size()) {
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
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: the caller's promises are passed on, and no higher alignment is counted here.
        unsafe {
            // The system's allocator needs a frame for any other alignment, which every request would pay for.
            if align <= size && ready_tally().try_count::<SHORT>(align, size, size) {
                hint::assert_unchecked(align <= OPEN);
                return allocate_in::<ZEROED>(&self.0, size, align);
            }
            Self::allocate_at_stop::<ZEROED>(size, align, self)
        }
    }

    #[cold]
    #[inline(never)]
    unsafe extern "C" fn allocate_at_stop<const ZEROED: bool>(
        size: usize,
        align: usize,
        heap: &Self,
    ) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if is_only_at_stop() && (align..=ANNOUNCED).contains(&size) && align <= OPEN {
                tell_of(allocate_in::<ZEROED>(&heap.0, size, align), size)
            } else if is_counting() || !is_heap_counted() || reserve::is_open() {
                Self::allocate_in_any_way::<ZEROED>(size, align, heap)
            } else {
                allocate_in::<ZEROED>(&heap.0, size, align)
            }
        }
    }

    #[inline(never)]
    unsafe fn allocate_in_any_way<const ZEROED: bool>(
        size: usize,
        align: usize,
        heap: &Self,
    ) -> *mut u8 {
        if !is_heap_counted() {
            IS_HEAP_COUNTED.store(true, Relaxed);
        }
        // SAFETY: the caller's promises are passed on.
        let allocate = |heap: &dyn GlobalAlloc| unsafe { allocate_in::<ZEROED>(heap, size, align) };
        let Some(tally) = counting_tally() else { return allocate(reserve::or(&heap.0)) };
        let _resume = pause_counting();
        if tally.try_count::<DETOUR>(1, size, size) || tally.try_count::<SHORT>(1, size, size) {
            return allocate(&heap.0);
        } else if size > ANNOUNCED {
            (observer().before_request)(size, size);
        }
        tell_of(allocate(&heap.0), size)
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
            if tally.try_count_resize::<DETOUR>(block.addr(), old, size) {
                return resize();
            } else if size.saturating_sub(old) > ANNOUNCED {
                (observer.before_request)(size, size - old);
            }
            let block = Block { address: block.addr(), size: old };
            (observer.resize)(block, size, &mut || resize().addr());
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
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if is_only_at_stop() {
                (observer().free)(Block { address: block.addr(), size });
            } else if is_counting() {
                return Self::dealloc_in_any_way(block, size, align, heap);
            } else if reserve::is_open() {
                return;
            }
            heap.0.dealloc(block, Layout::from_size_align_unchecked(size, align));
        }
    }

    #[inline(never)]
    unsafe fn dealloc_in_any_way(block: *mut u8, size: usize, align: usize, heap: &Self) {
        let (tally, _resume) = (counting_tally(), pause_counting());
        if tally.is_some_and(|tally| !tally.try_count_free::<DETOUR>(block.addr(), size)) {
            (observer().free)(Block { address: block.addr(), size });
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { heap.0.dealloc(block, Layout::from_size_align_unchecked(size, align)) }
    }
}

/// Whether the calling thread has left the short path for no other reason than that it is at a stop. The
/// observer is then called with the counting on, so its thread-local must need no memory.
#[inline(always)]
fn is_only_at_stop() -> bool {
    HAS_NATIVE_THREAD_LOCALS && with_thread(Thread::is_ready) && !is_malloc_counted()
}

/// Tells the observer how a request has ended.
#[inline(always)]
fn tell_of(block: *mut u8, size: usize) -> *mut u8 {
    match block.addr() {
        0 => (observer().refusal)(size),
        address => (observer().request)(Block { address, size }),
    }
    block
}

/// It needs the promises of [`GlobalAlloc::alloc`].
#[inline(always)]
unsafe fn allocate_in<const ZEROED: bool>(
    heap: &(impl GlobalAlloc + ?Sized),
    size: usize,
    align: usize,
) -> *mut u8 {
    // SAFETY: the caller's promises are passed on.
    unsafe {
        let layout = Layout::from_size_align_unchecked(size, align);
        if ZEROED { heap.alloc_zeroed(layout) } else { heap.alloc(layout) }
    }
}
