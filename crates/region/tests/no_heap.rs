//! The global allocator refuses, and nothing aborts. This needs an allocator, and so a program, of
//! its own.

#![cfg(feature = "std")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

use regionscope_profiler::Profile;
use regionscope_region::{AllocOrInitError, Region};
use regionscope_report::TypeKey;

thread_local! {
    /// How many more requests this thread may make.
    static GRANTS: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Like a full heap, it refuses a thread that has no grants left until that frees something.
struct Scarce;

// SAFETY: every block comes from `System` and goes back to it.
unsafe impl GlobalAlloc for Scarce {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(left) = GRANTS.get().checked_sub(1) else { return ptr::null_mut() };
        GRANTS.set(left);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        GRANTS.set(GRANTS.get().saturating_add(1 + layout.size() / 256));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static HEAP: Scarce = Scarce;

fn with_grants<R>(grants: usize, work: impl FnOnce() -> R) -> R {
    GRANTS.set(grants);
    let result = work();
    GRANTS.set(usize::MAX);
    result
}

/// The bytes allocated, whether the census has them all, and whether the report says memory ran out.
fn read(profile: &Profile) -> (u64, bool, bool) {
    let report = profile.report();
    let is_whole = report.types().iter().all(|usage| *usage.key() != TypeKey::Other);
    (report.total().allocated(), is_whole, report.to_string().contains("Memory ran out"))
}

#[test]
fn an_oversize_block_is_refused_if_it_cannot_be_listed() {
    let region = Region::new();
    let error = with_grants(0, || region.try_alloc_slice_fill_copy(100_000, 0u8).err());
    assert_eq!(error.map(|error| error.allowed()), Some(None));
    assert_eq!((region.bytes_allocated(), region.segment_bytes()), (0, 0));
    assert!(region.try_alloc_slice_fill_copy(100_000, 0u8).is_ok());
}

#[test]
fn a_profile_drops_detail_and_says_so_but_keeps_its_totals() {
    let outcomes = Vec::from_iter((0..100).map(|grants| {
        let (root, profile) = (Region::new(), Profile::with_options("types".parse().unwrap()));
        let children = Vec::from_iter((0..30).map(|n| root.child(&format!("child {n}"))));
        profile.scope(&root, "start", || ());
        let granted = with_grants(grants, || {
            let mut granted = 0;
            for child in &children {
                granted += child.try_alloc(0u8).map_or(0, |_| 8);
                granted += child.try_alloc_slice_fill_copy(8000, 0u8).map_or(0, |_| 8000);
                let taken_back = child.try_alloc_try_with(|| Err::<u64, _>(()));
                granted += if taken_back == Err(AllocOrInitError::Init(())) { 8 } else { 0 };
            }
            granted
        });
        // A region that there was no memory to count is found when a scope names it.
        profile.scope(&root, "end", || ());
        let (allocated, is_whole, ran_out) = read(&profile);
        let held: usize = children.iter().map(|child| child.bytes_allocated()).sum();
        assert_eq!(profile.report().total().held_at_end(), Some(held as u64));
        assert!(allocated == granted || (ran_out && allocated < granted));
        assert!(is_whole || ran_out, "with {grants} grants");
        ran_out
    }));
    assert!(outcomes.contains(&true));
}

#[test]
fn a_first_scope_without_memory_records_nothing_and_the_next_catches_up() {
    let (region, profile) = (Region::new(), Profile::new());
    region.alloc(0u64);
    (0..3).for_each(|grants| with_grants(grants, || profile.scope(&region, "pass", || ())));
    profile.scope(&region, "pass", || ());
    let (allocated, _, ran_out) = read(&profile);
    assert_eq!((allocated, ran_out), (8, true));
}

#[test]
fn catch_limit_recovers_from_a_full_heap_again_and_again() {
    let region = Region::new();
    assert!(with_grants(0, || region.catch_limit(|| ())).is_err());
    for _ in 0..3 {
        let outcome = region.catch_limit(|| {
            GRANTS.set(0);
            drop(region.child("refused"));
        });
        GRANTS.set(usize::MAX);
        assert_eq!(outcome.unwrap_err().allowed(), None);
    }
}
