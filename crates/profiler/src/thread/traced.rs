//! A span of `tracing` as one call of a pass, which any thread may enter any number of times.
//!
//! The call opens when the span is first entered. Usually that is on the thread and in the scope that
//! made the span, and then it opens just as a `pass` does, so it can lead or be adopted.

use std::mem;
use std::sync::{Arc, Mutex};

use regionscope_report::internal::Marks;

use super::state::ThreadState;
use super::{ProfiledThread, locked};
use crate::lane::{Closed, Lane, Position, ScopeFrame};
use crate::recording::{Call, lock};

/// Its mutex is taken only under a thread's lock, which `fork` waits for.
pub(crate) struct TracedSpan {
    name: &'static str,
    /// The id of the process profile that was running when the span was made.
    recording: u64,
    /// No other span has the same, and it is never 0.
    number: u64,
    state: Mutex<SpanState>,
}

/// What a span is nested in.
#[derive(Clone, Copy)]
pub(crate) enum SpanParent<'a> {
    /// Whatever the calling thread is in.
    Current,
    /// The program has named this span.
    Span(&'a TracedSpan),
    /// The program has said that it has no parent.
    None,
}

/// The values of a span's fields, as far as they are known.
#[derive(Default)]
pub(crate) struct SpanFields {
    pub(crate) unit: Option<String>,
    pub(crate) size: Option<u64>,
}

#[derive(Default)]
struct SpanState {
    /// Where the call will open. `None` is the top level.
    parent: Option<Position>,
    /// The numbers of the thread that made it and of its innermost scope, if that is the parent.
    made_in: Option<(u64, u64)>,
    unit_name: Option<String>,
    size: u64,
    /// The open calls of the unit, if it names one, and of the pass.
    unit: Option<Arc<Call>>,
    pass: Option<Position>,
    /// The program's scopes that were open in it when it was last left.
    held: Vec<ScopeFrame>,
}

impl TracedSpan {
    /// `None` if no process profile is running.
    pub(crate) fn new(name: &'static str, parent: SpanParent<'_>) -> Option<Self> {
        ProfiledThread::current()?.change(|thread| {
            let index = thread.lane_index(None)?;
            let mut state = SpanState::default();
            match parent {
                SpanParent::Current => {
                    state.made_in = Some((thread.number, thread.lanes[index].innermost_ticket()));
                    state.parent = thread.lanes[index].position();
                }
                SpanParent::Span(parent) => state.parent = parent.position(thread),
                SpanParent::None => {}
            }
            let (recording, number) = (thread.lanes[index].recording.id, thread.next_ticket());
            Some(Self { name, recording, number, state: Mutex::new(state) })
        })
    }

    /// A unit's name counts only until the call opens, and its size until the span closes.
    pub(crate) fn record(&self, fields: &SpanFields) {
        if fields.unit.is_some() || fields.size.is_some() {
            locked(|| {
                let state = &mut *lock(&self.state);
                state.unit_name = fields.unit.clone().or(state.unit_name.take());
                state.size = fields.size.unwrap_or(state.size);
            });
        }
    }

    /// Where a child goes. The call opens now if the span has never been entered.
    fn position(&self, thread: &mut ThreadState) -> Option<Position> {
        let state = &mut *lock(&self.state);
        let tickets = [(); 3].map(|()| thread.next_ticket());
        let lane = thread.lane(self.recording)?;
        if state.pass.is_none() {
            self.open(state, lane, tickets, false);
            lane.leave(self.number);
        }
        state.pass.clone()
    }

    /// Opens the call and stays in it. It goes to its parent first, unless it `is_there`.
    fn open(
        &self,
        state: &mut SpanState,
        lane: &mut Lane,
        [visit, unit, pass]: [u64; 3],
        is_there: bool,
    ) -> Option<()> {
        let parent = state.parent.take();
        if !is_there {
            lane.enter(visit, parent)?;
            lane.claim_top(self.number);
        }
        if let Some(name) = state.unit_name.take() {
            lane.open_unit(unit, &name, state.size)?;
            lane.claim_top(self.number);
            state.unit = lane.position()?.call;
        }
        lane.open_pass(pass, self.name)?;
        lane.claim_top(self.number);
        state.pass = lane.position();
        Some(())
    }

    pub(crate) fn enter(&self) -> Option<()> {
        ProfiledThread::current()?.open_as_guest(|thread| {
            let state = &mut *lock(&self.state);
            let (number, tickets) = (thread.number, [(); 3].map(|()| thread.next_ticket()));
            let Some(lane) = thread.lane(self.recording) else { return Ok(None) };
            if let Some(position) = &state.pass {
                let ([ticket, ..], held) = (tickets, mem::take(&mut state.held));
                return Ok(lane.reenter(ticket, self.number, position, held));
            }
            let is_there = state.made_in == Some((number, lane.innermost_ticket()));
            match lane.errand(Some(self.name)).filter(|_| is_there) {
                Some(errand) => Err((self.recording, errand)),
                None => Ok(self.open(state, lane, tickets, is_there)),
            }
        })
    }

    pub(crate) fn exit(&self) -> Option<()> {
        ProfiledThread::current()?.change(|thread| {
            let held = thread.lane(self.recording)?.leave(self.number)?;
            (!held.is_empty()).then(|| lock(&self.state).held = held)
        })
    }

    /// Ends the call. If it `logs`, it returns what the line needs, as a guard's `close` does.
    pub(crate) fn close(&self, logs: bool) -> Option<Closed> {
        let close = |thread: Option<&mut ThreadState>| {
            let SpanState { size, unit, pass, held, .. } = mem::take(&mut *lock(&self.state));
            drop(held);
            if let Some(call) = unit {
                call.place.unit.as_ref().inspect(|unit| unit.set_size(size));
                call.close(Marks::default());
            }
            let call = pass?.call.inspect(|call| call.close(Marks::default()))?;
            let recording = &thread.filter(|_| logs)?.lane(self.recording)?.recording;
            let (name, counts_heap) = (recording.room.copy(self.name)?, recording.counts_heap);
            Some(Closed { name, allocated: Default::default(), call: Some(call), counts_heap })
        };
        match ProfiledThread::current() {
            Some(thread) => thread.visit(|state| close(Some(state))),
            None => locked(|| close(None)),
        }
    }
}

/// Whether this is the first call for the calling thread, and for those that had its lane before, in
/// the running process profile.
pub(crate) fn is_new_to_spans() -> bool {
    let is_new = |state: &mut ThreadState| {
        let index = state.lane_index(None)?;
        Some(!mem::replace(&mut state.lanes[index].has_met_spans, true))
    };
    ProfiledThread::current().and_then(|thread| thread.visit_unread(is_new)).unwrap_or(false)
}
