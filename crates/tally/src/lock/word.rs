//! The lock itself: one word, which is seldom held for long and seldom wanted by two threads.

use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicUsize, compiler_fence};
use core::time::Duration;
use core::{hint, ptr};
use std::thread;

use lock_api::{GuardNoSend, Mutex, RawMutex};

use crate::local::Local;

/// A waiter spins this many times, and from then on sleeps between tries. It never yields: on a busy machine that
/// takes a whole time slice for each try, while a sleeper runs as soon as it wakes.
const SPINS: u128 = 1000;
const NAP: Duration = Duration::from_micros(100);

/// Runs `work` on the number of outer locks that the calling thread has or is taking.
#[inline(always)]
fn with_depth<R>(work: impl FnOnce(&Cell<usize>) -> R) -> R {
    Local::with(|local| work(&local.locks))
}

/// Whether the calling thread has any [`Lock`](super::Lock), or is taking one. Code that can run on top
/// of other code, as an exit hook or a fork handler can, asks this first.
#[inline(always)]
pub fn holds_a_lock() -> bool {
    with_depth(Cell::get) != 0
}

/// Whether the calling thread has this lock.
pub(super) fn is_own<T>(lock: &Mutex<Word<true>, T>) -> bool {
    // SAFETY: the word is only read.
    unsafe { lock.raw() }.0.load(Relaxed) == with_depth(|depth| ptr::from_ref(depth).addr())
}

/// Sets a thread's count of locks, and returns the number that stands for the thread. The fences keep
/// the count and the word in order for a signal handler.
#[inline(always)]
fn set_count(depth: &Cell<usize>, count: usize) -> usize {
    compiler_fence(SeqCst);
    depth.set(count);
    compiler_fence(SeqCst);
    ptr::from_ref(depth).addr()
}

/// A number that stands for the holder, or 0. An `OUTER` lock counts for [`holds_a_lock`].
#[derive(Debug)]
pub struct Word<const OUTER: bool>(AtomicUsize);

impl<const OUTER: bool> Word<OUTER> {
    #[inline(always)]
    fn count(change: isize) -> usize {
        let add = |depth: &Cell<usize>| set_count(depth, depth.get().wrapping_add_signed(change));
        if OUTER { with_depth(add) } else { 1 }
    }

    /// Takes the lock until the result is dropped, if it is free and the thread has no other.
    #[inline(always)]
    pub(super) fn take_alone(&self, local: &Local) -> Option<impl Drop> {
        let holder = (local.locks.get() == 0).then(|| set_count(&local.locks, 1))?;
        if !self.take(holder) {
            set_count(&local.locks, 0);
            return None;
        }
        Some(scopeguard::guard((), |()| {
            self.0.store(0, Release);
            set_count(&local.locks, 0);
        }))
    }

    #[inline(always)]
    fn take(&self, holder: usize) -> bool {
        self.0.compare_exchange(0, holder, Acquire, Relaxed).is_ok()
    }

    #[cold]
    fn wait(&self, holder: usize, patience: Duration) -> bool {
        // The program may have called the allocator between setting `errno` and reading it.
        #[cfg(unix)]
        let _restore = scopeguard::guard(errno::errno(), errno::set_errno);
        (0..SPINS + patience.as_micros() / NAP.as_micros()).any(|round| {
            if round < SPINS {
                hint::spin_loop()
            } else {
                thread::sleep(NAP)
            }
            self.0.load(Relaxed) == 0 && self.take(holder)
        })
    }

    /// Waits for the lock for about `patience`, and says whether it got it.
    pub(super) fn lock_within(&self, patience: Duration) -> bool {
        let holder = Self::count(1);
        let is_taken = self.take(holder) || self.wait(holder, patience);
        Self::count(-isize::from(!is_taken));
        is_taken
    }
}

// SAFETY: only the thread that has changed the word from 0 has the lock, until it stores 0 again.
unsafe impl<const OUTER: bool> RawMutex for Word<OUTER> {
    const INIT: Self = Self(AtomicUsize::new(0));
    type GuardMarker = GuardNoSend;

    #[inline(always)]
    fn lock(&self) {
        let holder = Self::count(1);
        while !self.take(holder) && !self.wait(holder, Duration::MAX) {}
    }

    #[inline(always)]
    fn try_lock(&self) -> bool {
        let is_taken = self.take(Self::count(1));
        Self::count(-isize::from(!is_taken));
        is_taken
    }

    #[inline(always)]
    unsafe fn unlock(&self) {
        self.0.store(0, Release);
        Self::count(-1);
    }
}
