//! A process that forks, or runs out of address space.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, panic, thread};

use regionscope_profiler::{Profile, pass};
use regionscope_region::Region;

use crate::{block, heap, start};

/// Whether `work` finishes in a forked child, within a minute and without a panic or an abort.
fn succeeds_in_child(work: impl FnOnce()) -> bool {
    let mut status = -1;
    // SAFETY: the child runs only `work`, and never returns to the test harness.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(panic::catch_unwind(panic::AssertUnwindSafe(work)).is_err().into())
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    status == 0
}

fn fork_beside_a_busy_thread(options: &str) {
    let (running, is_done) = (start(options), AtomicBool::new(false));
    let succeeded = thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Relaxed) {
                (0..100).for_each(|_| drop((pass("busy"), block(8))));
                running.report();
            }
        });
        let child = || {
            drop((pass("child"), block(24)));
            assert_eq!(heap(&running.report(), &["child"]).0, 24);
        };
        let succeeded = (0..30).all(|_| succeeds_in_child(child));
        is_done.store(true, Relaxed);
        succeeded
    });
    assert!(succeeded);
}

#[test]
fn a_child_can_record_and_report_whatever_the_other_threads_were_doing() {
    alone!();
    fork_beside_a_busy_thread("on");
}

#[test]
#[cfg(feature = "sites")]
fn a_child_can_sample_though_another_thread_was_sampling() {
    alone!();
    fork_beside_a_busy_thread("sites=1");
}

#[test]
fn a_childs_new_thread_does_not_fill_the_lease_of_one_that_the_child_lacks() {
    alone!();
    let (running, turn) = (start("on"), Barrier::new(2));
    let region = std::sync::Mutex::new(regionscope_region::Region::new());
    let fill = || _ = region.lock().unwrap().alloc(0u64);
    let child = || {
        thread::scope(|threads| _ = threads.spawn(|| drop((pass("receive"), fill()))));
        assert_eq!(crate::regions(&running.report(), &["receive"]).0, 8);
    };
    let succeeded = thread::scope(|threads| {
        threads.spawn(|| drop((pass("send"), fill(), turn.wait(), turn.wait())));
        turn.wait();
        (succeeds_in_child(child), turn.wait()).0
    });
    assert!(succeeded);
}

#[test]
fn a_childs_reports_include_its_own_busy_threads() {
    alone!();
    let running = start("on");
    assert!(succeeds_in_child(|| {
        let (has_begun, is_done) = (Barrier::new(2), AtomicBool::new(false));
        let is_always_there = thread::scope(|threads| {
            threads.spawn(|| {
                drop(pass("busy"));
                has_begun.wait();
                while !is_done.load(Relaxed) {
                    drop(pass("busy"));
                }
            });
            has_begun.wait();
            let is_always_there = (0..200).all(|_| running.report().pass(&["busy"]).is_some());
            is_done.store(true, Relaxed);
            is_always_there
        });
        assert!(is_always_there);
    }));
}

#[test]
fn running_out_of_address_space_in_a_scope_is_recoverable_again_and_again() {
    alone!();
    let running = start("on");
    assert!(succeeds_in_child(|| {
        let sizes = fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
        let (profile, mut region) = (Profile::new(), Region::new());
        // SAFETY: neither call has requirements beyond a valid pointer.
        unsafe {
            let most = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + (32 << 20);
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: most, rlim_max: most });
        }
        let mut ballast = Vec::with_capacity(100_000);
        for round in 0..20 {
            let exhaust = || {
                let _pass = pass(format_args!("round {}", round % 5));
                profile.scope(&region, "fill", || {
                    // The heap has address space of its own, so it is filled first.
                    let mut more = Vec::<u8>::new();
                    while more.try_reserve_exact(16 << 10).is_ok() {
                        ballast.push(std::mem::take(&mut more));
                    }
                    while !region.alloc_slice_fill_copy(1000 + round, 0u8).is_empty() {}
                });
            };
            assert_eq!(region.catch_limit(exhaust).unwrap_err().allowed(), None);
            ballast.clear();
            region.reset();
        }
        for report in [profile.report(), running.report()] {
            assert_eq!(report.total().calls(), 20);
        }
    }));
}
