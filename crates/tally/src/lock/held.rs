//! Which locks the calling thread has, for a signal handler that runs on top of it.

use core::cell::Cell;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicI32, compiler_fence};

#[derive(Default)]
pub(super) struct ThreadLocks {
    /// The addresses of the locks that the thread has or is taking, and zeros. None of our code
    /// nests more of them than this.
    locks: [Cell<usize>; 8],
    /// How many copies of the first fork handler have run for the fork that the thread is making.
    pub(super) fork_depth: Cell<usize>,
    /// The signal to raise once the thread lets go of a lock, or 0.
    pub(super) signal: AtomicI32,
}

/// Where thread-locals are boxes, `Heap` may take a lock while it frees the box of this very one.
#[inline(always)]
pub(super) fn with_thread_locks<R>(work: impl Fn(&ThreadLocks) -> R) -> R {
    std::thread_local!(static LOCKS: ThreadLocks = const {
        let locks = [const { Cell::new(0) }; 8];
        ThreadLocks { locks, fork_depth: Cell::new(0), signal: AtomicI32::new(0) }
    });
    LOCKS.try_with(&work).unwrap_or_else(|_| work(&ThreadLocks::default()))
}

impl ThreadLocks {
    #[inline]
    pub(super) fn has(&self, lock: usize) -> bool {
        self.locks.iter().any(|held| held.get() == lock)
    }

    pub(super) fn has_any(&self) -> bool {
        self.locks.iter().any(|held| held.get() != 0)
    }

    #[inline(always)]
    pub(super) fn raise_waiting_signal(&self) {
        #[cfg(unix)]
        if self.signal.load(Relaxed) != 0 {
            raise(&self.signal);
        }
    }
}

#[cfg(unix)]
#[cold]
fn raise(signal: &AtomicI32) {
    // SAFETY: the call has no preconditions.
    unsafe { libc::raise(signal.swap(0, Relaxed)) };
}

/// Whether the calling thread has any [`Lock`](super::Lock), or is taking one.
pub fn holds_a_lock() -> bool {
    is_forking() || with_thread_locks(ThreadLocks::has_any)
}

/// Whether the calling thread is inside `fork`, where it has every [`Lock`](super::Lock).
#[inline]
pub fn is_forking() -> bool {
    cfg!(unix) && with_thread_locks(|thread| thread.fork_depth.get() > 0)
}

/// Has the calling thread raise `signal` as soon as it lets go of a lock. A handler may call this.
pub fn raise_after_unlock(signal: i32) {
    with_thread_locks(|thread| thread.signal.store(signal, Relaxed));
}

/// An entry in the thread's list, by its index. The fences keep it in order for a signal handler.
#[derive(Debug)]
pub(super) struct Note(usize);

impl Note {
    #[inline(always)]
    pub(super) fn new(lock: usize) -> Self {
        let index = with_thread_locks(|ThreadLocks { locks, .. }| {
            let index = locks.iter().take_while(|held| held.get() != 0).count();
            locks.get(index).inspect(|free| free.set(lock));
            index
        });
        compiler_fence(SeqCst);
        Self(index)
    }
}

impl Drop for Note {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        with_thread_locks(|thread| {
            thread.locks.get(self.0).inspect(|own| own.set(0));
            compiler_fence(SeqCst);
            thread.raise_waiting_signal();
        });
    }
}
