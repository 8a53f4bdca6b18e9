//! Holding every lock across `fork`.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;
use std::{iter, thread};

use super::held::{ThreadLocks, with_thread_locks};
use super::{NEWEST, NextLock, Registered};

/// How often to try one lock before concluding that its holder waits for another.
const TRIES: usize = 200;

/// Has every later `fork` wait for the locks.
///
/// `fork` calls the newest handler first, and ours must come between the program's and the
/// allocator's. The program's may wait for a thread that allocates, and so takes our locks, whose
/// holders in turn may wait for the allocator. So `Heap` calls this just after its first request.
///
/// Racing threads may each install a copy. Making them wait for each other would take a lock that
/// nothing protects yet.
pub(crate) fn install_handlers() {
    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    if !IS_INSTALLED.load(Acquire) {
        // SAFETY: the handlers may run at any fork, any number of times each.
        let status = unsafe {
            libc::pthread_atfork(Some(before), Some(after::<false>), Some(after::<true>))
        };
        IS_INSTALLED.fetch_or(status == 0, Release);
    }
}

fn locks(newest: NextLock) -> impl Iterator<Item = &'static dyn Registered> {
    iter::successors(newest, |lock| lock.older())
}

/// Whether the calling handler is the outermost of its copies, and may touch the locks. A signal
/// handler that forks on top of a lock's holder would wait for itself, so it takes none.
fn has_turn(thread: &ThreadLocks) -> bool {
    thread.fork_depth.get() == 1 && !thread.has_any()
}

/// Takes every lock. Their nesting order is unknown, so this starts again if it gets stuck.
extern "C" fn before() {
    let hold = |lock: &'static dyn Registered| {
        (0..TRIES).any(|_| {
            lock.try_hold() || {
                thread::yield_now();
                false
            }
        })
    };
    let begin = |thread: &ThreadLocks| {
        thread.fork_depth.update(|depth| depth + 1);
        has_turn(thread)
    };
    while with_thread_locks(begin) {
        let newest = NEWEST.lock_unnoted();
        if locks(*newest).all(hold) {
            return NEWEST.guard.set(Some(newest));
        }
        locks(*newest).for_each(|lock| lock.let_go(false));
        drop(newest);
        with_thread_locks(|thread| thread.fork_depth.set(0));
        with_thread_locks(ThreadLocks::raise_waiting_signal);
        thread::sleep(Duration::from_micros(100));
    }
}

extern "C" fn after<const IS_CHILD: bool>() {
    if with_thread_locks(has_turn)
        && let Some(newest) = NEWEST.guard.take()
    {
        locks(*newest).for_each(|lock| lock.let_go(IS_CHILD));
    }
    with_thread_locks(|thread| {
        thread.fork_depth.update(|depth| depth.saturating_sub(1));
        if IS_CHILD {
            // That signal was for the parent.
            thread.signal.store(0, Relaxed);
        }
        thread.raise_waiting_signal();
    });
}
