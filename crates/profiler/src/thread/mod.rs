//! What the profiler keeps for one thread, whichever profiles it is in.
//!
//! It hangs from the thread's tally and passes to a later thread with it, so short-lived threads need
//! no more memory, and there is no thread-local to destroy. Other threads take its lock to report, and
//! to cut its view of the leader. No counted allocation and none of the program's code ever runs under
//! that lock, and no thread holds two such locks at once.

pub(crate) mod alarm;
mod errands;
mod observer;
mod sampler;
mod scopes;
mod state;
#[cfg(feature = "tracing")]
mod traced;

use regionscope_tally::lock::Lock;
use regionscope_tally::{Tally, all_tallies, current_tally, set_observer, uncounted};

pub(crate) use self::scopes::{Opening, Ticket, close, close_leaf, open, open_leaf};
pub(crate) use self::state::{ThreadState, is_process_profiled, set_process_recording};
#[cfg(feature = "tracing")]
pub(crate) use self::traced::{SpanFields, SpanParent, TracedSpan, is_new_to_spans};
use crate::lane::Lane;
use crate::recording::Room;

pub(crate) struct ProfiledThread {
    pub(crate) tally: &'static Tally,
    state: Lock<ThreadState>,
}

impl ProfiledThread {
    /// That of a tally, unless it has none yet and there is no memory for one.
    #[inline]
    pub(crate) fn of(tally: &'static Tally) -> Option<&'static Self> {
        tally.attachment().or_else(|| Self::attach(tally))
    }

    #[inline]
    pub(crate) fn current() -> Option<&'static Self> {
        Self::of(current_tally()?)
    }

    /// Those of all threads that have one, running or not.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        all_tallies().filter_map(Tally::attachment)
    }

    #[cold]
    fn attach(tally: &'static Tally) -> Option<&'static Self> {
        set_observer(&observer::OBSERVER);
        uncounted(|| {
            Room::default().probe(2 * size_of::<Self>())?;
            tally.attach(Self { tally, state: Lock::new(ThreadState::new(tally)) });
            tally.attachment()
        })
    }

    /// Takes the lock, charges what the thread has done since the last visit, and runs `work`.
    #[inline]
    pub(crate) fn visit<R>(&'static self, work: impl FnOnce(&mut ThreadState) -> R) -> R {
        self.visit_unread(|state| {
            state.read();
            work(state)
        })
    }

    /// Like [`visit`](Self::visit), for the lane of the profile with this id. A thread that has none
    /// is not read, since a reading from outside may catch its own profiles in the middle of a change.
    pub(crate) fn visit_lane<R>(
        &'static self,
        id: u64,
        work: impl FnOnce(&mut Lane) -> R,
    ) -> Option<R> {
        self.visit_unread(|state| {
            state.lane(id)?;
            state.read();
            state.lane(id).map(work)
        })
    }

    /// Takes the thread out of the profile with this id.
    pub(crate) fn remove_lane(&'static self, id: u64) {
        self.visit_unread(|state| state.remove_lane(id));
    }

    #[inline(always)]
    fn visit_unread<R>(&'static self, work: impl FnOnce(&mut ThreadState) -> R) -> R {
        self.lock(|state| {
            state.unfold_leaf();
            state.join_running_process();
            work(state)
        })
    }

    /// Only the closing of a leaf may see the state as it is here.
    #[inline(always)]
    fn lock<R>(&'static self, work: impl FnOnce(&mut ThreadState) -> R) -> R {
        uncounted(|| work(&mut self.state.lock()))
    }
}

/// Runs `work` under the calling thread's lock, as anything must that takes another of our locks.
/// Letting go of a call, a unit or a position does.
pub(crate) fn locked<R>(work: impl FnOnce() -> R) -> R {
    match ProfiledThread::current() {
        Some(thread) => thread.visit_unread(|_| work()),
        None => uncounted(work),
    }
}

/// Runs the program's own code on the profiler's behalf, such as its logger. Its blocks move the
/// profile's level, since the program may free them at any time, but they are charged to no pass.
pub(crate) fn aside<R>(work: impl FnOnce() -> R) -> R {
    let thread = ProfiledThread::current();
    let was_aside = thread.map(|thread| thread.visit(|state| state.set_aside(true)));
    scopeguard::defer!(if let Some((thread, was_aside)) = thread.zip(was_aside) {
        thread.visit(|state| state.set_aside(was_aside));
    });
    work()
}
