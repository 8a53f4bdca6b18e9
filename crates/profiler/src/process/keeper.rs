//! The thread that makes reports for threads that cannot.
//!
//! A signal handler may do almost nothing, and a thread inside the allocator may hold any of the
//! program's locks or be near the end of its stack. Such a thread only posts a [`Job`] and waits.
//! That takes atomics, a wake-up and short sleeps, and so no lock and no memory.

use std::ffi::c_void;
use std::mem;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{panic, process, ptr, thread};

use regionscope_tally::uncounted;

use super::job::Job;

/// How long the keeper sleeps when no one wakes it.
const NAP: Duration = Duration::from_secs(1);
/// Whether a signal handler may notify a condition variable, as it may one that is a bare futex.
/// Elsewhere the keeper takes short naps.
const CAN_BE_WOKEN: bool =
    cfg!(any(target_os = "linux", target_os = "android", target_os = "freebsd"));
const STACK_BYTES: usize = 2 << 20;

/// The code of the job that is waiting or being done, or 0.
static POSTED: AtomicU16 = AtomicU16::new(0);
/// The id of the process whose keeper is running, or 0. A forked child has no keeper.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static WAKE: Condvar = Condvar::new();

/// The keeper's `pthread_t`.
static THREAD: AtomicUsize = AtomicUsize::new(0);

/// Starts a thread that calls `perform` for each job, and with [`Job::Look`] now and then. Returns
/// false if the system refuses.
///
/// It is not a thread of the standard library's, whose start and end would be counted as the
/// program's allocations.
pub(super) fn start(perform: fn(Job)) -> bool {
    POSTED.store(0, Release);
    PROCESS.store(process::id(), Release);
    // SAFETY: all zeros are valid for each of these types, and `run` is given what it expects.
    let (error, thread) = unsafe {
        let (mut thread, mut attributes, mut all, mut mask) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
        // The thread inherits this mask, so it never takes a signal that is meant for the program.
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
        let error = libc::pthread_create(&mut thread, &attributes, run, perform as _);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        libc::pthread_attr_destroy(&mut attributes);
        (error, thread)
    };
    THREAD.store(thread as _, Release);
    if error != 0 {
        PROCESS.store(0, Release);
    }
    error == 0
}

/// Ends the thread, which must not outlive a library that is unloaded.
pub(super) fn stop(patience: Duration) {
    if PROCESS.compare_exchange(process::id(), 0, AcqRel, Acquire).is_ok() {
        // An ending thread frees memory, so it may be stuck on a heap that is locked. Only Linux can
        // give up a join, so other systems join only if the caller will wait for ever.
        #[cfg(target_os = "linux")]
        let join = libc::pthread_tryjoin_np;
        #[cfg(not(target_os = "linux"))]
        let join = libc::pthread_join;
        if cfg!(target_os = "linux") || patience == Duration::MAX {
            wait_until(patience, || {
                wake();
                // SAFETY: the thread is this process's, and only this call waits for it.
                unsafe { join(THREAD.load(Acquire) as _, ptr::null_mut()) == 0 }
            });
        }
    }
}

extern "C" fn run(perform: *mut c_void) -> *mut c_void {
    static ASLEEP: Mutex<()> = Mutex::new(());
    // SAFETY: `start` made the pointer from this type.
    let perform: fn(Job) = unsafe { mem::transmute(perform) };
    // SAFETY: the name is a C string, and short enough.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::pthread_setname_np(libc::pthread_self(), c"regionscope".as_ptr())
    };
    uncounted(|| {
        while is_running() {
            let posted = Job::from_code(POSTED.load(Acquire));
            let job = posted.unwrap_or(Job::Look);
            _ = panic::catch_unwind(|| perform(job));
            if posted.is_some() {
                POSTED.store(0, Release);
            }
            // The lock is taken only in a process that was forked while its parent's keeper had it.
            match ASLEEP.try_lock() {
                _ if !is_running() || POSTED.load(Acquire) != 0 => {}
                Ok(guard) if CAN_BE_WOKEN => drop(WAKE.wait_timeout(guard, NAP)),
                _ => thread::sleep(NAP / 100),
            }
        }
    });
    ptr::null_mut()
}

pub(super) fn is_running() -> bool {
    PROCESS.load(Acquire) == process::id()
}

/// Has the keeper look around. It may miss this if it is just falling asleep, so waiters repeat it.
fn wake() {
    if CAN_BE_WOKEN {
        WAKE.notify_one();
    }
}

/// Posts a job, and says whether it was done in time.
pub(super) fn ask(job: Job, patience: Duration) -> bool {
    let mut is_posted = false;
    let is_over = || {
        is_posted = is_posted || POSTED.compare_exchange(0, job.code(), AcqRel, Acquire).is_ok();
        let is_over = is_posted && POSTED.load(Acquire) != job.code() || !is_running();
        if !is_over {
            wake();
        }
        is_over
    };
    wait_until(patience, is_over)
}

/// Polls `is_done`, and says whether it became true in time.
fn wait_until(patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let (start, mut pause) = (Instant::now(), Duration::from_micros(50));
    while !is_done() {
        if start.elapsed() >= patience {
            return false;
        }
        thread::sleep(pause);
        pause = (pause + pause / 4).min(Duration::from_millis(5));
    }
    true
}
