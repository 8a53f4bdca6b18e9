//! A program that counts `malloc`. `checks/llvm.py` tries C++, `dlopen` and other allocators.

#![cfg(all(feature = "profile", target_os = "linux", target_env = "gnu", not(asan)))]

use std::hint::black_box;
use std::ptr;

use regionscope_profiler::ProcessProfile;
use regionscope_profiler::{Profile, pass};
use regionscope_report::Row;
use regionscope_tally::{Heap, count_malloc};

#[global_allocator]
static HEAP: Heap = Heap::system();

count_malloc!();

/// A profile sees every thread, so there is only this test.
#[test]
fn blocks_of_c_and_of_rust_each_count_once() {
    // A plain profile sees only its own thread, so its figures are exact.
    let profile = Profile::with_options("sites=1".parse().unwrap());
    let guard = profile.pass("rust");
    let mut text = black_box(Vec::<u8>::with_capacity(1001));
    text.reserve_exact(3001);
    drop((black_box(text), guard));

    let guard = profile.pass("c");
    // SAFETY: each block is used as the C library says, and freed once.
    let sizes = unsafe {
        let mut aligned = ptr::null_mut();
        assert_eq!(libc::posix_memalign(&mut aligned, 256, 5000), 0);
        let grown = libc::realloc(black_box(libc::calloc(10, 100)), 100_000);
        assert!(black_box(libc::realloc(grown, black_box(usize::MAX / 2))).is_null());
        let blocks = black_box([libc::malloc(100), libc::aligned_alloc(64, 640), aligned, grown]);
        let sizes = blocks.map(|block| libc::malloc_usable_size(block) as u64);
        blocks.into_iter().for_each(|block| libc::free(block));
        sizes
    };
    drop(guard);
    let report = profile.report();
    let [rust, c] = ["rust", "c"].map(|name| report.pass(&[name]).unwrap());
    assert_eq!((rust.allocated(), rust.retained(), rust.peak()), (3001, 0, 3001));
    assert_eq!((c.retained(), c.peak()), (0, sizes.iter().sum()));
    let temporary = |row: &Row| row.sites().iter().filter_map(|line| line.temporary()).sum::<u64>();
    assert!(temporary(rust) > 0 && temporary(c) == 0, "only Rust's blocks could move to a region");
    drop(profile);

    // A thread's start calls `malloc` inside `pthread_getattr_np`, and its end calls `free` very late.
    let process = ProcessProfile::start("sites=1".parse().unwrap()).unwrap();
    let guard = pass("threads");
    for _ in 0..20 {
        // SAFETY: any size may be asked for.
        std::thread::spawn(|| _ = black_box(unsafe { libc::malloc(1 << 20) })).join().unwrap();
    }
    drop(guard);
    let held = process.report().pass(&["threads"]).unwrap().held_at_end().unwrap();
    assert!((20 << 20..21 << 20).contains(&held), "{held}");
    assert!(regionscope_tally::all_tallies().count() < 10);
}
