//! Holding every lock across `fork`.

use core::cell::Cell;
use core::mem;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::time::Duration;
use std::{iter, thread};

use super::{Held, InnerLock, Lock, holds_a_lock, with_depth};

pub(super) type NextLock = Option<&'static dyn Registered>;

/// The list of registered locks. A forking thread holds it throughout.
pub(super) static NEWEST: InnerLock<NextLock> = InnerLock::new(None);

std::thread_local! {
    /// The thread's count of locks just after it took them all for a fork, or 0.
    static DEPTH_OF_FORK: Cell<usize> = const { Cell::new(0) };
}

/// What a forking thread does with a lock of any type.
pub(super) trait Registered: Sync {
    fn older(&self) -> NextLock;

    fn try_hold(&self, thread: usize) -> bool;

    /// # Safety
    ///
    /// This must undo one successful [`try_hold`](Self::try_hold) of the calling thread's.
    unsafe fn let_go(&self, is_child: bool);
}

impl<T: Send> Registered for Lock<T> {
    fn older(&self) -> NextLock {
        *self.older.lock()
    }

    fn try_hold(&self, thread: usize) -> bool {
        self.inner.lock_within(thread, Duration::from_millis(1)).map(mem::forget).is_some()
    }

    unsafe fn let_go(&self, is_child: bool) {
        // SAFETY: `try_hold` forgot this guard.
        let mut guard = unsafe { self.inner.recover_guard() };
        if is_child {
            (self.in_child)(&mut guard);
        }
    }
}

/// Has every later `fork` wait for the locks.
///
/// `fork` calls the newest handler first, and ours must come between the program's and the
/// allocator's. The program's may wait for a thread that allocates, and so takes our locks, whose
/// holders in turn may wait for the allocator. So `Heap` takes a lock just after its first request.
///
/// Racing threads may each install a copy. Making them wait for each other would take a lock that
/// nothing protects yet.
pub(super) fn install_handlers() {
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

/// Takes every lock, unless the thread has one already. It may be in a signal handler on top of a
/// lock's holder, or an earlier copy of this handler may have run.
extern "C" fn before() {
    let was_holding = holds_a_lock();
    let (held, thread) = Held::new();
    mem::forget(held);
    if was_holding {
        return;
    }
    // The order in which the locks nest is unknown, so this starts again if it gets stuck.
    loop {
        let newest = NEWEST.lock_as(thread);
        let Some(taken) = locks(*newest).position(|lock| !lock.try_hold(thread)) else {
            mem::forget(newest);
            return DEPTH_OF_FORK.set(with_depth(Cell::get));
        };
        // SAFETY: these are the locks that have just been taken.
        locks(*newest).take(taken).for_each(|lock| unsafe { lock.let_go(false) });
        drop(newest);
        thread::sleep(Duration::from_micros(100));
    }
}

extern "C" fn after<const IS_CHILD: bool>() {
    // A handler that was installed during this fork may get this call without the other.
    let depth @ 1.. = with_depth(Cell::get) else { return };
    if DEPTH_OF_FORK.get() == depth {
        DEPTH_OF_FORK.set(0);
        // SAFETY: `before` has taken the list and every lock on it, and has forgotten their guards.
        unsafe {
            let newest = NEWEST.recover_guard();
            locks(*newest).for_each(|lock| lock.let_go(IS_CHILD));
        }
    }
    with_depth(|count| count.set(depth - 1));
}
