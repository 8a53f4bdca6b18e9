//! Taking the open pass and unit to another thread or task.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::{fmt, mem};

use pin_project_lite::pin_project;
use regionscope_tally::regions::may_be_counted;
use regionscope_tally::uncounted;

use crate::ENABLED;
use crate::lane::{Position, ScopeFrame};
use crate::recording::Recording;
use crate::thread::{ProfiledThread, ThreadState, locked};

/// The open pass and unit of a thread, for work that is done elsewhere on their behalf.
///
/// What a thread does in a context is charged to that pass and unit, and the passes that it opens are
/// nested there. Entering adds no call. A context covers every profile that the thread was in.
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
#[derive(Default)]
pub struct Context {
    /// Only uncounted memory, which is freed under a thread's lock.
    positions: Vec<(Arc<Recording>, Position)>,
}

impl Context {
    /// Where the calling thread is now. While no profile runs, this costs one branch.
    #[inline]
    pub fn current() -> Self {
        let thread = (ENABLED && may_be_counted()).then(ProfiledThread::current).flatten();
        thread.map_or(Self::none(), |thread| thread.visit(Self::of))
    }

    fn of(state: &mut ThreadState) -> Self {
        let mut positions = Vec::new();
        for lane in &mut state.lanes {
            if let Some(position) = lane.position() {
                lane.recording.room.push(&mut positions, (Arc::clone(&*lane.recording), position));
            }
        }
        Self { positions }
    }

    /// The top level. A background thread enters this to say that its work is part of no other
    /// thread's pass.
    #[inline]
    pub const fn none() -> Self {
        Self { positions: Vec::new() }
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
        if ENABLED && may_be_counted() {
            return self.enter_with(suspended);
        }
        ContextGuard { entered: None, _not_send: PhantomData }
    }

    /// Has `future` run in this context each time that it is polled, on whichever thread.
    ///
    /// Passes and units that it holds across an `.await` go with it, and take no other task's bytes.
    /// If it is dropped before it has finished, they close.
    pub fn wrap<F: IntoFuture>(&self, future: F) -> InContext<F::IntoFuture> {
        let (context, suspended) = (self.clone(), Suspended::default());
        InContext { future: Some(future.into_future()), context, suspended }
    }

    /// Enters the context, or in the profiles that have `suspended` scopes, resumes those.
    fn enter_with(&self, suspended: &mut Suspended) -> ContextGuard {
        let thread = ENABLED.then(ProfiledThread::current).flatten();
        let enter = |state: &mut ThreadState| {
            let (ticket, mut suspended) = (state.next_ticket(), mem::take(&mut suspended.0));
            let resumed = suspended.iter().map(|(recording, _)| recording);
            for recording in self.positions.iter().map(|(recording, _)| recording).chain(resumed) {
                state.lane_index(Some(recording));
            }
            for lane in &mut state.lanes {
                let id = lane.recording.id;
                let position = self.positions.iter().find(|(recording, _)| recording.id == id);
                lane.enter(ticket, position.map(|(_, position)| position.clone()));
                if let Some((_, frames)) = suspended.iter_mut().find(|it| it.0.id == id) {
                    lane.resume(mem::take(frames));
                }
            }
            state.note_entered(ticket);
            ticket
        };
        ContextGuard { entered: thread.map(|it| (it, it.change(enter))), _not_send: PhantomData }
    }
}

impl Clone for Context {
    #[inline]
    fn clone(&self) -> Self {
        if self.positions.is_empty() {
            return Self::none();
        }
        uncounted(|| Self { positions: self.positions.clone() })
    }
}

impl Drop for Context {
    #[inline]
    fn drop(&mut self) {
        if ENABLED && self.positions.capacity() > 0 {
            locked(|| drop(mem::take(&mut self.positions)));
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes = self.positions.iter().filter_map(|(_, it)| it.place.row.lineage().next());
        f.debug_tuple("Context").field(&Vec::from_iter(passes.map(|row| &row.name))).finish()
    }
}

/// A thread's stay in a [`Context`]. It cannot move to another thread, and must not be held across an
/// `.await`: use [`Context::wrap`] for that.
#[must_use = "the thread leaves the context when the guard is dropped"]
pub struct ContextGuard {
    entered: Option<(&'static ProfiledThread, u64)>,
    _not_send: PhantomData<*const ()>,
}

impl ContextGuard {
    /// Scopes that are still open in the context are cut short, unless they can be `suspended`.
    fn leave(&mut self, mut suspended: Option<&mut Suspended>) {
        let Some((thread, ticket)) = self.entered.take() else { return };
        thread.change(|state| {
            for lane in &mut state.lanes {
                let Some(index) = lane.find(ticket) else { continue };
                if let Some(Suspended(all)) = suspended.as_deref_mut()
                    && let Some(frames) = lane.suspend(index + 1)
                {
                    lane.recording.room.push(all, (Arc::clone(&*lane.recording), frames));
                }
                lane.close(index, None, None, false);
            }
            state.note_left(ticket);
        });
    }
}

impl Drop for ContextGuard {
    #[inline]
    fn drop(&mut self) {
        if ENABLED {
            self.leave(None);
        }
    }
}

impl fmt::Debug for ContextGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextGuard").finish_non_exhaustive()
    }
}

/// The scopes that a task has open between two polls, by profile.
#[derive(Default)]
struct Suspended(Vec<(Arc<Recording>, Vec<ScopeFrame>)>);

impl Drop for Suspended {
    #[inline]
    fn drop(&mut self) {
        if ENABLED && self.0.capacity() > 0 {
            locked(|| drop(mem::take(&mut self.0)));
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
            entered.leave(Some(this.suspended));
        }
        outcome
    }
}

impl<F> fmt::Debug for InContext<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InContext").field("context", &self.context).finish_non_exhaustive()
    }
}
