//! Locks that an allocator can take, and that a forked child can still take.

#[cfg(unix)]
mod fork;
mod inner;

use core::cell::Cell;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use core::sync::atomic::{AtomicBool, compiler_fence};
use core::time::Duration;

pub use self::inner::{InnerGuard, InnerLock};

/// Runs `work` on the number of locks that the calling thread has or is taking.
///
/// Where thread-locals are boxes, `Heap` may take a lock while it frees the box of this very one.
#[inline(always)]
fn with_depth<R>(work: impl Fn(&Cell<usize>) -> R) -> R {
    std::thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    DEPTH.try_with(&work).unwrap_or_else(|_| work(&Cell::new(0)))
}

/// Whether the calling thread has any [`Lock`], or is taking one. Code that can run on top of other
/// code, as an exit hook or a fork handler can, asks this first.
#[inline(always)]
pub fn holds_a_lock() -> bool {
    with_depth(Cell::get) != 0
}

/// Counts one lock as the thread's while it lives. The fences keep that in order for a signal handler.
#[derive(Debug)]
struct Held(PhantomData<*const ()>);

impl Held {
    /// It comes with a number that no other running thread has.
    #[inline(always)]
    fn new() -> (Self, usize) {
        let thread = with_depth(|depth| {
            depth.set(depth.get().wrapping_add(1));
            ptr::from_ref(depth).addr()
        });
        compiler_fence(SeqCst);
        (Self(PhantomData), thread)
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        with_depth(|depth| depth.set(depth.get().wrapping_sub(1)));
    }
}

/// A mutex that is never poisoned, and that `fork` never copies while another thread holds it.
///
/// Such locks may nest. If a thread forks while it holds one, its child must take none.
#[derive(Debug)]
#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix can fork"))]
pub struct Lock<T: 'static> {
    inner: InnerLock<T>,
    in_child: fn(&mut T),
    is_registered: AtomicBool,
    /// The lock that was registered before this one.
    #[cfg(unix)]
    older: InnerLock<fork::NextLock>,
}

impl<T: Send> Lock<T> {
    /// An unlocked `value`.
    pub const fn new(value: T) -> Self {
        Self::with_child_hook(value, |_| ())
    }

    /// An unlocked `value` that is given to `in_child` after each fork, so that the child can forget
    /// the threads that it does not have. The hook must not allocate, or take a lock.
    pub const fn with_child_hook(value: T, in_child: fn(&mut T)) -> Self {
        Self {
            inner: InnerLock::new(value),
            in_child,
            is_registered: AtomicBool::new(false),
            #[cfg(unix)]
            older: InnerLock::new(None),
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

    /// Waits for the lock, unless this thread has it. That happens inside `fork`, and when a signal
    /// handler calls `exit`, which runs hooks and destructors on top of the interrupted code.
    #[inline]
    pub fn lock_unless_held(&'static self) -> Option<LockGuard<'static, T>> {
        let thread = with_depth(|depth| ptr::from_ref(depth).addr());
        #[cfg(unix)]
        if fork::NEWEST.holder() == thread {
            return None;
        }
        (self.inner.holder() != thread).then(|| self.lock())
    }

    /// Waits for the lock, for a caller that cannot show that it is a static. This is safe across
    /// `fork` only after a call to [`register`](Self::register).
    #[inline(always)]
    pub fn lock_registered(&self) -> LockGuard<'_, T> {
        let (_held, thread) = Held::new();
        LockGuard { value: self.inner.lock_as(thread), _held }
    }

    /// The same, but it gives up after about `patience`.
    pub fn lock_within(&self, patience: Duration) -> Option<LockGuard<'_, T>> {
        let (_held, thread) = Held::new();
        Some(LockGuard { value: self.inner.lock_within(thread, patience)?, _held })
    }

    /// Makes every later `fork` wait for this lock.
    #[cold]
    pub fn register(&'static self) {
        #[cfg(unix)]
        {
            fork::install_handlers();
            let (_held, thread) = Held::new();
            let mut newest = fork::NEWEST.lock_as(thread);
            if !self.is_registered.load(Acquire) {
                *self.older.lock() = newest.replace(self);
            }
            self.is_registered.store(true, Release);
        }
        #[cfg(not(unix))]
        self.is_registered.store(true, Release);
    }
}

/// Access to the value of a [`Lock`], which is unlocked when this is dropped.
#[derive(Debug)]
pub struct LockGuard<'a, T> {
    value: InnerGuard<'a, T>,
    /// This comes second, so that it is dropped after the lock is free.
    _held: Held,
}

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
