//! Passes and units that find their profile by themselves.

use std::fmt;
use std::marker::PhantomData;

use super::lane::LaneRef;
use super::run::is_running;
use crate::recorder::{Source, Ticket};
use crate::{Name, logging};

/// Opens a scope around one call of a pass, on this thread, until the guard is dropped.
///
/// It is recorded by the running [`ProcessProfile`](crate::ProcessProfile). If there is none, it
/// costs one branch and formats no name, so a library can leave its passes in.
///
/// **Give the guard a name.** `let _ = pass(..)` drops it at once, and measures nothing.
///
/// ```
/// # use regionscope_profiler::pass;
/// # let level = "hot";
/// let _pass = pass(format_args!("opt/{level}/dce"));
/// ```
#[inline(always)]
pub fn pass(name: impl Name) -> PassGuard {
    PassGuard(if is_running() { name.__read(open) } else { None }, PhantomData)
}

/// Names the function or file that this thread is compiling, until the guard is dropped.
///
/// It adds no rows. Each pass keeps its five worst units, and fits its bytes to their `size`, which
/// may count instructions, tokens or the like, to show whether it grows faster than its input. Make
/// the guard before those of the unit's passes, so that it outlives them.
///
/// ```
/// # use regionscope_profiler::{pass, unit};
/// # let (name, instructions) = ("main", [0u8; 10]);
/// let _unit = unit(name, instructions.len() as u64);
/// let _pass = pass("liveness");
/// ```
#[inline(always)]
pub fn unit(name: impl Name, size: u64) -> UnitGuard {
    UnitGuard(if is_running() { name.__read(|name| begin(name, size)) } else { None }, PhantomData)
}

fn open(name: &str) -> Option<(LaneRef, Ticket)> {
    let lane = LaneRef::current()?;
    lane.record(|recorder| (lane, recorder.open_on_thread(name)))
}

fn close(lane: LaneRef, ticket: Ticket) {
    let closed = lane.record(|recorder| recorder.close(ticket, Source::Thread));
    if logging::may_log()
        && let Some(Some(closed)) = closed
    {
        logging::log(closed, |read| _ = lane.record(read));
    }
}

fn begin(name: &str, size: u64) -> Option<(LaneRef, u64)> {
    let lane = LaneRef::current()?;
    lane.record(|recorder| (lane, recorder.begin_unit(name, Some(size))))
}

fn end(lane: LaneRef, unit: u64) {
    lane.record(|recorder| recorder.end_unit(unit));
}

/// Keeps a guard on the thread whose bytes it measures.
type NotSend = PhantomData<*const ()>;

/// An open [`pass`]. It cannot move to another thread.
#[must_use = "the pass ends when the guard is dropped"]
pub struct PassGuard(Option<(LaneRef, Ticket)>, NotSend);

impl Drop for PassGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((lane, ticket)) = self.0 {
            close(lane, ticket);
        }
    }
}

/// The current [`unit`](unit()). When it is dropped, the unit around it, if any, is current again.
#[must_use = "the unit ends when the guard is dropped"]
pub struct UnitGuard(Option<(LaneRef, u64)>, NotSend);

impl Drop for UnitGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((lane, unit)) = self.0 {
            end(lane, unit);
        }
    }
}

impl fmt::Debug for PassGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassGuard").finish_non_exhaustive()
    }
}

impl fmt::Debug for UnitGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnitGuard").finish_non_exhaustive()
    }
}
