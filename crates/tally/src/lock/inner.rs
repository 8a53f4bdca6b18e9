//! The lock itself: one word, which is seldom held for long and seldom wanted by two threads.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;
use core::{fmt, hint};
use std::thread;

/// A waiter spins this many times, then yields as often, and from then on sleeps between tries.
const QUICK_TRIES: u64 = 100;
const NAP: Duration = Duration::from_micros(100);

/// A mutex that is never poisoned, and takes two instructions to lock and one to unlock.
///
/// `fork` does not wait for it. So take it only while holding a [`Lock`](super::Lock).
#[derive(Default)]
pub struct InnerLock<T> {
    /// A number that stands for the holder, or 0.
    holder: AtomicUsize,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that has set `holder` reaches the value.
unsafe impl<T: Send> Sync for InnerLock<T> {}
impl<T> UnwindSafe for InnerLock<T> {}
impl<T> RefUnwindSafe for InnerLock<T> {}

impl<T> InnerLock<T> {
    /// An unlocked `value`.
    pub const fn new(value: T) -> Self {
        Self { holder: AtomicUsize::new(0), value: UnsafeCell::new(value) }
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&self) -> InnerGuard<'_, T> {
        self.lock_as(1)
    }

    /// The value, which needs no lock since no other thread can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline(always)]
    pub(super) fn lock_as(&self, holder: usize) -> InnerGuard<'_, T> {
        while !self.try_take(holder) {
            wait_until_zero(&self.holder, &mut { u64::MAX });
        }
        InnerGuard { lock: self, _value: PhantomData }
    }

    /// Waits for the lock for about `patience`.
    pub(super) fn lock_within(
        &self,
        holder: usize,
        patience: Duration,
    ) -> Option<InnerGuard<'_, T>> {
        let naps = u64::try_from(patience.as_micros() / NAP.as_micros()).unwrap_or(u64::MAX);
        let mut tries = naps.saturating_add(2 * QUICK_TRIES);
        while !self.try_take(holder) {
            if !wait_until_zero(&self.holder, &mut tries) {
                return None;
            }
        }
        Some(InnerGuard { lock: self, _value: PhantomData })
    }

    #[inline(always)]
    fn try_take(&self, holder: usize) -> bool {
        debug_assert!(holder != 0);
        self.holder.compare_exchange(0, holder, Acquire, Relaxed).is_ok()
    }

    pub(super) fn holder(&self) -> usize {
        self.holder.load(Relaxed)
    }

    /// # Safety
    ///
    /// The calling thread must have forgotten a guard of this lock, and not have recovered it since.
    #[cfg(unix)]
    pub(super) unsafe fn recover_guard(&self) -> InnerGuard<'_, T> {
        InnerGuard { lock: self, _value: PhantomData }
    }
}

/// Says whether the word became zero before the `tries` were used up.
#[cold]
fn wait_until_zero(word: &AtomicUsize, tries: &mut u64) -> bool {
    // The program may have called the allocator between setting `errno` and reading it.
    #[cfg(unix)]
    let _restore = scopeguard::guard(errno::errno(), errno::set_errno);
    for round in 0..*tries {
        *tries -= 1;
        match round / QUICK_TRIES {
            _ if word.load(Relaxed) == 0 => return true,
            0 => hint::spin_loop(),
            1 => thread::yield_now(),
            _ => thread::sleep(NAP),
        }
    }
    false
}

impl<T> fmt::Debug for InnerLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InnerLock").finish_non_exhaustive()
    }
}

/// Access to the value of an [`InnerLock`], which is unlocked when this is dropped.
#[derive(Debug)]
pub struct InnerGuard<'a, T> {
    lock: &'a InnerLock<T>,
    /// Makes the guard `Sync` only if the value is.
    _value: PhantomData<&'a mut T>,
}

impl<T> Deref for InnerGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: there is one guard at a time.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for InnerGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: there is one guard at a time, and it is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for InnerGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.holder.store(0, Release);
    }
}
