//! The providers in a process that forks, exits from a signal handler, lives in a sandbox, or runs
//! out of mappings, addresses or heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, iter, ptr, thread};

use regionscope_segment::process::at_exit;
use regionscope_segment::{
    GuardedProvider, PoolProvider, Refusal, Segment, SegmentProvider, SystemProvider,
};
use regionscope_tally::lock::Lock;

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

/// Linux joins neighbouring mappings, so changing this segment's would need more of them.
fn one_between_two(mut segments: Vec<Segment>) -> Segment {
    segments.sort_by_key(Segment::start);
    let are_neighbours = |three: &[Segment]| {
        three[0].start().addr().get() + 2 * three[0].size().bytes() == three[2].start().addr().get()
    };
    segments.remove(segments.windows(3).position(are_neighbours).unwrap() + 1)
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
        let middle = one_between_two(take(&system, 12, 34 * MB));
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
        let middle = one_between_two(take(&guarded, 32, MB));
        without_mappings(|| give_back(&guarded, [middle]));
        assert_eq!(figures(&guarded)[3], 32 * KB);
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
    /// Whether this thread's next call to the heap is interrupted by a signal.
    static IS_SIGNAL_DUE: Cell<bool> = const { Cell::new(false) };
}

struct RunsOut;

// SAFETY: every block comes from `System` and goes back to it.
unsafe impl GlobalAlloc for RunsOut {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_SIGNAL_DUE.take() {
            exit_from_a_signal_handler();
        }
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

#[test]
fn the_heap_is_asked_once_for_each_large_segment() {
    alone(|| {
        let _first = Loan::new(&PoolProvider, MB);
        let before = BLOCKS_LEFT.get();
        let _second = Loan::new(&PoolProvider, 2 * MB);
        // The other is the byte that a rejected block is shrunk to.
        assert_eq!(before - BLOCKS_LEFT.get(), 2);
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

/// Ends the process with status 7, or by `SIGALRM` if that hangs.
fn exit_from_a_signal_handler() {
    extern "C" fn handler(_: libc::c_int) {
        // SAFETY: programs do this, and what follows is under test.
        unsafe { libc::exit(7) }
    }
    // SAFETY: the handler has the signature that `signal` asks for.
    unsafe {
        libc::alarm(20);
        libc::signal(libc::SIGUSR1, handler as *const () as libc::sighandler_t);
        libc::raise(libc::SIGUSR1);
    }
}

/// The pool uses the heap under each of its locks, which is where `interrupted` gets its signal.
fn check_exit_inside_the_pool(interrupted: fn(Loan<'static>)) {
    thread_local!(static DROPPED_AT_EXIT: RefCell<Vec<Loan<'static>>> = RefCell::default());
    extern "C" fn read_figures() {
        PoolProvider.usage();
    }
    let output = output_of(|| {
        at_exit!(read_figures);
        let loans = [4 * KB, 65 * MB].map(|bytes| Loan::new(&PoolProvider, bytes));
        DROPPED_AT_EXIT.set(loans.into());
        let loan = Loan::new(&PoolProvider, 4 * KB);
        IS_SIGNAL_DUE.set(true);
        interrupted(loan);
    });
    assert_eq!(output.status.code(), Some(7), "{output:?}");
}

#[test]
fn exit_ends_a_process_that_a_signal_interrupted_in_the_shared_cache() {
    check_exit_inside_the_pool(drop);
}

#[test]
fn exit_ends_a_process_that_a_signal_interrupted_in_the_slabs() {
    check_exit_inside_the_pool(|_loan| drop(Loan::new(&PoolProvider, 128 * KB)));
}

#[test]
fn an_exit_hook_is_skipped_only_if_the_exiting_thread_holds_a_lock() {
    static LOCK: Lock<()> = Lock::new(());
    extern "C" fn hook() {
        let _guard = LOCK.lock();
        eprintln!("the hook ran");
    }
    let output = output_of(|| {
        at_exit!(hook);
        // SAFETY: the child only exits, and this is the only thread that uses the lock.
        unsafe {
            if libc::fork() == 0 {
                drop(LOCK.lock());
                exit_from_a_signal_handler();
            }
            libc::wait(ptr::null_mut());
        }
        let _guard = LOCK.lock();
        exit_from_a_signal_handler();
    });
    let runs = String::from_utf8_lossy(&output.stderr).matches("the hook ran").count();
    assert_eq!((output.status.code(), runs), (Some(7), 1), "{output:?}");
}

/// Makes `action` the answer to `membarrier` for this thread and later ones. Then it runs `work`
/// while another thread, which has used the pool, waits.
fn in_a_sandbox(action: u32, work: impl FnOnce()) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_membarrier as u32, 1),
        step(BPF_RET, action, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter is whole, and the kernel copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter), 0);
    }
    static HAS_USED_THE_POOL: Barrier = Barrier::new(2);
    thread::spawn(|| {
        drop(Loan::new(&PoolProvider, 128 * KB));
        HAS_USED_THE_POOL.wait();
        loop {
            thread::park();
        }
    });
    HAS_USED_THE_POOL.wait();
    work();
}

#[test]
fn where_membarrier_is_refused_trim_leaves_other_threads_caches() {
    alone(|| {
        in_a_sandbox(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, || {
            drop(Loan::new(&PoolProvider, 64 * KB));
            PoolProvider.trim();
            assert_eq!(figures(&PoolProvider)[0], 128);
        });
    });
}

#[test]
fn where_membarrier_kills_the_pool_can_be_used_and_the_process_can_exit() {
    alone(|| {
        in_a_sandbox(libc::SECCOMP_RET_KILL_PROCESS, || {
            give_back(&PoolProvider, take(&PoolProvider, 100, MB));
            // Running out of memory empties the caches too, but only those within reach.
            assert!(PoolProvider.acquire(size(isize::MAX as usize / 2)).is_err());
        });
    });
}

#[test]
fn where_membarrier_kills_a_pool_with_no_cache_can_be_trimmed() {
    alone(|| {
        PoolProvider.set_cache_limit(0);
        in_a_sandbox(libc::SECCOMP_RET_KILL_PROCESS, || PoolProvider.trim());
    });
}
