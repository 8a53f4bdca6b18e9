//! Opening and closing a pass or a unit on the calling thread.

use std::sync::Arc;
use std::{ptr, thread};

use regionscope_report::internal::Mark;
use regionscope_tally::current_tally;

use super::ProfiledThread;
use super::state::ThreadState;
use crate::lane::Closed;
use crate::meter::ForeignLevel;
use crate::recording::Recording;

/// What a guard needs to close its scope.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    /// The thread that opened it.
    thread: &'static ProfiledThread,
    pub(crate) number: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Opening {
    /// A call of a pass, which may watch a foreign arena that is at this level.
    Pass(Option<ForeignLevel>),
    /// A unit of this size.
    Unit(u64),
}

/// Like [`open`], for a pass that can be a leaf.
#[inline(always)]
pub(crate) fn open_leaf(recording: Option<&Arc<Recording>>, name: &str) -> Option<Ticket> {
    let thread = ProfiledThread::current()?;
    let number = thread.visit(|state| state.open_leaf(recording.map(Arc::as_ref), name))?;
    Some(Ticket { thread, number })
}

/// Like [`close`], for a pass that is still a leaf and needs no mark.
#[inline(always)]
pub(crate) fn close_leaf(Ticket { thread, number }: Ticket) -> Option<()> {
    let is_unmarked = ptr::eq(current_tally()?, thread.tally) && !thread::panicking();
    is_unmarked.then(|| thread.lock(|state| state.close_leaf(number)))?
}

/// Opens a scope in a profile, or with `None`, in the process's.
#[inline]
pub(crate) fn open(
    recording: Option<&Arc<Recording>>,
    name: &str,
    opening: Opening,
) -> Option<Ticket> {
    let thread = ProfiledThread::current()?;
    let number = thread.open_as_guest(|state| {
        let Some(index) = state.lane_index(recording) else { return Ok(None) };
        let is_pass = matches!(opening, Opening::Pass(_));
        match state.errand(index, Some(name).filter(|_| is_pass)) {
            Some(errand) => Err(errand),
            None => Ok(state.open(index, name, opening)),
        }
    })?;
    Some(Ticket { thread, number })
}

/// Closes a scope, whose foreign arena, if it has one, is now at `level`. If it `logs`, it returns what
/// the line needs, which must be dropped under a thread's lock.
#[inline]
pub(crate) fn close(ticket: Ticket, level: Option<ForeignLevel>, logs: bool) -> Option<Closed> {
    let thread = ProfiledThread::current().unwrap_or(ticket.thread);
    let closed = thread.change(|state| state.close(ticket.number, None, level, logs));
    if closed.is_none() && !ptr::eq(thread, ticket.thread) {
        let mark = Some(Mark::OtherThread);
        return ticket.thread.change(|state| state.close(ticket.number, mark, None, logs))?;
    }
    closed?
}

impl ThreadState {
    #[inline(always)]
    fn open(&mut self, index: usize, name: &str, opening: Opening) -> Option<u64> {
        let (ticket, is_alone) = (self.next_ticket(), self.lanes.len() == 1);
        let lane = &mut self.lanes[index];
        let (was_in_scope, was_on_ground) = (lane.is_in_scope(), lane.is_on_ground());
        match opening {
            Opening::Pass(level) => {
                level.inspect(|&level| lane.open_watch(ticket, level));
                lane.open_pass(ticket, name)?;
            }
            Opening::Unit(size) => lane.open_unit(ticket, name, size)?,
        }
        let id = lane.recording.id;
        let is_followed_already = is_alone && was_on_ground && self.last_plain == id;
        if !(lane.recording.is_process || was_in_scope || is_followed_already) {
            if was_on_ground {
                self.last_plain = id;
            }
            self.note_new_followers();
        }
        Some(ticket)
    }

    /// `None` if the scope is not open here.
    #[inline(always)]
    fn close(
        &mut self,
        ticket: u64,
        mark: Option<Mark>,
        level: Option<ForeignLevel>,
        logs: bool,
    ) -> Option<Option<Closed>> {
        let is_alone = self.lanes.len() == 1;
        let (index, lane) =
            self.lanes.iter_mut().find_map(|lane| Some((lane.find(ticket)?, lane)))?;
        let closed = lane.close(index, mark, level, logs);
        if !is_alone && !lane.is_in_scope() {
            // Another plain profile may have the bytes between scopes.
            self.tally.stop_at_once();
        }
        Some(closed)
    }
}
