//! A mutex for statics that a forked child can still take.

use core::cell::Cell;
use core::fmt;
use core::ops::{Deref, DerefMut};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use core::sync::atomic::{AtomicBool, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// A mutex that is never poisoned, and that `fork` never copies while another thread holds it.
///
/// Such locks may nest. A thread must not fork while it holds one.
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
    #[inline]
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
        let is_held = with_held(|held| held.iter().any(|lock| own.contains(&lock.get())));
        (!is_held && !is_forking()).then(|| self.lock())
    }

    /// Waits for the lock, for a caller that cannot show that it is a static. This is safe across
    /// `fork` only after a call to [`register`](Self::register).
    #[inline]
    pub fn lock_registered(&self) -> LockGuard<'_, T> {
        let _note = Note::new(ptr::from_ref(self).addr());
        LockGuard { value: self.lock_unnoted(), _note }
    }

    #[inline]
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

std::thread_local! {
    /// The addresses of the locks that this thread has or is taking, and zeros. None of our code
    /// nests more of them than this.
    static HELD: [Cell<usize>; 8] = const { [const { Cell::new(0) }; 8] };
}

/// Where thread-locals are boxes, `Heap` may take a lock while it frees the box of this very one.
#[inline(always)]
fn with_held<R>(work: impl Fn(&[Cell<usize>; 8]) -> R) -> R {
    HELD.try_with(&work).unwrap_or_else(|_| work(&Default::default()))
}

/// Whether the calling thread has any [`Lock`], or is taking one.
pub fn holds_a_lock() -> bool {
    is_forking() || with_held(|held| held.iter().any(|lock| lock.get() != 0))
}

/// Whether the calling thread is inside `fork`, where it has every [`Lock`].
#[inline]
pub fn is_forking() -> bool {
    #[cfg(unix)]
    return fork::DEPTH.try_with(Cell::get).is_ok_and(|depth| depth > 0);
    #[cfg(not(unix))]
    false
}

/// An entry in [`HELD`], by its index. The fences keep it in order for a signal handler.
#[derive(Debug)]
struct Note(Option<usize>);

impl Note {
    #[inline]
    fn new(lock: usize) -> Self {
        let index = with_held(|held| {
            held.iter().position(|lock| lock.get() == 0).inspect(|&index| held[index].set(lock))
        });
        compiler_fence(SeqCst);
        Self(index)
    }
}

impl Drop for Note {
    #[inline]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        self.0.inspect(|&index| with_held(|held| held[index].set(0)));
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

#[cfg(unix)]
mod fork {
    use std::{iter, thread};

    use super::*;

    /// How often to try one lock before concluding that its holder waits for another.
    const TRIES: usize = 200;

    std::thread_local! {
        /// How many copies of `before` have run for the fork that this thread is making.
        pub(super) static DEPTH: Cell<usize> = const { Cell::new(0) };
    }

    /// Racing threads may each install a copy. Making them wait for each other would take a lock
    /// that nothing protects yet.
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

    /// Takes every lock. Their nesting order is unknown, so this starts again if it gets stuck.
    extern "C" fn before() {
        if DEPTH.replace(DEPTH.get() + 1) > 0 {
            return;
        }
        let hold = |lock: &'static dyn Registered| {
            (0..TRIES).any(|_| {
                lock.try_hold() || {
                    thread::yield_now();
                    false
                }
            })
        };
        loop {
            let newest = NEWEST.lock_unnoted();
            if locks(*newest).all(hold) {
                return NEWEST.guard.set(Some(newest));
            }
            locks(*newest).for_each(|lock| lock.let_go(false));
            drop(newest);
            thread::sleep(core::time::Duration::from_micros(100));
        }
    }

    extern "C" fn after<const IS_CHILD: bool>() {
        if DEPTH.replace(DEPTH.get().saturating_sub(1)) == 1
            && let Some(newest) = NEWEST.guard.take()
        {
            locks(*newest).for_each(|lock| lock.let_go(IS_CHILD));
        }
    }
}
