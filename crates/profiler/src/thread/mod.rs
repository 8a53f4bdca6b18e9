//! What each thread records. Only that thread writes here, under a lock that nothing else often wants.
//!
//! Other threads take the lock for a report, to start or end a profile, to make a follower look for its
//! leader again, and to close a scope or end a lease that has moved to them.
//!
//! The thread gets here when it opens or closes a scope, and when `Heap` or a region leaves its short
//! path. Between those events nothing is written but the tally and the regions' cursors.

mod adoption;
pub(crate) mod alarm;
mod batch;
mod foreign;
mod heap;
mod known;
mod names;
mod overflow;
mod record;
mod records;
mod regions;
mod resident;
mod sampler;
mod scopes;
mod sites;
#[cfg(feature = "tracing")]
mod span;
mod stack;
mod state;
mod timeline;
mod units;
mod visits;
mod world;

use std::cell::Cell;
use std::num::NonZero;
use std::ptr;
use std::sync::atomic::AtomicBool;

use regionscope_tally::lock::{Lock, LockGuard, holds_a_lock};
use regionscope_tally::{Tally, current_tally, pause_counting};

pub(crate) use self::record::{Entry, Record};
pub(crate) use self::regions::TypeLabel;
pub(crate) use self::sampler::interval;
pub(crate) use self::scopes::Closed;
#[cfg(feature = "tracing")]
pub(crate) use self::span::{SpanFields, SpanParent, TracedSpan, is_new_to_spans};
pub(crate) use self::stack::{FrameKind, Stack};
pub(crate) use self::state::{ThreadState, add_heap};
pub(crate) use self::visits::Position;
pub(crate) use self::world::{
    Stopped, begin_profile, end_profile, is_process_profiled, process_profile, start_process,
    stop_all,
};

/// A thread's state. Like its tally, it is never freed, and passes to a later thread.
pub(crate) struct Thread {
    state: Lock<ThreadState>,
    /// Whether it records for some profile now, which a region can learn without the lock.
    is_recorded: AtomicBool,
}

thread_local! {
    /// The calling thread, and how far its stack has been [probed](alarm::probe_stack).
    static CURRENT: (Cell<Option<&'static Thread>>, Cell<usize>) = const { (Cell::new(None), Cell::new(usize::MAX)) };
}

/// What a guard knows of its scope: the thread that opened it, and a number that nothing else has.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(crate) thread: &'static Thread,
    pub(crate) number: NonZero<u64>,
}

impl Thread {
    #[inline(always)]
    fn current() -> Option<&'static Self> {
        #[cold]
        fn find() -> Option<&'static Thread> {
            let _resume = (!holds_a_lock()).then(pause_counting)?;
            // This waits for a thread that is making the state just now.
            let thread = world::attach(current_tally()?);
            _ = CURRENT.try_with(|current| current.0.set(thread));
            thread
        }
        Self::cached().or_else(find)
    }

    /// The calling thread, if it has been found before.
    #[inline(always)]
    fn cached() -> Option<&'static Self> {
        CURRENT.try_with(|current| current.0.get()).ok().flatten()
    }

    #[inline(always)]
    fn is_current(thread: Option<&'static Self>) -> bool {
        Self::cached().map(ptr::from_ref) == thread.map(ptr::from_ref)
    }

    /// The state that goes with a tally, unless there is no memory for it.
    fn of(tally: &'static Tally) -> Option<&'static Self> {
        tally.attachment().or_else(|| world::attach(tally))
    }

    /// Runs `work` on the state of this thread, which may be another than the caller's.
    pub(crate) fn visit<R>(&self, work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
        if holds_a_lock() {
            return None;
        }
        let _resume = pause_counting();
        let mut state = self.state.lock_registered();
        let result = state.as_visitor(work);
        run_errands(state);
        Some(result)
    }
}

/// Runs `work` on the calling thread's state, uncounted.
///
/// It returns `None` if there is no memory for the state, or if the thread holds one of our locks. That
/// happens inside `fork`, and in a signal handler that has interrupted us.
#[inline(always)]
pub(crate) fn with<R>(work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
    let _resume = pause_counting();
    with_paused(work)
}

/// The same, for a caller that has paused the counting.
#[inline(always)]
fn with_paused<R>(work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
    if holds_a_lock() {
        return None;
    }
    _ = CURRENT.try_with(
        #[inline(always)]
        |current| alarm::probe_stack(&current.1),
    );
    let mut state = Thread::current()?.state.lock_registered();
    if state.must_look {
        state.look_again();
    }
    let result = work(&mut state);
    if state.has_errands {
        run_errands(state);
    }
    Some(result)
}

/// Does what must wait until the thread holds no lock.
#[cold]
fn run_errands(mut state: LockGuard<'_, ThreadState>) {
    let (followers, alarm) = state.take_errands();
    drop(state);
    for thread in followers.into_iter().filter_map(Thread::of) {
        thread.state.lock_registered().make_look();
    }
    if let Some((level, request)) = alarm {
        alarm::check_limit(level, request);
        alarm::check_mark(level);
    }
}

/// Drops something that refers to shared state. If the thread cannot take its lock, that is leaked.
pub(crate) fn drop_locked<T>(value: T) {
    let mut value = Some(value);
    with(|_| value = None);
    std::mem::forget(value);
}

/// Runs code of the program's that it would not run without us, such as its logger. What that allocates
/// is charged to no row. It does move the level, since the program may free it later.
pub(crate) fn aside<R>(work: impl FnOnce() -> R) -> R {
    let set_aside = |is_aside| {
        with(|state| {
            state.settle();
            std::mem::replace(&mut state.is_aside, is_aside)
        })
    };
    let _restore = scopeguard::guard(set_aside(true), |was| _ = was.map(set_aside));
    work()
}

fn thread_ends(tally: &'static Tally) {
    if let Some(thread) = tally.attachment::<Thread>() {
        thread.visit(ThreadState::pass_on);
    }
    _ = CURRENT.try_with(|current| current.0.set(None));
}
