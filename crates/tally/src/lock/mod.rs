//! A mutex for statics that a forked child can still take.

#[cfg(unix)]
pub(crate) mod fork;
mod held;

use core::cell::Cell;
use core::fmt;
use core::ops::{Deref, DerefMut};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use self::held::{Note, with_thread_locks};
pub use self::held::{holds_a_lock, is_forking, raise_after_unlock};

/// A mutex that is never poisoned, and that `fork` never copies while another thread holds it.
///
/// Such locks may nest. If a thread forks while it holds one, its child must take none.
pub struct Lock<T: 'static> {
    mutex: Mutex<T>,
    in_child: fn(&mut T),
    is_registered: AtomicBool,
    /// The lock that was registered before this one.
    older: Cell<NextLock>,
    /// The forking thread's guard.
    guard: Cell<Option<MutexGuard<'static, T>>>,
}

// SAFETY: `older` and `guard` are used only by a thread that holds `NEWEST`, and that thread drops
// the guard again before it lets go.
unsafe impl<T: Send> Sync for Lock<T> {}
// SAFETY: the two cells are empty unless the lock is borrowed for good, and then it cannot move.
unsafe impl<T: Send> Send for Lock<T> {}
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

type NextLock = Option<&'static dyn Registered>;

/// The list of registered locks. A forking thread holds it throughout.
static NEWEST: Lock<NextLock> = Lock::new(None);

impl<T: Send> Lock<T> {
    /// An unlocked `value`.
    pub const fn new(value: T) -> Self {
        Self::with_child_hook(value, |_| ())
    }

    /// An unlocked `value` that is given to `in_child` after each fork, so that the child can forget
    /// the threads that it does not have. The hook must not allocate, or take a lock.
    pub const fn with_child_hook(value: T, in_child: fn(&mut T)) -> Self {
        Self {
            mutex: Mutex::new(value),
            in_child,
            is_registered: AtomicBool::new(false),
            older: Cell::new(None),
            guard: Cell::new(None),
        }
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&'static self) -> LockGuard<'static, T> {
        if !self.is_registered.load(Acquire) {
            self.register();
        }
        self.lock_registered()
    }

    /// Waits for the lock, unless this thread has it or is taking it. That happens when a signal
    /// handler calls `exit`, which runs hooks and destructors on top of the interrupted code.
    #[inline]
    pub fn lock_unless_held(&'static self) -> Option<LockGuard<'static, T>> {
        let own = [ptr::from_ref(self).addr(), ptr::from_ref(&NEWEST).addr()];
        let is_held = with_thread_locks(|thread| own.iter().any(|&lock| thread.has(lock)));
        (!is_held && !is_forking()).then(|| self.lock())
    }

    /// Waits for the lock, for a caller that cannot show that it is a static. This is safe across
    /// `fork` only after a call to [`register`](Self::register).
    #[inline(always)]
    pub fn lock_registered(&self) -> LockGuard<'_, T> {
        let _note = Note::new(ptr::from_ref(self).addr());
        LockGuard { value: self.lock_unnoted(), _note }
    }

    #[inline(always)]
    fn lock_unnoted(&self) -> MutexGuard<'_, T> {
        self.mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes every later `fork` wait for this lock.
    #[cold]
    pub fn register(&'static self) {
        #[cfg(unix)]
        fork::install_handlers();
        let mut newest = NEWEST.lock_registered();
        if !self.is_registered.load(Acquire) {
            self.older.set(newest.replace(self));
            self.is_registered.store(true, Release);
        }
    }
}

impl<T> fmt::Debug for Lock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock").finish_non_exhaustive()
    }
}

/// Access to the value of a [`Lock`], which is unlocked when this is dropped.
#[derive(Debug)]
pub struct LockGuard<'a, T> {
    value: MutexGuard<'a, T>,
    /// This comes second, so that it is dropped after the mutex is unlocked.
    _note: Note,
}

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// What a forking thread does with a lock of any type, while it holds [`NEWEST`].
#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix can fork"))]
trait Registered: Sync {
    fn older(&self) -> NextLock;
    fn try_hold(&'static self) -> bool;
    fn let_go(&self, is_child: bool);
}

impl<T: Send> Registered for Lock<T> {
    fn older(&self) -> NextLock {
        self.older.get()
    }

    fn try_hold(&'static self) -> bool {
        self.guard.set(Some(match self.mutex.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(error)) => error.into_inner(),
            Err(TryLockError::WouldBlock) => return false,
        }));
        true
    }

    fn let_go(&self, is_child: bool) {
        if let Some(mut guard) = self.guard.take()
            && is_child
        {
            (self.in_child)(&mut guard);
        }
    }
}
