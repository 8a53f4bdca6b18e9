//! The pool belongs to the process, so each test has a process of its own.

use std::cell::RefCell;
use std::sync::{Barrier, OnceLock, mpsc};
use std::thread;

use regionscope_segment::default_provider;
use regionscope_segment::{BudgetProvider, PoolProvider, Segment, SegmentProvider};

use crate::contract::stress;
use crate::process::alone;
use crate::support::{KB, Loan, MB, figures, size};

const CAP_KB: usize = 64 * KB;

fn job(count: usize, bytes: usize) -> Vec<Loan<'static>> {
    (0..count).map(|_| Loan::new(&PoolProvider, bytes)).collect()
}

/// Repeats a job until the pool keeps its segments.
fn repeat(count: usize, bytes: usize) {
    (0..5).for_each(|_| drop(job(count, bytes)));
}

fn pool() -> [usize; 4] {
    figures(&PoolProvider)
}

fn on_a_new_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    thread::spawn(work).join().unwrap()
}

#[test]
fn a_warm_job_takes_nothing_from_the_system() {
    alone(|| {
        (0..100).for_each(|_| drop((job(3, 4 * KB), job(2, 256 * KB))));
        assert_eq!(pool(), [524, 524, 524, 0]);
    });
}

/// AddressSanitizer's stack frames fault in pages of their own all the time.
#[cfg(all(target_os = "linux", not(asan)))]
#[test]
fn a_warm_segment_is_not_faulted_in_again() {
    let faults = || {
        let status = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        status.rsplit(')').next().unwrap().split(' ').nth(8).unwrap().parse::<u64>().unwrap()
    };
    let faults_in = |jobs| {
        let before = faults();
        (0..jobs).for_each(|_| drop([(); 8].map(|()| Loan::new(&PoolProvider, 128 * KB))));
        faults() - before
    };
    alone(|| {
        // Reading the count causes a few faults of its own.
        let (cold, _learning, warm) = (faults_in(1), faults_in(4), faults_in(20));
        assert!(warm < cold / 2, "{cold} faults in one cold job, {warm} in twenty warm ones");
    });
}

#[test]
fn sizes_are_held_by_class_but_lent_as_asked() {
    alone(|| {
        let first = Loan::new(default_provider(), 68 * KB);
        assert_eq!(pool(), [128, 128, 128, 68]);
        let start = first.start();
        drop(first);
        assert_eq!(Loan::new(&PoolProvider, 80 * KB).start(), start);
    });
}

#[test]
fn after_a_huge_job_the_pool_keeps_next_to_nothing_and_small_jobs_run_warm() {
    alone(|| {
        drop((job(200, MB), job(1000, 4 * KB)));
        assert_eq!([pool()[0], pool()[3]], [640, 0]);
        drop(job(10, 16 * KB));
        let total = pool()[2];
        (0..100).for_each(|_| drop(job(10, 16 * KB)));
        assert_eq!([pool()[0], pool()[2]], [640, total]);
    });
}

#[test]
fn the_pool_keeps_what_has_been_asked_for_again_four_times() {
    alone(|| {
        let kept = [50, 40, 30, 20, 10, 50].map(|count| {
            drop(job(count, MB));
            pool()[0] / KB
        });
        assert_eq!(kept, [0, 0, 0, 0, 10, 20]);
    });
}

#[test]
#[cfg(unix)]
fn cached_large_segments_serve_any_large_size() {
    alone(|| {
        repeat(1, 40 * MB);
        let total = pool()[2];
        for (count, bytes) in [(20, 2 * MB), (1, 40 * MB), (100, 300 * KB), (3, 13 * MB)] {
            drop(job(count, bytes));
            assert_eq!([pool()[0], pool()[2]], [40 * KB, total]);
        }
    });
}

#[test]
fn cached_segments_make_way_for_other_sizes_until_a_loop_needs_both() {
    alone(|| {
        repeat(10, MB);
        let small = job(160, 64 * KB);
        assert_eq!([pool()[0], pool()[1]], [10 * KB; 2]);
        drop(small);
        let round = || [(10, MB), (160, 64 * KB)].map(|(count, bytes)| drop(job(count, bytes)));
        (0..10).for_each(|_| _ = round());
        let total = pool()[2];
        (0..10).for_each(|_| _ = round());
        assert_eq!(pool()[2], total);
    });
}

#[test]
fn the_cap_can_be_raised_and_lowered() {
    alone(|| {
        repeat(50, 2 * MB);
        assert_eq!(pool()[0], CAP_KB);
        PoolProvider.set_cache_limit(128 * MB);
        drop(job(50, 2 * MB));
        assert_eq!([pool()[0], pool()[1], pool()[3]], [100 * KB, 100 * KB, 0]);
        PoolProvider.set_cache_limit(6 * MB);
        assert_eq!(pool()[0], 6 * KB);
        PoolProvider.set_cache_limit(0);
        drop(job(3, 4 * KB));
        assert_eq!(pool()[0], 0);
    });
}

#[test]
fn trim_empties_the_caches_of_waiting_threads_and_they_fill_again() {
    alone(|| {
        let barrier = Barrier::new(5);
        let work = || {
            repeat(15, MB);
            repeat(15, 64 * KB);
            barrier.wait();
            barrier.wait();
            (0..3).for_each(|_| drop(job(1, 4 * KB)));
        };
        let trimmed = thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(work)));
            barrier.wait();
            PoolProvider.trim();
            let figures = pool();
            barrier.wait();
            figures
        });
        assert_eq!([trimmed[0], trimmed[3]], [0, 0]);
        assert!(pool()[2] - trimmed[2] <= 4 * 4);
    });
}

#[test]
fn trim_never_takes_a_segment_that_a_running_thread_takes_too() {
    alone(|| {
        thread::scope(|scope| {
            let workers =
                [(); 2].map(|()| scope.spawn(|| (0..50_000).for_each(|_| drop(job(2, 4 * KB)))));
            while !workers.iter().all(|worker| worker.is_finished()) {
                PoolProvider.trim();
                thread::yield_now();
            }
        });
        PoolProvider.trim();
        assert_eq!([pool()[0], pool()[3]], [0, 0]);
    });
}

#[test]
fn a_segment_is_resized_with_its_bytes_and_only_the_difference_counts_against_a_budget() {
    alone(|| {
        let budget = BudgetProvider::new(PoolProvider, 90 * MB);
        let mut segment = budget.acquire(size(8 * KB)).unwrap();
        // Within a class, between classes, out of the last one, and between large sizes.
        let sizes = [8 * KB, 12 * KB, 16 * KB, 5 * MB, 6 * MB, 33 * MB, 80 * MB];
        // SAFETY: the segment is this budget's, and each byte is inside it and written before it is read.
        unsafe {
            for (step, pair) in sizes.windows(2).enumerate() {
                segment.start().add(pair[0] - 1).write(step as u8 + 1);
                assert!(budget.resize(&mut segment, size(pair[1])));
                assert_eq!([figures(&budget)[3], pool()[3]], [pair[1] / KB; 2]);
            }
            assert!(!budget.resize(&mut segment, size(91 * MB)));
            let marks = sizes[..6].iter().map(|end| segment.start().add(end - 1).read());
            assert_eq!(Vec::from_iter(marks), [1, 2, 3, 4, 5, 6]);
            for (mark, &bytes) in (1..7).zip(&sizes).rev() {
                assert!(budget.resize(&mut segment, size(bytes)));
                assert_eq!([figures(&budget)[3], pool()[3]], [bytes / KB; 2]);
                assert_eq!(segment.start().add(bytes - 1).read(), mark);
            }
            budget.release(segment);
        }
        PoolProvider.trim();
        assert_eq!([pool()[0], pool()[3], figures(&budget)[0]], [0; 3]);
    });
}

#[test]
fn the_cap_covers_the_caches_of_all_running_threads() {
    alone(|| {
        let barrier = Barrier::new(13);
        let work = || {
            for _ in 0..5 {
                let loans = (job(20, 256 * KB), job(5, MB));
                barrier.wait();
                drop(loans);
                barrier.wait();
            }
            barrier.wait();
        };
        let while_idle = thread::scope(|scope| {
            (0..12).for_each(|_| drop(scope.spawn(work)));
            (0..10).for_each(|_| _ = barrier.wait());
            let figures = pool();
            barrier.wait();
            figures
        });
        assert!((CAP_KB / 2..=CAP_KB).contains(&while_idle[0]), "{while_idle:?}");
        assert_eq!(while_idle[3], 0);
    });
}

#[test]
fn trim_frees_what_is_cached_and_leaves_what_is_lent() {
    alone(|| {
        let _held = job(1, 8 * KB);
        repeat(30, MB);
        PoolProvider.trim();
        assert_eq!(pool(), [8, 30 * KB + 8, 150 * KB + 8, 8]);
        (0..2).for_each(|_| drop(job(1, MB)));
        assert_eq!(pool()[2], 151 * KB + 8);
    });
}

#[test]
fn threads_that_exit_leave_their_segments_and_their_quota_to_others() {
    alone(|| {
        (0..20).for_each(|_| on_a_new_thread(|| drop(job(10, 64 * KB))));
        assert_eq!(pool(), [640, 640, 640, 0]);
        repeat(100, MB);
        assert_eq!(pool()[0], CAP_KB);
        PoolProvider.trim();
        assert_eq!(pool()[0], 0);
    });
}

#[test]
fn segments_can_be_released_on_another_thread() {
    alone(|| {
        let mut loans = on_a_new_thread(|| job(3, 64 * KB));
        assert_eq!(pool(), [192; 4]);
        let kept = loans.pop();
        on_a_new_thread(|| drop(loans));
        assert_eq!(pool(), [192, 192, 192, 64]);
        drop(kept);
        drop(job(3, 64 * KB));
        assert_eq!(pool(), [192, 192, 192, 0]);
    });
}

#[test]
fn what_a_thread_releases_for_another_goes_back_to_that_one() {
    alone(|| {
        let (to_release, released) = (mpsc::channel(), mpsc::channel());
        thread::scope(|threads| {
            threads.spawn(move || {
                for loans in to_release.1 {
                    // The other thread's segments fit into the room that this one's own has left.
                    drop((loans, job(1, 256 * KB)));
                    released.0.send(()).unwrap();
                }
            });
            for _ in 0..500 {
                to_release.0.send(job(3, 64 * KB)).unwrap();
                released.1.recv().unwrap();
            }
            drop(to_release.0);
        });
        assert_eq!(pool(), [448, 448, 448, 0]);
    });
}

#[test]
fn a_thread_that_once_made_segments_for_others_does_not_hoard_theirs() {
    alone(|| {
        let sizes = || (job(3, 64 * KB), job(5, 4 * KB), job(1, 16 * KB));
        for loans in (0..500).map(|_| sizes()) {
            on_a_new_thread(|| drop(loans));
        }
        (0..500).for_each(|_| drop(on_a_new_thread(sizes)));
        assert!(pool()[1] < 2 * KB, "{:?}", pool());
    });
}

#[test]
fn a_segment_that_is_never_released_is_reported_after_its_thread_is_gone() {
    alone(|| {
        // It stays within reach, or LeakSanitizer would report it too.
        static NEVER_RELEASED: OnceLock<Segment> = OnceLock::new();
        on_a_new_thread(|| {
            NEVER_RELEASED.get_or_init(|| PoolProvider.acquire(size(64 * KB)).unwrap());
            drop(job(1, 8 * KB));
        });
        assert_eq!(pool(), [72, 72, 72, 64]);
    });
}

#[test]
fn the_pool_works_in_destructors_before_and_after_the_threads_cache_is_gone() {
    struct UsesThePool(Vec<Loan<'static>>);
    impl Drop for UsesThePool {
        fn drop(&mut self) {
            drop(job(80, MB));
            self.0.clear();
            assert!(pool()[0] <= CAP_KB + pool()[3]);
            PoolProvider.trim();
            drop(job(1, 4 * KB));
        }
    }
    thread_local! {
        static OLDER: RefCell<UsesThePool> = const { RefCell::new(UsesThePool(Vec::new())) };
        static NEWER: RefCell<UsesThePool> = const { RefCell::new(UsesThePool(Vec::new())) };
    }
    alone(|| {
        on_a_new_thread(|| {
            OLDER.with_borrow_mut(|older| older.0 = job(2, 8 * KB));
            NEWER.with_borrow_mut(|newer| newer.0 = job(2, 8 * KB));
        });
        assert_eq!([pool()[0], pool()[3]], [4, 0]);
        // Here the destructor is the thread's first use of the pool.
        on_a_new_thread(|| OLDER.with(|_| ()));
        assert_eq!([pool()[0], pool()[3]], [4, 0]);
        PoolProvider.trim();
        assert_eq!(pool()[0], 0);
    });
}

#[test]
fn many_threads_that_also_trim_and_exit_lose_nothing() {
    alone(|| {
        stress(&PoolProvider, || {
            PoolProvider.trim();
            drop(on_a_new_thread(|| job(2, 32 * KB).pop()));
        });
        assert!(pool()[0] <= CAP_KB);
        PoolProvider.trim();
        assert_eq!(pool()[0], 0);
    });
}
