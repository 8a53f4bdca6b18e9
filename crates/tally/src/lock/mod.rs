//! Locks that an allocator can take, and that a forked child can still take. None is ever poisoned.

#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix can fork"))]
mod fork;
mod word;

use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::time::Duration;
use std::sync::OnceLock;

use lock_api::{Mutex, MutexGuard};

use self::fork::{NextLock, Registered};
use self::word::Word;
pub use self::word::holds_a_lock;
use crate::local::Local;

/// A mutex that takes two instructions to lock and one to unlock. `fork` does not wait for it, so take
/// it only while holding a [`Lock`].
#[derive(Default)]
pub struct InnerLock<T>(Mutex<Word<false>, T>);

/// Access to the value of an [`InnerLock`], which is unlocked when this is dropped.
pub type InnerGuard<'a, T> = MutexGuard<'a, Word<false>, T>;

impl<T> InnerLock<T> {
    /// An unlocked `value`.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&self) -> InnerGuard<'_, T> {
        self.0.lock()
    }

    /// Takes the lock if it is free.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<InnerGuard<'_, T>> {
        self.0.try_lock()
    }

    /// The value, which needs no lock since no other thread can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<T> UnwindSafe for InnerLock<T> {}
impl<T> RefUnwindSafe for InnerLock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

/// Neither lock shows its value, since formatting may allocate.
impl<T> fmt::Debug for InnerLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("InnerLock")
    }
}

impl<T> fmt::Debug for Lock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lock")
    }
}

/// A mutex that `fork` never copies while another thread holds it.
///
/// Such locks may nest. If a thread forks while it holds one, its child must take none.
pub struct Lock<T: 'static> {
    mutex: Mutex<Word<true>, T>,
    in_child: fn(&mut T),
    /// Once this lock is registered, the one that was registered before it.
    older: OnceLock<NextLock>,
}

/// Access to the value of a [`Lock`], which is unlocked when this is dropped.
pub type LockGuard<'a, T> = MutexGuard<'a, Word<true>, T>;

impl<T: Send> Lock<T> {
    /// An unlocked `value`.
    pub const fn new(value: T) -> Self {
        Self::with_child_hook(value, |_| ())
    }

    /// An unlocked `value` that is given to `in_child` after each fork, so that the child can forget
    /// the threads that it does not have. The hook must not allocate, or take a lock.
    pub const fn with_child_hook(value: T, in_child: fn(&mut T)) -> Self {
        Self { mutex: Mutex::new(value), in_child, older: OnceLock::new() }
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&'static self) -> LockGuard<'static, T> {
        if self.older.get().is_none() {
            self.register();
        }
        self.mutex.lock()
    }

    /// Waits for the lock, unless this thread has it. That happens inside `fork`, and when a signal
    /// handler calls `exit`, which runs hooks and destructors on top of the interrupted code.
    #[inline]
    pub fn lock_unless_held(&'static self) -> Option<LockGuard<'static, T>> {
        (!word::is_own(&self.mutex) && !fork::has_list()).then(|| self.lock())
    }

    /// Waits for the lock, for a caller that cannot show that it is a static. This is safe across
    /// `fork` only after a call to [`register`](Self::register).
    #[inline(always)]
    pub fn lock_registered(&self) -> LockGuard<'_, T> {
        self.mutex.lock()
    }

    /// Runs `work` under the lock, if that is free and the calling thread has no other.
    #[inline(always)]
    pub fn try_alone<R>(&self, local: &Local, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        // SAFETY: the word is unlocked only when this is dropped.
        let _unlock = unsafe { self.mutex.raw() }.take_alone(local)?;
        // SAFETY: this thread has the lock until `work` has returned.
        Some(work(unsafe { &mut *self.mutex.data_ptr() }))
    }

    /// Waits for the lock, but gives up after about `patience`.
    pub fn lock_within(&self, patience: Duration) -> Option<LockGuard<'_, T>> {
        // SAFETY: the guard is made only for a lock that has just been taken.
        unsafe { self.mutex.raw().lock_within(patience).then(|| self.mutex.make_guard_unchecked()) }
    }

    /// Makes every later `fork` wait for this lock.
    #[cold]
    pub fn register(&'static self) {
        let mut newest = fork::list();
        self.older.get_or_init(|| newest.replace(self));
    }
}

impl<T: Send> Registered for Lock<T> {
    fn older(&self) -> NextLock {
        *self.older.get()?
    }

    fn try_hold(&self, patience: Duration) -> bool {
        self.lock_within(patience).map(core::mem::forget).is_some()
    }

    unsafe fn let_go(&self, is_child: bool) {
        // SAFETY: `try_hold` forgot this guard.
        let mut guard = unsafe { self.mutex.make_guard_unchecked() };
        if is_child {
            (self.in_child)(&mut guard);
        }
    }
}
