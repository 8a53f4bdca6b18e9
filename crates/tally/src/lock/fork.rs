//! Holding every lock across `fork`.

use core::cell::Cell;
use core::time::Duration;
use core::{iter, mem};

use lock_api::{Mutex, MutexGuard};

use super::word::{Word, holds_a_lock, is_own};

pub(super) type NextLock = Option<&'static dyn Registered>;

/// The list of registered locks. A forking thread holds it throughout.
static NEWEST: Mutex<Word<true>, NextLock> = Mutex::new(None);

std::thread_local! {
    /// How many of the thread's calls of [`before`] took nothing, and still await their [`after`].
    static SKIPPED: Cell<usize> = const { Cell::new(0) };
}

/// What a forking thread does with a lock of any type.
pub(super) trait Registered: Sync {
    fn older(&self) -> NextLock;

    fn try_hold(&self, patience: Duration) -> bool;

    /// # Safety
    ///
    /// This must undo one successful [`try_hold`](Self::try_hold) of the calling thread's.
    unsafe fn let_go(&self, is_child: bool);
}

/// Locks the list, and has every later `fork` wait for the locks on it.
///
/// `fork` calls the newest handler first, and ours must come between the program's and the
/// allocator's. The program's may wait for a thread that allocates, and so takes our locks, whose
/// holders in turn may wait for the allocator. So `Heap` takes a lock just after its first request.
///
/// Racing threads may each install a copy of the handlers. Making them wait for each other would take
/// a lock that nothing protects yet.
pub(super) fn list() -> MutexGuard<'static, Word<true>, NextLock> {
    #[cfg(unix)]
    {
        use core::sync::atomic::{AtomicBool, Ordering::SeqCst};
        static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
        // SAFETY: the handlers may run at any fork, any number of times each.
        let install = || unsafe {
            libc::pthread_atfork(Some(before), Some(after::<false>), Some(after::<true>))
        };
        IS_INSTALLED.fetch_or(IS_INSTALLED.load(SeqCst) || install() == 0, SeqCst);
    }
    NEWEST.lock()
}

/// Whether the calling thread holds the list, as it does inside `fork`.
pub(super) fn has_list() -> bool {
    is_own(&NEWEST)
}

fn locks(newest: NextLock) -> impl Iterator<Item = &'static dyn Registered> {
    iter::successors(newest, |lock| lock.older())
}

/// Takes every lock, unless the thread has one already. It may be in a signal handler on top of a
/// lock's holder, or an earlier copy of this handler may have run.
extern "C" fn before() {
    if holds_a_lock() {
        return SKIPPED.set(SKIPPED.get() + 1);
    }
    // The order in which the locks nest is unknown, so this starts again if it gets stuck. On a busy
    // machine a holder may only be waiting for a processor, so each try is more patient than the last.
    let mut patience = Duration::from_millis(1);
    loop {
        let newest = NEWEST.lock();
        let Some(taken) = locks(*newest).position(|lock| !lock.try_hold(patience)) else {
            return mem::forget(newest);
        };
        // SAFETY: these are the locks that have just been taken.
        locks(*newest).take(taken).for_each(|lock| unsafe { lock.let_go(false) });
        drop(newest);
        patience = (patience * 2).min(Duration::from_millis(250));
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// A handler that was installed during this fork may get this call without the other.
extern "C" fn after<const IS_CHILD: bool>() {
    if SKIPPED.replace(SKIPPED.get().saturating_sub(1)) == 0 && has_list() {
        // SAFETY: `before` has taken the list and every lock on it, and has forgotten their guards.
        unsafe {
            let newest = NEWEST.make_guard_unchecked();
            locks(*newest).for_each(|lock| lock.let_go(IS_CHILD));
        }
    }
}
