//! What each thread records. Only that thread writes here, under a lock that nothing else often wants.
//!
//! Other threads take the lock for a report, to start or end a profile, to make a follower look for its
//! leader again, and to close a scope or take the account of a region that has moved to them.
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
mod rise;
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

use std::num::NonZero;
use std::ptr::{self, NonNull};

use regionscope_tally::lock::{Lock, LockGuard, holds_a_lock};
use regionscope_tally::{Local, Tally, all_tallies, current_tally, pause_counting};

pub(crate) use self::record::{Entry, Record};
pub(crate) use self::sampler::interval;
pub(crate) use self::scopes::Closed;
#[cfg(feature = "tracing")]
pub(crate) use self::span::{SpanFields, SpanParent, TracedSpan, is_new_to_spans};
pub(crate) use self::stack::{FrameKind, Stack};
use self::state::Usual;
pub(crate) use self::state::{ThreadState, add_heap};
pub(crate) use self::visits::Position;
pub(crate) use self::world::{
    Stopped, begin_profile, end_profile, is_process_profiled, process_profile, start_process,
    stop_all,
};
use crate::ENABLED;
use crate::shared::TICKET_BITS;

/// A thread's state. Like its tally, it is never freed, and passes to a later thread.
pub(crate) struct Thread {
    state: Lock<ThreadState>,
    /// No other has the same.
    number: u64,
}

/// What a guard knows of its scope: a number that nothing else has, and that tells which thread opened it.
pub(crate) type Ticket = NonZero<u64>;

/// The calling thread keeps a pointer to its state, and the lowest address on its stack from which the
/// recorder is known to [have room](alarm::probe_stack).
#[expect(unsafe_code, reason = "the tally's thread-local cannot name this type")]
impl Thread {
    /// The calling thread, if it has been found before and its stack has room.
    #[inline(always)]
    fn ready(local: &Local) -> Option<&'static Self> {
        let (thread, probed) = local.profiler();
        if alarm::stack_address() <= probed {
            return None;
        }
        // SAFETY: a number below `usize::MAX` is only ever stored together with a static thread.
        unsafe { Some(NonNull::new_unchecked(thread.cast_mut()).cast().as_ref()) }
    }

    #[cold]
    fn make_ready(local: &Local) -> Option<&'static Self> {
        let probed = alarm::probe_stack();
        // This waits for a thread that is making the state just now.
        let thread = Self::current().or_else(|| world::enter(current_tally()?))?;
        // SAFETY: this is the profiler.
        unsafe { local.set_profiler((ptr::from_ref(thread).cast(), probed)) };
        Some(thread)
    }

    /// The calling thread, if it has been found before.
    #[inline(always)]
    fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is null, or was made from a static thread.
        Local::with(|local| unsafe { local.profiler().0.cast::<Self>().as_ref() })
    }

    fn forget_current() {
        // SAFETY: this is the profiler.
        Local::with(|local| unsafe { local.set_profiler((ptr::null(), usize::MAX)) });
    }

    /// The state that goes with a tally, unless there is no memory for it.
    fn of(tally: &'static Tally) -> Option<&'static Self> {
        tally.attachment().or_else(|| world::attach(tally))
    }

    /// Runs `work` on the state of the thread that has opened a scope.
    pub(crate) fn visit_opener<R>(ticket: Ticket, work: impl FnOnce(&mut ThreadState) -> R) {
        Self::with_number(ticket.get() >> TICKET_BITS).map(|opener| opener.visit(work));
    }

    #[cold]
    fn with_number(number: u64) -> Option<&'static Self> {
        all_tallies().filter_map(Tally::attachment::<Self>).find(|thread| thread.number == number)
    }

    /// Runs `work` on the state of this thread, which may be another than the caller's.
    fn visit<R>(&self, work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
        self.visit_and(run_errands, work)
    }

    /// The same, with the way to `unlock` it. Errands that are not run wait for the thread's next event.
    fn visit_and<'a, R>(
        &'a self,
        unlock: impl FnOnce(LockGuard<'a, ThreadState>),
        work: impl FnOnce(&mut ThreadState) -> R,
    ) -> Option<R> {
        if !ENABLED || holds_a_lock() {
            return None;
        }
        let _resume = pause_counting();
        let mut state = self.state.lock_registered();
        let result = state.as_visitor(work);
        unlock(state);
        Some(result)
    }
}

/// Runs `work` on the calling thread's state, uncounted.
///
/// It returns `None` if there is no memory for the state, or if the thread holds one of our locks. That
/// happens inside `fork`, and in a signal handler that has interrupted us.
pub(crate) fn with<R>(work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
    if !ENABLED {
        return None;
    }
    let _resume = pause_counting();
    let mut state = lock_own()?;
    let result = work(&mut state);
    if state.has_errands {
        run_errands(state);
    }
    Some(result)
}

#[inline(never)]
fn lock_own() -> Option<LockGuard<'static, ThreadState>> {
    let find = |local: &Local| Thread::ready(local).or_else(|| Thread::make_ready(local));
    let mut state = (!holds_a_lock()).then(|| Local::with(find))??.state.lock_registered();
    if state.must_look {
        state.look_again();
    }
    state.publish_if_due();
    Some(state)
}

/// The same as [`with`], for the few events that are frequent. It first tries the [`Usual`] way, and only if
/// that gives up `any`, which is out of line.
#[inline(always)]
pub(crate) fn with_either<R>(
    usual: impl FnOnce(&mut Usual<'_>) -> Option<R>,
    any: impl FnOnce(&mut ThreadState) -> R,
) -> Option<R> {
    match if_usual(usual) {
        None => out_of_line(any),
        done => done,
    }
}

#[cold]
#[inline(never)]
fn out_of_line<R>(work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
    with(work)
}

/// Runs `work` if the thread's state is usual, and it need neither wait nor prepare.
#[inline(always)]
pub(crate) fn if_usual<R>(work: impl FnOnce(&mut Usual<'_>) -> Option<R>) -> Option<R> {
    if_free(
        #[inline(always)]
        |state| work(&mut state.usual()?),
    )
}

/// Runs `work` on the calling thread's state if that takes no waiting. Counting stays on.
#[inline(always)]
pub(crate) fn if_free<R>(work: impl FnOnce(&mut ThreadState) -> Option<R>) -> Option<R> {
    if !ENABLED {
        return None;
    }
    let (result, has_errands) = Local::with(
        #[inline(always)]
        |local| {
            Thread::ready(local)?.state.try_alone(
                local,
                #[inline(always)]
                |state| Some((work(state)?, state.has_errands)),
            )?
        },
    )?;
    if has_errands {
        out_of_line(|_| ());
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
            let was = std::mem::replace(&mut state.is_aside, is_aside);
            state.find_current();
            was
        })
    };
    let _restore = scopeguard::guard(set_aside(true), |was| _ = was.map(set_aside));
    work()
}

fn thread_ends(tally: &'static Tally) {
    if let Some(thread) = tally.attachment::<Thread>() {
        thread.visit(ThreadState::pass_on);
    }
    Thread::forget_current();
}
