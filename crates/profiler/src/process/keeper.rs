//! The thread that makes reports for threads that cannot.
//!
//! A signal handler may do almost nothing, and a thread inside the allocator may hold any of the
//! program's locks. Such a thread leaves its reason in an atomic, and asks the keeper for a round of
//! work. Asking and waiting take no lock, no memory, no thread-local and very little stack.

use std::ffi::c_void;
use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use std::{mem, panic, process, ptr, thread};

use regionscope_tally::uncounted;

/// Whether a signal handler may notify a condition variable, as it may one that is a bare futex.
const CAN_BE_WOKEN: bool =
    cfg!(any(target_os = "linux", target_os = "android", target_os = "freebsd"));
/// The longest time between two rounds. It also bounds the delay when a wake-up is missed.
const NAP: Duration = Duration::from_millis(if CAN_BE_WOKEN { 250 } else { 10 });
/// The same after a round that asks for the next one soon.
const SHORT_NAP: Duration = Duration::from_millis(10);
const STACK_BYTES: usize = 2 << 20;
/// A waiter looks this many times a second.
const POLLS: u32 = 2000;

/// The id of the process whose keeper is running, or 0. A forked child has no keeper.
static PROCESS: AtomicU32 = AtomicU32::new(0);
/// The keeper's `pthread_t`.
static THREAD: AtomicUsize = AtomicUsize::new(0);
/// The number of requests so far, and what that was when the last finished round began.
static ASKED: AtomicUsize = AtomicUsize::new(0);
static SERVED: AtomicUsize = AtomicUsize::new(0);
/// Whether the keeper is in the request with which each round tries the heap.
static IS_TRYING_HEAP: AtomicBool = AtomicBool::new(false);
static WAKE: Condvar = Condvar::new();

/// Starts a thread that calls `round` when it is asked to, and after each nap. Says whether that worked.
///
/// It is not a thread of the standard library's, whose start and end would count as the program's.
pub(super) fn start(round: fn() -> bool) -> bool {
    PROCESS.store(process::id(), SeqCst);
    // SAFETY: all zeros are valid for each of these types, and `run` is given what it expects.
    let (error, thread) = unsafe {
        let (mut thread, mut attributes, mut all, mut mask) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
        // The thread inherits this mask, so it never takes a signal that is meant for the program.
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
        let error = libc::pthread_create(&mut thread, &attributes, run, round as _);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        libc::pthread_attr_destroy(&mut attributes);
        (error, thread)
    };
    THREAD.store(thread as _, SeqCst);
    if error != 0 {
        PROCESS.store(0, SeqCst);
    }
    error == 0
}

/// Ends the thread, which must not outlive a library that is unloaded. Only Linux can give up a join,
/// so other systems leave a thread that `may_be_stuck`.
pub(super) fn stop(may_be_stuck: bool) {
    if PROCESS.swap(0, SeqCst) != process::id() {
        return;
    }
    wake();
    let thread = THREAD.load(SeqCst) as libc::pthread_t;
    if !may_be_stuck {
        // SAFETY: the thread is this process's, and only this call waits for it.
        unsafe { libc::pthread_join(thread, ptr::null_mut()) };
    } else {
        #[cfg(target_os = "linux")]
        for _ in 0..POLLS {
            // SAFETY: as above.
            if unsafe { libc::pthread_tryjoin_np(thread, ptr::null_mut()) } == 0 {
                break;
            }
            pause();
        }
    }
}

extern "C" fn run(round: *mut c_void) -> *mut c_void {
    static ASLEEP: Mutex<()> = Mutex::new(());
    // SAFETY: `start` made the pointer from this type.
    let round: fn() -> bool = unsafe { mem::transmute(round) };
    // SAFETY: the name is a C string, and short enough.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::pthread_setname_np(libc::pthread_self(), c"regionscope".as_ptr())
    };
    uncounted(|| {
        while is_running() {
            let asked = ASKED.load(SeqCst);
            IS_TRYING_HEAP.store(true, SeqCst);
            // This is too large for the caches that allocators keep in front of their locks.
            _ = black_box(&mut Vec::<u8>::new()).try_reserve(40_000);
            IS_TRYING_HEAP.store(false, SeqCst);
            let nap = if panic::catch_unwind(round).unwrap_or(false) { SHORT_NAP } else { NAP };
            SERVED.store(asked, SeqCst);
            // The lock is taken only in a process that was forked while its parent's keeper had it.
            match ASLEEP.try_lock() {
                _ if !is_running() || ASKED.load(SeqCst) != asked => {}
                Ok(guard) if CAN_BE_WOKEN => drop(WAKE.wait_timeout(guard, nap)),
                _ => thread::sleep(SHORT_NAP),
            }
        }
    });
    ptr::null_mut()
}

pub(super) fn is_running() -> bool {
    PROCESS.load(SeqCst) == process::id()
}

/// Asks for a round without waiting for it, and returns the number of the request.
pub(super) fn wake() -> usize {
    let request = ASKED.fetch_add(1, SeqCst).wrapping_add(1);
    if CAN_BE_WOKEN {
        WAKE.notify_one();
    }
    request
}

/// Asks for a round, and waits until that is over or `is_needless`. It gives up and returns false after
/// about `seconds`, or sooner if the keeper waits for a lock that the caller may have been stopped in.
pub(super) fn ask(seconds: u32, is_needless: &dyn Fn() -> bool) -> bool {
    // SAFETY: the call has no preconditions.
    let caller = unsafe { libc::pthread_self() } as usize;
    if caller == THREAD.load(SeqCst) {
        return false;
    }
    let (request, start, mut stuck) = (wake(), second(), 0);
    while (SERVED.load(SeqCst).wrapping_sub(request) as isize) < 0 && is_running() && !is_needless()
    {
        stuck = match () {
            () if is_waiting_for_program() => stuck + 100,
            () if IS_TRYING_HEAP.load(SeqCst) => stuck + 1,
            () => 0,
        };
        if seconds == 0 || second() - start > u64::from(seconds) || stuck > 2 * POLLS {
            return false;
        }
        pause();
    }
    true
}

/// Whether the keeper needs the lock of a symbolizer that it shares with the program.
pub(super) fn is_waiting_for_program() -> bool {
    #[cfg(feature = "sites")]
    return regionscope_stacks::is_waiting_for_program();
    #[cfg(not(feature = "sites"))]
    false
}

/// The standard library's clock and `sleep` need too much of what is left of a signal stack.
fn second() -> u64 {
    // SAFETY: all zeros are a valid time, and the call only writes to it.
    unsafe {
        let mut now: libc::timespec = mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now);
        now.tv_sec as u64
    }
}

fn pause() {
    // SAFETY: the call has no preconditions.
    unsafe { libc::usleep(1_000_000 / POLLS) };
}
