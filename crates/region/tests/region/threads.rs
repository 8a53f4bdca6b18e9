//! Regions on several threads, and at a thread's end.

use std::alloc::Layout;
use std::cell::RefCell;
use std::sync::{Arc, mpsc};
use std::thread;

use fastrand::Rng;
use regionscope_region::Region;
use regionscope_segment::{BudgetProvider, PoolProvider, SegmentProvider};

use crate::support::{Drops, KB, MB, alone, figures};

#[test]
fn empty_requests_on_fresh_regions_share_nothing_between_threads() {
    let work = || {
        for align in (0..2000).map(|round| 1 << (round % 20)) {
            let region = Region::new();
            let start = region.alloc_layout(Layout::from_size_align(0, align).unwrap());
            assert_eq!((start.addr().get() % align, figures(&region)), (0, (0, 0)));
        }
    };
    thread::scope(|scope| _ = [scope.spawn(work), scope.spawn(work)]);
}

#[test]
fn a_region_is_used_and_dropped_on_another_thread() {
    let (region, drops) = (Region::new(), Drops::default());
    region.alloc_with_drop(drops.token(1));
    region.child("before").alloc(0u8);
    let token = drops.token(2);
    let finish = move || {
        region.alloc_with_drop(token);
        *region.child("after").alloc(3)
    };
    assert_eq!((thread::spawn(finish).join().unwrap(), drops.take()), (3, vec![2, 1]));
}

#[test]
fn regions_work_in_thread_local_destructors_before_and_after_the_pools() {
    struct Late(Region, mpsc::Sender<usize>);
    impl Drop for Late {
        fn drop(&mut self) {
            let fresh = Region::new();
            let ones = self.0.child("late").alloc_slice_fill_copy(10_000, 1).iter().sum::<usize>();
            self.1.send(*fresh.alloc(ones)).unwrap();
        }
    }
    thread_local!(static LATE: RefCell<Option<Late>> = const { RefCell::new(None) });
    alone(|| {
        for pool_first in [false, true] {
            let (sender, receiver) = mpsc::channel();
            let work = move || {
                pool_first.then(|| *Region::new().alloc(0u8));
                LATE.set(Some(Late(Region::new(), sender)));
                LATE.with_borrow(|late| _ = late.as_ref().unwrap().0.alloc([0u8; 100]));
            };
            thread::spawn(work).join().unwrap();
            assert_eq!((receiver.recv(), PoolProvider.usage().unreturned()), (Ok(10_000), 0));
        }
    });
}

/// Fills a region and its children with stamps, and checks that nothing has overwritten them.
fn compile(region: &Region, seed: u64) -> (usize, usize) {
    let mut rng = Rng::with_seed(seed);
    let scratch = region.child("scratch");
    let blocks = Vec::from_iter((0..40).filter_map(|_| {
        let (home, most) = (if rng.bool() { region } else { &scratch }, 1 << rng.usize(..13));
        let stamp = fastrand::u64(..);
        Some((stamp, home.try_alloc_slice_copy(&vec![stamp; rng.usize(..most)]).ok()?))
    }));
    thread::yield_now();
    assert!(blocks.iter().all(|(stamp, block)| **block == *vec![*stamp; block.len()]));
    figures(region)
}

#[test]
fn many_threads_pass_regions_round_the_pool_and_get_the_figures_of_one() {
    alone(|| {
        let expected = Vec::from_iter((0..100).map(|seed| compile(&Region::new(), seed)));
        let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..8).map(|_| mpsc::channel()).unzip();
        senders.rotate_left(1);
        thread::scope(|scope| {
            for (to_next, from_last) in senders.into_iter().zip(receivers) {
                let expected = &expected;
                scope.spawn(move || {
                    for (seed, &figures) in (0..).zip(expected) {
                        let region = Region::new();
                        assert_eq!(compile(&region, seed), figures);
                        to_next.send(region).unwrap();
                        let mut region: Region = from_last.recv().unwrap();
                        region.reset();
                        // A reset may keep a segment, so only the blocks' bytes are the same.
                        assert_eq!(compile(&region, seed).0, figures.0);
                        (seed % 16 == 0).then(|| PoolProvider.trim());
                    }
                });
            }
        });
        assert_eq!(PoolProvider.usage().unreturned(), 0);
    });
}

#[test]
fn many_threads_stay_within_one_budget() {
    let budget = Arc::new(BudgetProvider::new(PoolProvider, 256 * KB));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                (0..50).for_each(|seed| _ = compile(&Region::new_in(budget.clone()), seed))
            });
        }
    });
    let usage = budget.usage();
    assert!(usage.peak() <= 256 * KB as u64 && usage.total() > MB as u64, "{usage:?}");
    assert_eq!(usage.unreturned(), 0);
}
