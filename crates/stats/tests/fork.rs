//! Statistics in a process that forks while another thread records.
#![cfg(all(feature = "stats", target_os = "linux", not(asan)))]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use regionscope_stats::{self as stats, Distribution};

stats::declare!(static SIZES: Distribution = ("sizes", "Block sizes"));

fn work() {
    stats::set_mask("all");
    (0..1000).for_each(|size| SIZES.record(size));
    assert!(stats::snapshot().get("sizes").is_some());
}

#[test]
fn a_forked_child_can_record_and_read() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let worker = thread::spawn(|| {
        while !IS_DONE.load(Relaxed) {
            work()
        }
    });
    for _ in 0..30 {
        // SAFETY: the child runs only `work`, which is under test, and then exits.
        unsafe {
            let (child, mut status) = (libc::fork(), 0);
            if child == 0 {
                libc::alarm(20);
                libc::_exit(std::panic::catch_unwind(work).is_err().into());
            }
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    }
    IS_DONE.store(true, Relaxed);
    worker.join().unwrap();
}
