//! The profile's own memory. A global allocator counts it, so this test has a process to itself.

#![cfg(feature = "profile")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::{Barrier, Mutex};

use regionscope_profiler::{Profile, ProfileOptions};
use regionscope_region::Region;

/// All profiles keep their samples in one table, so the tests take turns.
static TURN: Mutex<()> = Mutex::new(());

struct Counting;

thread_local! {
    static HEAP: Cell<isize> = const { Cell::new(0) };
    static REQUESTS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every call goes to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTS.set(REQUESTS.get() + 1);
        HEAP.set(HEAP.get() + layout.size().cast_signed());
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP.set(HEAP.get() - layout.size().cast_signed());
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn memory_stays_level_over_ten_million_scopes() {
    let _turn = TURN.lock();
    let profile = Profile::with_options(ProfileOptions::new().with_census(true));
    let lasting = Region::new();
    let compile = |function: usize| {
        let region = Region::new();
        let _unit = profile.unit(format_args!("f{function:08}"), 0);
        let open = profile.pass("compile");
        for pass in 0..998 {
            profile.scope(&region, ["fold", "dce"][pass % 2], || {
                if pass < 2 {
                    region.child("scratch").alloc_slice_fill_copy(function % 100, 0u64);
                }
            });
        }
        drop(open);
        profile.scope(&lasting, "install", || ());
        // A short-lived profile must leave nothing behind in a lasting region, or on its thread.
        Profile::new().scope(&lasting, "passing", || ());
    };
    (0..1000).for_each(compile);
    let warm = HEAP.get();
    (1000..10_000).for_each(compile);
    assert_eq!(HEAP.get(), warm);
    assert_eq!(profile.report().walk().map(|(_, row)| row.calls()).sum::<u64>(), 10_000_000);
}

#[test]
fn a_warm_profile_asks_the_heap_for_nothing() {
    let _turn = TURN.lock();
    let (profile, mut region) = (Profile::new(), Region::new());
    let mut compile = |size: usize| {
        let _unit = profile.unit(format_args!("f{size:03}"), size as u64);
        profile.scope(&region, "parse", || region.alloc_slice_fill_copy(size, 0u64).len());
        region.reset();
    };
    (0..300).rev().for_each(&mut compile);
    let warm = REQUESTS.get();
    (0..200).for_each(compile);
    assert_eq!(REQUESTS.get(), warm);
}

#[test]
#[cfg_attr(any(asan, not(unix)), ignore = "segments come from the heap, and would be counted")]
fn later_regions_and_profiles_take_over_the_accounts_of_earlier_ones() {
    let _turn = TURN.lock();
    let job = || {
        let profile = Profile::new();
        let _pass = profile.pass("many");
        let regions = Vec::from_iter((0..5000).map(|_| Region::new()));
        regions.iter().for_each(|region| _ = region.alloc(0u64));
    };
    (0..3).for_each(|_| job());
    let warm = HEAP.get();
    (0..3).for_each(|_| job());
    assert!(HEAP.get() < warm + warm / 10, "{} after {warm}", HEAP.get());
}

#[test]
#[cfg_attr(any(asan, not(unix)), ignore = "segments come from the heap, and would be counted")]
fn sixty_four_threads_with_three_hundred_passes_take_under_forty_megabytes() {
    let _turn = TURN.lock();
    let (profile, all_done) = (Profile::new(), Barrier::new(64));
    let work = || {
        for size in 1..=16 {
            let (region, _unit) = (Region::new(), profile.unit("f", size));
            for pass in 0..300 {
                let _pass = profile.pass(format_args!("pass {pass}"));
                region.alloc_slice_fill_copy((size * size) as usize + pass, 0u64);
            }
        }
        // A thread that ended early would leave its tables to a later one.
        all_done.wait();
        HEAP.get()
    };
    let bytes: isize = std::thread::scope(|threads| {
        let all = Vec::from_iter((0..64).map(|_| threads.spawn(work)));
        all.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(profile.report().walk().map(|(_, row)| row.calls()).sum::<u64>(), 64 * 16 * 300);
    assert!((1 << 20..40 << 20).contains(&bytes), "{bytes}");
}
