//! A span of `tracing` as one call of a pass. Entering the span is entering a context for that call.

use std::mem;

use regionscope_report::internal::{Mark, Marks};
use regionscope_tally::lock::InnerLock;

use super::scopes::Closed;
use super::stack::{FrameKind, Stack};
use super::state::ThreadState;
use super::visits::Position;
use super::with;
use crate::shared::{Call, OUTSIDE, ProfileId};

/// It must be [closed](Self::close) before it is dropped.
pub(crate) struct TracedSpan {
    name: &'static str,
    /// The process's profile when the span was made.
    profile: ProfileId,
    is_phase: bool,
    state: InnerLock<SpanState>,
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
    unit_name: Option<String>,
    size: u64,
    /// The call, once it has opened, and when that was.
    own: Option<Position>,
    start: u64,
    has_own_unit: bool,
    marks: Marks,
    /// The number of each thread that is in it, and the ticket of its stay. The latest is last.
    stays: Vec<(u64, u64)>,
    /// The program's scopes that were open in it when it was last left.
    held: Stack,
}

impl TracedSpan {
    /// `None` if no process profile is running.
    pub(crate) fn new(name: &'static str, is_phase: bool, parent: SpanParent<'_>) -> Option<Self> {
        with(|thread| {
            let profile = Some(thread.process).filter(|&id| id != 0)?;
            let parent = match parent {
                SpanParent::Current => thread.position_in(thread.process),
                SpanParent::Span(span) => span.open(&mut span.state.lock(), thread).cloned(),
                SpanParent::None => None,
            };
            let parent = parent.filter(|parent| parent.profile == profile);
            let state = InnerLock::new(SpanState { parent, ..SpanState::default() });
            Some(Self { name, profile, is_phase, state })
        })?
    }

    /// A unit's name counts only until the call opens, and its size until the span closes.
    pub(crate) fn record(&self, fields: &SpanFields) {
        if fields.unit.is_some() || fields.size.is_some() {
            with(|_| {
                let state = &mut *self.state.lock();
                state.unit_name = fields.unit.clone().or(state.unit_name.take());
                state.size = fields.size.unwrap_or(state.size);
            });
        }
    }

    /// The call, which opens when the span is first entered or given a child.
    fn open<'a>(&self, state: &'a mut SpanState, thread: &mut ThreadState) -> Option<&'a Position> {
        if state.own.is_none() {
            let (ticket, record) = (thread.next_ticket(), thread.records.of(self.profile)?);
            let epoch = record.holder.epoch;
            let parent = state.parent.take().filter(|it| it.call.is_some() || it.epoch == epoch);
            let (row, adoption, around, mut unit) = match parent {
                Some(it) => (it.row, it.adoption, it.call, it.unit),
                None => (OUTSIDE, Default::default(), None, None),
            };
            let (parent, adoption) = record.place_under(row, adoption, self.is_phase);
            let (row, _) = record.row_in(parent, self.name)?;
            if let Some(name) = state.unit_name.take() {
                unit = Some(record.new_unit(&name, 0, parent, unit.as_ref())?);
                state.has_own_unit = true;
            }
            let recording = &record.recording;
            let call =
                Call::new(recording, (row, ticket, thread.number), around.as_ref(), unit.as_ref());
            state.start = recording.now();
            state.own = Some(Position {
                profile: self.profile,
                epoch,
                row,
                adoption,
                call: Some(call?),
                unit,
            });
        }
        state.own.as_ref()
    }

    pub(crate) fn enter(&self) -> Option<()> {
        with(|thread| {
            let state = &mut *self.state.lock();
            self.open(state, thread)?;
            state.stays.try_reserve(1).ok()?;
            let ticket = thread.enter_as(state.own.as_ref(), &mut state.held, |frame| {
                (frame.kind, frame.is_phase) = (FrameKind::Stay, self.is_phase);
            })?;
            state.stays.push((thread.number, ticket));
            Some(())
        })?
    }

    pub(crate) fn exit(&self) -> Option<()> {
        with(|thread| {
            let state = &mut *self.state.lock();
            let stay = state.stays.iter().rposition(|stay| stay.0 == thread.number)?;
            let (_, ticket) = state.stays.remove(stay);
            let began_calmly = |stack: &Stack| {
                stack.frames.iter().any(|frame| frame.ticket == ticket && !frame.began_unwinding)
            };
            if std::thread::panicking() && thread.stacks().any(began_calmly) {
                state.marks.insert(Mark::Unwound);
            }
            state.held = thread.leave(ticket, true)?;
            Some(())
        })?
    }

    /// Ends the call. If it `logs`, it returns what the line needs.
    pub(crate) fn close(&self, logs: bool) -> Option<Closed> {
        with(|thread| {
            let SpanState { size, own, start, has_own_unit, marks, .. } =
                mem::take(&mut *self.state.lock());
            let Position { call, unit, .. } = own?;
            if let Some(unit) = unit.filter(|_| has_own_unit) {
                let state = &mut *unit.state.lock();
                (state.size, state.is_closed) = (size, true);
            }
            let (call, record) = (call?, thread.records.of(self.profile)?);
            record.end_call(call.row, call.ticket, start, call.close());
            let totals = &mut record.entry(call.row).totals;
            (totals.calls, totals.marks) = (totals.calls + 1, totals.marks.union(marks));
            let sums = call.state.lock().flow.sums;
            Closed::new(&call.recording, Some(self.name).filter(|_| logs)?, sums)
        })?
    }
}

/// Whether this is the first call for the calling thread, and for those that had its state before, in
/// the running process profile.
pub(crate) fn is_new_to_spans() -> bool {
    let is_new = |state: &mut ThreadState| {
        let record = state.records.of(state.process);
        record.is_some_and(|record| !mem::replace(&mut record.has_met_spans, true))
    };
    with(is_new).unwrap_or(false)
}
