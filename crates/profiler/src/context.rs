//! Taking the open pass and unit to another thread or task.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};

use pin_project_lite::pin_project;
use regionscope_region::accounting::may_be_counted;

use crate::ENABLED;
use crate::thread::{self, Position, Stack, ThreadState, drop_locked};

/// The open pass and unit of a thread, for work that is done elsewhere on their behalf.
///
/// What a thread does in a context is charged to that pass and unit, and the passes that it opens are
/// nested there. Entering adds no call. A context is for one profile: that of the innermost scope.
///
/// ```
/// # use regionscope_profiler::{Context, Profile};
/// # use regionscope_region::Region;
/// let profile = Profile::new();
/// let build = profile.pass("build");
/// let context = Context::current();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| {
///             let _entered = context.enter();
///             Region::new().alloc([0u8; 1000]);
///         });
///     }
/// });
/// drop(build);
/// assert_eq!(profile.report().pass(&["build"]).unwrap().allocated(), 4000);
/// ```
#[derive(Clone, Default)]
pub struct Context(Option<Position>);

impl Context {
    /// Where the calling thread is now. While no profile runs, this costs one branch.
    #[inline]
    pub fn current() -> Self {
        #[inline(never)]
        fn position() -> Option<Position> {
            thread::with(ThreadState::position)?
        }
        Self(if ENABLED && may_be_counted() { position() } else { None })
    }

    /// The top level. A background thread enters this to say that its work is part of no other
    /// thread's pass.
    #[inline]
    pub const fn none() -> Self {
        Self(None)
    }

    /// Puts the calling thread in this context until the guard is dropped.
    ///
    /// It *replaces* what the thread had open, which comes back afterwards. So a job that a worker
    /// steals while it waits is not nested in the job that it interrupts.
    #[inline]
    pub fn enter(&self) -> ContextGuard {
        self.enter_with(&mut Suspended::default())
    }

    /// The same, but it costs one branch while no profile runs, and so misses one that starts inside.
    #[cfg(feature = "rayon")]
    #[inline]
    pub(crate) fn enter_if_profiled(&self) -> ContextGuard {
        self.resume(&mut Suspended::default())
    }

    /// Like [`enter_with`](Self::enter_with), but it does nothing while no profile runs.
    #[inline]
    fn resume(&self, suspended: &mut Suspended) -> ContextGuard {
        if may_be_counted() {
            return self.enter_with(suspended);
        }
        ContextGuard { ticket: None, is_skipped: true, _not_send: PhantomData }
    }

    /// Has `future` run in this context each time that it is polled, on whichever thread.
    ///
    /// Passes and units that it holds across an `.await` go with it, and take no other task's bytes.
    /// If it is dropped before it has finished, they close.
    pub fn wrap<F: IntoFuture>(&self, future: F) -> InContext<F::IntoFuture> {
        let (context, suspended) = (self.clone(), Suspended::default());
        InContext { future: Some(future.into_future()), context, suspended }
    }

    /// Enters the context, and resumes the scopes that are `suspended` in it.
    #[inline]
    fn enter_with(&self, suspended: &mut Suspended) -> ContextGuard {
        #[inline(never)]
        fn enter(context: &Context, suspended: &mut Suspended) -> Option<u64> {
            thread::with(|it| {
                it.enter(context.0.as_ref(), &mut suspended.0.take().unwrap_or_default())
            })?
        }
        let ticket = if ENABLED { enter(self, suspended) } else { None };
        ContextGuard { ticket, is_skipped: false, _not_send: PhantomData }
    }
}

impl Drop for Context {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn release(position: Position) {
            drop_locked(position);
        }
        if ENABLED && let Some(position) = self.0.take() {
            release(position);
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// A thread's stay in a [`Context`]. It cannot move to another thread, and must not be held across an
/// `.await`: use [`Context::wrap`] for that.
#[must_use = "the thread leaves the context when the guard is dropped"]
pub struct ContextGuard {
    ticket: Option<u64>,
    /// Whether the thread did not enter because no profile ran, and so had no scope open.
    is_skipped: bool,
    _not_send: PhantomData<*const ()>,
}

impl ContextGuard {
    /// Leaves, and returns the scopes that are still open. A profile may have begun since the task was resumed
    /// without one, as it does in a task that makes its own.
    #[inline]
    fn suspend(&mut self) -> Suspended {
        #[inline(never)]
        fn enter_late() -> Option<u64> {
            thread::with(ThreadState::enter_late)?
        }
        if ENABLED && self.is_skipped && may_be_counted() {
            self.ticket = enter_late();
        }
        self.leave(true)
    }

    /// Scopes that are still open in the context are cut short, unless it `suspends` them.
    #[inline]
    fn leave(&mut self, suspends: bool) -> Suspended {
        #[inline(never)]
        fn leave(ticket: u64, suspends: bool) -> Option<Stack> {
            thread::with(|state| state.leave(ticket, suspends))?
        }
        Suspended(self.ticket.take().and_then(|ticket| leave(ticket, suspends)))
    }
}

impl Drop for ContextGuard {
    #[inline]
    fn drop(&mut self) {
        if ENABLED {
            self.leave(false);
        }
    }
}

impl fmt::Debug for ContextGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextGuard").finish_non_exhaustive()
    }
}

/// The scopes that a task has open between two polls.
#[derive(Default)]
struct Suspended(Option<Stack>);

impl Drop for Suspended {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn release(stack: Stack) {
            drop_locked(stack);
        }
        if ENABLED && let Some(stack) = self.0.take() {
            release(stack);
        }
    }
}

pin_project! {
    /// A future that runs in a [`Context`]. Made by [`Context::wrap`].
    #[must_use = "a future does nothing unless it is polled"]
    pub struct InContext<F> {
        #[pin]
        future: Option<F>,
        context: Context,
        suspended: Suspended,
    }

    impl<F> PinnedDrop for InContext<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.future.is_some() {
                let _entered = this.context.resume(this.suspended);
                this.future.set(None);
            }
        }
    }
}

impl<F: Future> Future for InContext<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, waker: &mut task::Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let mut entered = this.context.resume(this.suspended);
        let future = this.future.as_mut().as_pin_mut();
        let outcome = future.expect("a future was polled after it had finished").poll(waker);
        if outcome.is_ready() {
            this.future.set(None);
            drop(entered);
            // The call that it worked for need not wait until the executor drops the task.
            *this.context = Context::none();
        } else {
            *this.suspended = entered.suspend();
        }
        outcome
    }
}

impl<F> fmt::Debug for InContext<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InContext").field("context", &self.context).finish_non_exhaustive()
    }
}
