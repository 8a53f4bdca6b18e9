//! One call of a pass that several threads may work for, because a context or a span refers to it.

use std::iter;
use std::sync::Arc;

use regionscope_report::internal::{MAX_DEPTH, Mark};
use regionscope_tally::lock::InnerLock;

use super::part::Part;
use super::rows::{RowId, Rows};
use super::unit::Unit;
use super::{Recording, STEP, TICKET_BITS};
use crate::ENABLED;
use crate::flow::{Flow, Peaks, raise, unsigned};

/// Its bytes go to its row's distribution and peak when nothing refers to it any more. So it must be
/// dropped under a thread's lock, and not under that of the rows.
pub(crate) struct Call {
    pub(crate) recording: Arc<Recording>,
    pub(crate) row: RowId,
    pub(crate) ticket: u64,
    /// The unit that it opened in.
    pub(crate) unit: Option<Arc<Unit>>,
    pub(crate) parent: Option<Arc<Call>>,
    /// How many calls that chain has. It is capped, which bounds the time to walk or drop the chain.
    pub(crate) depth: usize,
    /// The number of the thread that opened it.
    thread: u64,
    pub(crate) state: InnerLock<CallState>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct CallState {
    /// What all its threads have published, nested calls included.
    pub(crate) flow: Flow,
    /// The bytes that other threads than its own have allocated for it.
    by_others: i64,
    pub(crate) is_closed: bool,
    /// How many taken reports have found it open, and whether one has had it since it closed.
    pub(crate) reports: i64,
    pub(crate) is_reported: bool,
    /// The ticket of the first frame that has led for it, and the process's levels when that began.
    first_lead: Option<(u64, Peaks)>,
    /// The highest levels during any such frame.
    highest: Peaks,
}

impl CallState {
    /// Notes that a frame has led for the call, or for one nested in it. A frame ends after those inside it,
    /// and so may have begun before the first that was noted.
    pub(crate) fn add_lead(&mut self, ticket: u64, (highest, start): (Peaks, Peaks)) {
        let is_before = |first: u64| ticket < first && (ticket ^ first) >> TICKET_BITS == 0;
        if self.first_lead.is_none_or(|first| is_before(first.0)) {
            self.first_lead = Some((ticket, start));
        }
        self.highest.raise(&highest);
    }
}

impl Call {
    /// `None` if there is no room.
    pub(crate) fn new(
        recording: &Arc<Recording>,
        (row, ticket, thread): (RowId, u64, u64),
        around: Option<&Arc<Self>>,
        unit: Option<&Arc<Unit>>,
    ) -> Option<Arc<Self>> {
        let mut around = iter::successors(around, |call| call.parent.as_ref());
        let parent = around.find(|call| call.depth < MAX_DEPTH).cloned();
        let depth = parent.as_ref().map_or(1, |parent| parent.depth + 1);
        recording.room.probe(size_of::<(usize, usize, Self)>())?;
        let (unit, state) = (unit.map(Unit::share), InnerLock::default());
        let call =
            Self { recording: recording.clone(), row, ticket, unit, parent, depth, thread, state };
        let call = Arc::new(call);
        recording.calls.add(&call, &recording.room);
        Some(call)
    }

    /// This call and those around it.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |call| call.parent.as_deref())
    }

    /// Adds what the thread with this number has done for the call.
    pub(crate) fn publish(&self, flow: &Flow, thread: u64) {
        self.lineage().for_each(|call| call.add_to(&mut call.state.lock(), flow, thread));
    }

    /// Closes it, and returns how many taken reports have found it open.
    pub(crate) fn close(&self) -> i64 {
        let state = &mut *self.state.lock();
        state.is_closed = true;
        state.reports
    }

    pub(crate) fn add_to(&self, state: &mut CallState, flow: &Flow, thread: u64) {
        state.flow.extend(flow);
        state.by_others += if thread == self.thread { 0 } else { flow.sums.allocated() };
    }

    /// Adds the call, as `state` has it, to its row.
    pub(crate) fn record(&self, state: &CallState, rows: &mut Rows) {
        let details = &mut rows[self.row].details;
        if !ENABLED || state.is_reported {
            return;
        }
        details.of_shared_calls.peaks.raise(&state.flow.peaks);
        if let Some((_, start)) = &state.first_lead {
            details.rise.raise(&state.highest.above(start));
        }
        if state.by_others > STEP {
            raise(&mut details.shared_peak, state.flow.peaks.both);
        }
        if state.is_closed && state.flow.sums.allocated() > 0 {
            details.add_calls(unsigned(state.flow.sums.allocated()), 1, &self.recording.room);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if !ENABLED {
            return;
        }
        let state = *self.state.get_mut();
        if let Some(unit) = &self.unit {
            let largest_call = state.flow.sums.allocated();
            unit.add_parts(&[Part { row: self.row, largest_call, ..Part::default() }]);
        }
        let rows = &mut *self.recording.rows.lock();
        if !state.is_closed {
            let totals = &mut rows[self.row].details.of_shared_calls;
            totals.calls += 1;
            totals.marks.insert(Mark::NeverClosed);
        }
        self.record(&CallState { is_closed: true, ..state }, rows);
    }
}
