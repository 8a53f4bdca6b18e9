//! The providers in a process that forks, or runs out of mappings, addresses or heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, iter, ptr, thread};

use regionscope_segment::process::Lock;
use regionscope_segment::{
    GuardedProvider, PoolProvider, Refusal, Segment, SegmentProvider, SystemProvider,
};

use crate::process::{alone, output_of, status};
use crate::support::{KB, Loan, MB, figures, size};

fn mappings() -> usize {
    fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

/// Untouched, so that thousands take no memory.
fn take(provider: &dyn SegmentProvider, count: usize, bytes: usize) -> Vec<Segment> {
    (0..count).map(|_| provider.acquire(size(bytes)).unwrap()).collect()
}

fn give_back(provider: &dyn SegmentProvider, segments: impl IntoIterator<Item = Segment>) {
    // SAFETY: each test passes the provider that lent the segments, and does not use them again.
    segments.into_iter().for_each(|segment| unsafe { provider.release(segment) });
}

/// Runs `work` while the process can have no more mappings.
fn without_mappings(work: impl FnOnce()) {
    let most: usize =
        fs::read_to_string("/proc/sys/vm/max_map_count").unwrap().trim().parse().unwrap();
    if most > 1 << 20 {
        eprintln!("ran to the end, without a check: {most} mappings are too many to use up");
        std::process::exit(0);
    }
    let len = (most + 2) * 4 * KB;
    // SAFETY: every call is on a new mapping that nothing else uses.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        let filler = libc::mmap(ptr::null_mut(), len, libc::PROT_NONE, flags, -1, 0);
        let split =
            |page: usize| libc::mprotect(filler.byte_add(page * 4 * KB), 4 * KB, libc::PROT_READ);
        assert!((1..most).step_by(2).any(|page| split(page) != 0));
        work();
        assert_eq!(libc::munmap(filler, len), 0);
    }
}

#[test]
fn mappings_stay_few_when_every_other_segment_is_released() {
    alone(|| {
        for provider in [&PoolProvider as &dyn SegmentProvider, &SystemProvider::new()] {
            for (count, bytes) in [(10_000, 100 * KB), (2000, 2 * MB)] {
                let before = (mappings(), status("VmSize"));
                let mut segments = take(provider, count, bytes);
                let mut turns = [true, false].into_iter().cycle();
                give_back(provider, segments.extract_if(.., |_| turns.next().unwrap()));
                assert!(mappings() < before.0 + 100);
                give_back(provider, segments);
                PoolProvider.trim();
                assert!(status("VmSize") < before.1 + 4 * MB);
                assert_eq!(provider.usage().current(), 0);
            }
        }
    });
}

#[test]
fn a_mapping_that_cannot_be_removed_frees_its_memory_and_is_tried_again() {
    alone(|| {
        let system = SystemProvider::new();
        // Linux joins neighbouring mappings, so removing the middle one would need one more.
        let mut segments = take(&system, 12, 34 * MB);
        segments.sort_by_key(Segment::start);
        let are_neighbours = |three: &[Segment]| {
            three[0].start().addr().get() + 68 * MB == three[2].start().addr().get()
        };
        let middle = segments.remove(segments.windows(3).position(are_neighbours).unwrap() + 1);
        // SAFETY: the bytes are the segment's.
        unsafe { middle.start().write_bytes(1, 34 * MB) };
        let (resident, mapped) = (status("RssAnon"), status("VmSize"));
        without_mappings(|| give_back(&system, [middle]));
        assert!(status("RssAnon") < resident - 30 * MB && status("VmSize") >= mapped);
        PoolProvider.trim();
        assert!(status("VmSize") < mapped - 30 * MB);
    });
}

#[test]
fn memory_that_the_system_does_not_take_back_is_still_counted() {
    alone(|| {
        let (locked, other) = (Loan::new(&PoolProvider, 4 * KB), Loan::new(&PoolProvider, 4 * KB));
        // SAFETY: locking a page in memory does not change it.
        assert_eq!(unsafe { libc::mlock(locked.start().cast(), 4 * KB) }, 0);
        drop(locked);
        PoolProvider.trim();
        assert_eq!(figures(&PoolProvider), [8, 8, 8, 4]);
        drop(other);
        PoolProvider.trim();
        assert_eq!(figures(&PoolProvider), [0, 8, 8, 0]);
    });
}

#[test]
fn a_segment_that_cannot_be_sealed_is_reported() {
    let output = output_of(|| {
        let guarded = GuardedProvider::new();
        let mut segments = take(&guarded, 9, MB);
        without_mappings(|| give_back(&guarded, [segments.remove(4)]));
        assert_eq!(figures(&guarded)[3], 9 * KB);
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    let is_reported = errors.contains("could not be sealed") || errors.contains("without a check");
    assert!(output.status.success() && is_reported, "{errors}");
}

#[test]
fn nearly_all_of_a_limited_address_space_can_be_used_again_and_again() {
    alone(|| {
        let mut segments = Vec::with_capacity(1000);
        let most = (status("VmSize") + 100 * MB) as libc::rlim_t;
        // SAFETY: the call only reads the limit.
        unsafe {
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: most, rlim_max: most })
        };
        for bytes in [MB, 256 * KB, 2 * MB] {
            segments.extend(iter::from_fn(|| PoolProvider.acquire(size(bytes)).ok()));
            let lent = segments.len() * bytes;
            give_back(&PoolProvider, segments.drain(..));
            assert!(lent >= 96 * MB, "{lent} in segments of {bytes}");
        }
    });
}

thread_local! {
    /// How many more blocks the heap gives this thread.
    static BLOCKS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct RunsOut;

// SAFETY: every block comes from `System` and goes back to it.
unsafe impl GlobalAlloc for RunsOut {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if BLOCKS_LEFT.replace(BLOCKS_LEFT.get().saturating_sub(1)) == 0 {
            return ptr::null_mut();
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: RunsOut = RunsOut;

#[test]
fn a_heap_that_runs_out_at_any_point_gives_a_refusal() {
    let job = |provider: &dyn SegmentProvider, blocks| {
        BLOCKS_LEFT.set(blocks);
        let outcomes = [4 * KB, 100 * KB, 33 * MB].map(|bytes| provider.acquire(size(bytes)));
        let refusal = outcomes.iter().find_map(|outcome| outcome.as_ref().err().copied());
        give_back(provider, outcomes.into_iter().flatten());
        PoolProvider.trim();
        BLOCKS_LEFT.set(usize::MAX);
        assert_eq!(provider.usage().unreturned(), 0);
        refusal
    };
    alone(|| {
        for blocks in 0..16 {
            let system = SystemProvider::new();
            for provider in [&PoolProvider as &dyn SegmentProvider, &system] {
                let refusal =
                    thread::scope(|scope| scope.spawn(|| job(provider, blocks)).join().unwrap());
                match blocks {
                    0 => assert_eq!(refusal, Some(Refusal::OutOfMemory)),
                    15 => assert_eq!(refusal, None),
                    _ => (),
                }
            }
        }
    });
}

/// Forks again and again while two threads repeat `work`, and checks that each child can do it too.
fn check_forks(work: impl Fn(usize) + Sync) {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = scopeguard::guard((), |()| is_done.store(true, Relaxed));
        for thread in 0..2 {
            let (work, is_done) = (&work, &is_done);
            scope.spawn(move || {
                while !is_done.load(Relaxed) {
                    work(thread)
                }
            });
        }
        for _ in 0..30 {
            // SAFETY: the child runs only `work`, which is under test, and then exits.
            unsafe {
                let (child, mut status) = (libc::fork(), 0);
                if child == 0 {
                    libc::alarm(20);
                    let outcome =
                        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(0)));
                    libc::_exit(outcome.is_err().into());
                }
                assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
            }
        }
    });
}

#[test]
fn a_forked_child_can_use_and_trim_the_pool() {
    alone(|| {
        check_forks(|thread| {
            // One thread stays on the warm path, and the other takes the locks.
            (0..100).for_each(|_| drop(Loan::new(&PoolProvider, 4 * KB)));
            if thread == 0 {
                drop(Loan::new(&PoolProvider, 64 * KB));
                PoolProvider.trim();
            }
        });
    });
}

#[test]
fn a_forked_child_finds_nested_locks_free_and_their_values_whole() {
    static LOCKS: [Lock<[u64; 2]>; 3] = [const { Lock::new([0; 2]) }; 3];
    alone(|| {
        // The middle one is taken both before and after a lock that was registered earlier.
        LOCKS.iter().for_each(Lock::register);
        check_forks(|thread| {
            let mut middle = LOCKS[1].lock();
            assert_eq!(middle[0], middle[1]);
            middle[0] += 1;
            LOCKS[2 * thread].lock()[0] += 1;
            middle[1] += 1;
        });
    });
}
