//! What AddressSanitizer is told.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;

use regionscope_segment::asan;
use regionscope_segment::{GuardedProvider, PoolProvider, SegmentProvider, SystemProvider};

use crate::process::{alone, output_of};
use crate::support::{KB, Loan, size};

unsafe extern "C" {
    safe fn __asan_region_is_poisoned(start: NonNull<u8>, len: usize) -> Option<NonNull<u8>>;
}

fn check_caught(fault: impl FnOnce() -> *mut u8) {
    // SAFETY: none. This is the fault under test, and it ends only this process.
    let output = output_of(|| _ = unsafe { fault().read_volatile() });
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("AddressSanitizer: use-after-poison"), "{errors}");
}

#[test]
fn a_segment_cached_by_the_pool_is_poisoned() {
    check_caught(|| Loan::new(&PoolProvider, 4 * KB).start().wrapping_add(8));
}

/// Releases a segment with every byte poisoned, as a region may.
fn release_poisoned(provider: &dyn SegmentProvider, bytes: usize) {
    let segment = provider.acquire(size(bytes)).unwrap();
    asan::poison(segment.start(), bytes);
    // SAFETY: the segment came from this provider, and nothing uses it.
    unsafe { provider.release(segment) };
}

#[test]
fn a_segment_may_come_back_poisoned_and_is_lent_clean() {
    alone(|| {
        let system = SystemProvider::new();
        let guarded = GuardedProvider::new();
        for provider in [&system as &dyn SegmentProvider, &guarded, &PoolProvider] {
            for bytes in [4 * KB, 68 * KB] {
                release_poisoned(provider, bytes);
                let loan = Loan::new(provider, bytes);
                let start = NonNull::new(loan.start()).unwrap();
                assert_eq!(__asan_region_is_poisoned(start, bytes), None);
            }
        }
    });
}

/// Writes to every block that it frees, as an allocator with a free list does.
struct Scribbles;

// SAFETY: every call goes to `System`, and a block is written only as it is freed.
unsafe impl GlobalAlloc for Scribbles {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up a block of this layout.
        unsafe {
            block.write_bytes(0xdd, layout.size());
            System.dealloc(block, layout);
        }
    }
}

#[global_allocator]
static ALLOCATOR: Scribbles = Scribbles;

#[test]
fn the_global_allocator_gets_its_memory_back_unpoisoned() {
    alone(|| {
        release_poisoned(&SystemProvider::new(), 4 * KB);
    });
}

#[test]
fn a_heap_block_that_only_a_segment_points_to_is_no_leak() {
    unsafe extern "C" {
        safe fn __lsan_do_recoverable_leak_check() -> i32;
    }
    alone(|| {
        // The thread takes every other copy of the pointers with it.
        let plant = || {
            for provider in [&PoolProvider as &dyn SegmentProvider, &GuardedProvider::new()] {
                for bytes in [4 * KB, 128 * KB, 40 << 20] {
                    let segment = provider.acquire(size(bytes)).unwrap();
                    // SAFETY: the segment is new, and is never released.
                    unsafe { segment.start().cast().write(Box::new([1u8; 100])) };
                    KEPT.lock().unwrap().push(segment);
                }
            }
        };
        static KEPT: std::sync::Mutex<Vec<regionscope_segment::Segment>> =
            std::sync::Mutex::new(Vec::new());
        std::thread::spawn(plant).join().unwrap();
        assert_eq!(__lsan_do_recoverable_leak_check(), 0);
    });
}
