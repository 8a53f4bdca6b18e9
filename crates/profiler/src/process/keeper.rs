//! The thread that makes reports for threads that cannot.
//!
//! A signal handler may do almost nothing, and a thread inside the allocator may hold any of the
//! program's locks. Such a thread leaves its reason in an atomic, and asks the keeper for a round of
//! work. Asking and waiting take no lock, no memory, no thread-local and very little stack.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;
use std::{mem, panic, process, ptr, thread};

use regionscope_tally::uncounted;

/// Whether a signal handler may notify a condition variable, as it may one that is a bare futex.
const CAN_BE_WOKEN: bool =
    cfg!(any(target_os = "linux", target_os = "android", target_os = "freebsd"));
/// The longest time between two rounds. It also bounds the delay when a wake-up is missed.
const NAP: Duration = Duration::from_millis(250);
/// The same after a round that asks for the next one soon.
const SHORT_NAP: Duration = Duration::from_millis(10);
/// A waiter looks this many times a second.
const POLLS: u32 = 2000;
/// A keeper that runs for this many milliseconds in each second is not stuck, and is waited for, up to
/// so many seconds.
const LEAST_WORK: u64 = 10;
const LONGEST_WAIT: u64 = 100;
/// The one signal that the keeper takes. Programs get it only from the kernel, for the thread at fault.
const RESCUE: c_int = libc::SIGSYS;

/// One round of work. It is told whether it runs on top of the allocator, and says if the next is due soon.
static ROUND: OnceLock<fn(bool) -> bool> = OnceLock::new();
/// The id of the process whose keeper is running, or 0. A forked child has no keeper.
static PROCESS: AtomicU32 = AtomicU32::new(0);
/// The keeper's `pthread_t`.
static THREAD: AtomicUsize = AtomicUsize::new(0);
/// The clock of its processor time, or 0.
static WORK_CLOCK: AtomicI32 = AtomicI32::new(0);
/// The number of requests so far, and what that was when the last finished round began.
static ASKED: AtomicUsize = AtomicUsize::new(0);
static SERVED: AtomicUsize = AtomicUsize::new(0);
/// Whether the keeper is in the request with which it tries the heap before each round.
static IS_TRYING_HEAP: AtomicBool = AtomicBool::new(false);
static WAKE: Condvar = Condvar::new();

/// Starts a thread that calls `round` when it is asked to, and after each nap. Says whether that worked.
///
/// It is not a thread of the standard library's, whose start and end would count as the program's.
pub(super) fn start(round: fn(bool) -> bool) -> bool {
    extern "C" fn run(_: *mut c_void) -> *mut c_void {
        // SAFETY: the name is a C string, and short enough. `which` is writable.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::pthread_setname_np(libc::pthread_self(), c"regionscope".as_ptr());
            let mut which = 0;
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut which);
            WORK_CLOCK.store(which, SeqCst);
        }
        uncounted(|| keep(false));
        ptr::null_mut()
    }
    _ = ROUND.set(round);
    PROCESS.store(process::id(), SeqCst);
    // SAFETY: all zeros are valid for each of these types.
    unsafe {
        let (mut thread, mut attributes, mut blocked, mut mask) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, 2 << 20);
        // The thread inherits this mask, so it never takes a signal that is meant for the program.
        libc::sigfillset(&mut blocked);
        libc::sigdelset(&mut blocked, RESCUE);
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut mask);
        if libc::pthread_create(&mut thread, &attributes, run, ptr::null_mut()) != 0 {
            PROCESS.store(0, SeqCst);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        libc::pthread_attr_destroy(&mut attributes);
        THREAD.store(thread as _, SeqCst);
    }
    is_running()
}

/// Ends the thread, which must not outlive a library that is unloaded. Only Linux can give up a join,
/// so other systems leave a thread that `may_be_stuck`.
pub(super) fn stop(may_be_stuck: bool) {
    if PROCESS.swap(0, SeqCst) != process::id() {
        return;
    }
    wake();
    let thread = THREAD.load(SeqCst) as libc::pthread_t;
    // SAFETY: the thread is this process's, and only this call waits for it.
    unsafe {
        if !may_be_stuck {
            libc::pthread_join(thread, ptr::null_mut());
        } else {
            #[cfg(target_os = "linux")]
            (0..POLLS)
                .take_while(|_| libc::pthread_tryjoin_np(thread, ptr::null_mut()) != 0)
                .for_each(|_| pause());
        }
    }
}

fn keep(is_in_allocator: bool) {
    static ASLEEP: Mutex<()> = Mutex::new(());
    while let Some(round) = ROUND.get().filter(|_| is_running()) {
        let asked = ASKED.load(SeqCst);
        IS_TRYING_HEAP.store(true, SeqCst);
        // This is too large for the caches that allocators keep in front of their locks.
        _ = black_box(&mut Vec::<u8>::new()).try_reserve(40_000);
        IS_TRYING_HEAP.store(false, SeqCst);
        let is_alert = panic::catch_unwind(|| round(is_in_allocator)).unwrap_or(false);
        let nap = if is_alert { SHORT_NAP } else { NAP };
        SERVED.store(asked, SeqCst);
        // The lock is taken only in a process that was forked while its parent's keeper had it.
        match ASLEEP.try_lock() {
            _ if !is_running() || ASKED.load(SeqCst) != asked => {}
            Ok(guard) if CAN_BE_WOKEN => drop(WAKE.wait_timeout(guard, nap)),
            _ => thread::sleep(SHORT_NAP),
        }
    }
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

/// Asks for a round, and waits until that is over or `is_needless`. It gives up and returns false once the
/// keeper has hardly run for `seconds`, or sooner if that waits for a lock that the caller may have been
/// stopped in. A keeper that is only slow, as on a busy machine, gets up to [`LONGEST_WAIT`].
pub(super) fn ask(seconds: u32, is_needless: &dyn Fn() -> bool) -> bool {
    let (request, start, mut stuck) = (wake(), clock(libc::CLOCK_MONOTONIC).0, 0);
    let (mut deadline, mut worked) = (u64::from(seconds), millis_worked());
    // SAFETY: the call has no preconditions.
    let is_keeper = unsafe { libc::pthread_self() } as usize == THREAD.load(SeqCst);
    while (SERVED.load(SeqCst).wrapping_sub(request) as isize) < 0 && is_running() && !is_needless()
    {
        stuck = match () {
            () if is_waiting_for_program() => stuck + 100,
            () if IS_TRYING_HEAP.load(SeqCst) => stuck + 1,
            () => 0,
        };
        let waited = clock(libc::CLOCK_MONOTONIC).0 - start;
        if waited > deadline && millis_worked() > worked + LEAST_WORK * u64::from(seconds) {
            (deadline, worked) = (LONGEST_WAIT.min(waited + u64::from(seconds)), millis_worked());
        }
        if is_keeper || waited > deadline || stuck > 2 * POLLS {
            return false;
        }
        pause();
    }
    true
}

/// The keeper's processor time. It is 0 on a system that cannot tell.
#[inline(never)]
fn millis_worked() -> u64 {
    let which = WORK_CLOCK.load(SeqCst);
    let (seconds, nanos) = if which == 0 { (0, 0) } else { clock(which as libc::clockid_t) };
    seconds * 1000 + u64::from(nanos / 1_000_000)
}

/// The same, for a thread that is ending the process. It may have been stopped inside the allocator, and
/// will then never unlock the heap. So a keeper that is stuck there is interrupted, and does without.
pub(super) fn ask_at_the_end(seconds: u32) {
    extern "C" fn rescue(_: c_int) {
        if IS_TRYING_HEAP.swap(false, SeqCst) {
            // SAFETY: the process is ending. A report frees its own blocks uncounted, and inside the
            // allocator it calls no library that keeps any.
            unsafe { regionscope_tally::reserve::open() };
            keep(true);
        }
    }
    if !ask(seconds, &|| false) && IS_TRYING_HEAP.load(SeqCst) {
        // SAFETY: the thread has not ended, and holds none of our locks while it tries the heap.
        unsafe {
            libc::signal(RESCUE, rescue as *const () as libc::sighandler_t);
            libc::pthread_kill(THREAD.load(SeqCst) as _, RESCUE);
        }
        ask(seconds, &|| false);
    }
}

/// Whether the keeper needs the lock of a symbolizer that it shares with the program.
pub(super) fn is_waiting_for_program() -> bool {
    #[cfg(feature = "sites")]
    return regionscope_stacks::is_waiting_for_program();
    #[cfg(not(feature = "sites"))]
    false
}

/// Seconds and nanoseconds. The standard library's clock and `sleep` need too much of a signal stack.
pub(super) fn clock(which: libc::clockid_t) -> (u64, u32) {
    // SAFETY: all zeros are a valid time, and the call only writes to it.
    unsafe {
        let mut now: libc::timespec = mem::zeroed();
        libc::clock_gettime(which, &mut now);
        (now.tv_sec as u64, now.tv_nsec as u32)
    }
}

fn pause() {
    // SAFETY: the call has no preconditions.
    unsafe { libc::usleep(1_000_000 / POLLS) };
}
