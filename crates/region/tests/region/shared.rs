//! One arena, filled by many threads. `just sanitize` runs these under both sanitizers.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, LazyLock, Mutex};
use std::{mem, ptr, thread};

use regionscope_region::collections::Vec as RegionVec;
use regionscope_region::{Region, SharedRegion};
use regionscope_segment::{SegmentProvider, SystemProvider};

use crate::support::{KB, MB, panics};

/// Runs `work` on `count` threads that start together, and waits until they have ended.
fn on_threads<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(count), &work);
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..count).map(|index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        }));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn address(region: &Region) -> usize {
    ptr::from_ref(region).addr()
}

#[test]
fn values_outlive_their_threads_and_are_counted_together() {
    let mut shared = SharedRegion::new();
    let lists = on_threads(8, |index| {
        Vec::from_iter((0..5000).map(|item| &*shared.local().alloc([index as u64, item])))
    });
    for (index, list) in (0..).zip(lists) {
        assert!(list.into_iter().copied().eq((0..5000).map(|item| [index, item])));
    }
    assert_eq!(shared.bytes_allocated(), 8 * 5000 * 16);
    // Each thread's segments double from 4 kB, as those of any region do.
    assert_eq!(shared.segment_bytes(), 8 * (4 + 8 + 16 + 32 + 64) * KB);
    shared.reset();
    assert_eq!((shared.bytes_allocated(), shared.segment_bytes()), (0, 0));
    assert_eq!(*shared.local().alloc(7), 7);
}

#[test]
fn each_thread_always_finds_the_same_region_and_no_other_thread_does() {
    let (mut shared, other) = (SharedRegion::new(), SharedRegion::new());
    let find = |_| {
        let first = address(shared.local());
        shared.local().alloc(0u64);
        assert_ne!(address(other.local()), first);
        assert_eq!(address(shared.local()), first);
        first
    };
    let regions = BTreeSet::from_iter((0..10).flat_map(|_| on_threads(40, find)));
    assert_eq!((regions.len(), shared.bytes_allocated()), (400, 400 * 8));
}

#[test]
fn a_thread_keeps_its_region_through_its_last_destructors() {
    static SHARED: LazyLock<SharedRegion> = LazyLock::new(SharedRegion::new);
    static SEEN: Mutex<Vec<(bool, usize)>> = Mutex::new(Vec::new());

    struct AtExit(Option<RegionVec<'static, u64>>);
    impl Drop for AtExit {
        fn drop(&mut self) {
            let own = address(SHARED.local());
            let newcomer = thread::spawn(|| address(SHARED.local())).join().unwrap();
            self.0.as_mut().unwrap().extend(0..1000);
            SEEN.lock().unwrap().push((own == newcomer, SHARED.local().bytes_allocated()));
        }
    }
    thread_local!(static AT_EXIT: RefCell<AtExit> = const { RefCell::new(AtExit(None)) });

    // The destructor is registered before the thread first asks for its region, so it runs last.
    on_threads(2, |_| AT_EXIT.with_borrow_mut(|it| it.0 = Some(RegionVec::new_in(SHARED.local()))));
    assert_eq!(*SEEN.lock().unwrap(), [(false, 8000); 2]);
}

#[test]
fn every_destructor_runs_once_at_reset_even_if_one_panics() {
    struct Counted(Arc<AtomicUsize>);
    impl Drop for Counted {
        fn drop(&mut self) {
            assert_ne!(self.0.fetch_add(1, Relaxed), 30, "planted");
        }
    }
    let (mut shared, drops) = (SharedRegion::new(), Arc::new(AtomicUsize::new(0)));
    let fill = |shared: &SharedRegion| {
        on_threads(40, |_| {
            [(); 2].map(|()| _ = shared.local().alloc_with_drop(Counted(drops.clone())))
        })
    };
    fill(&shared);
    assert_eq!(drops.load(Relaxed), 0);
    assert!(panics(|| shared.reset()));
    assert_eq!((drops.load(Relaxed), shared.segment_bytes()), (80, 0));
    fill(&shared);
    thread::spawn(move || drop(shared)).join().unwrap();
    assert_eq!(drops.load(Relaxed), 160);
}

#[test]
fn one_limit_bounds_all_threads_and_their_children_and_outlasts_a_reset() {
    let mut shared = SharedRegion::with_allocation_limit(MB);
    for _ in 0..2 {
        let errors = on_threads(4, |_| {
            let local = shared.local();
            let fill = || -> () {
                loop {
                    local.alloc([0u8; 1000]);
                    local.child("scratch").alloc(0u8);
                    assert!(shared.segment_bytes() <= MB);
                }
            };
            local.catch_limit(fill).unwrap_err()
        });
        assert!(errors.iter().all(|error| error.allowed() == Some(MB)), "{errors:?}");
        // The last thread to be refused had the rest to itself.
        assert!(shared.segment_bytes() > MB - 16 * KB);
        shared.reset();
    }
}

#[test]
fn its_count_leaves_out_other_users_of_the_provider_and_all_segments_go_back() {
    let provider = Arc::new(SystemProvider::new());
    let (shared, other) =
        (SharedRegion::new_in(provider.clone()), Region::new_in(provider.clone()));
    other.alloc(1);
    on_threads(3, |_| {
        shared.local().alloc(1);
        mem::forget(shared.local().child("forgotten"));
    });
    assert_eq!((shared.segment_bytes(), provider.usage().current() as usize), (12 * KB, 16 * KB));
    drop(shared);
    assert_eq!(provider.usage().current() as usize, 4 * KB);
}
