//! Scopes on arenas that are not regions.
//!
//! Such an arena shows only its level, may rewind unseen, and cannot always be told from another.
//! Every doubt is settled towards fewer bytes, so that the figures stay lower bounds.
//!
//! Under `Heap`, the memory behind the arena has been counted already, as heap. So a row that is
//! charged for the arena's use gives up as much heap as the arena grew by. The profile's level and its
//! holders keep to the heap, which is what the process really holds.

use regionscope_report::internal::Mark;
use regionscope_tally::{Flow, KindFlow};

use super::Lane;
use crate::meter::ForeignLevel;
use crate::recording::lock;

/// An open scope's view of its foreign arena.
pub(super) struct Watch {
    ticket: u64,
    entry: ForeignLevel,
    /// What nested scopes that may have watched the same arena were charged for.
    claimed: Flow,
}

/// How an arena moved, beyond what is `claimed` already.
fn movement(from: ForeignLevel, to: ForeignLevel, claimed: &Flow) -> Flow {
    let beyond = |change: i64, claimed: KindFlow| {
        let allocated = (change - claimed.allocated).max(0);
        KindFlow { allocated, ..KindFlow::step(change - claimed.retained) }
    };
    let regions = beyond(to.used - from.used, claimed.regions);
    let segments = beyond(to.reserved - from.reserved, claimed.segments);
    Flow { regions, segments, peak: regions.peak, ..Flow::default() }
}

/// Takes the heap behind an arena's `flow` out of it, as far as there is that much in `own`. What
/// some other row was charged for as heap is not counted again.
fn count_once(flow: &mut Flow, own: &Flow, reserves: bool) {
    let grown = if reserves { flow.segments.allocated } else { flow.regions.allocated };
    let taken = grown.min(own.heap.allocated).max(0);
    if reserves {
        flow.regions.allocated = (flow.regions.allocated - (grown - taken)).max(0);
    }
    flow.heap = KindFlow { allocated: -taken, retained: -taken, ..KindFlow::default() };
    flow.peak = flow.retained().max(0);
}

impl Lane {
    /// Watches an arena for the scope that is about to open, and charges what the arena did between
    /// scopes, where that can be known.
    pub(crate) fn open_watch(&mut self, ticket: u64, level: ForeignLevel) {
        let stack = &self.stack;
        self.watches.retain(|watch| stack.iter().any(|frame| frame.scope.ticket == watch.ticket));
        let before = lock(&self.recording.foreign_levels).take(level);
        if let Some(before) = before.filter(|&before| self.watches.is_empty() && before != level) {
            let mut flow = movement(before, level, &Flow::default());
            if self.recording.counts_heap {
                count_once(&mut flow, &self.stack[0].own, true);
            }
            self.charge_outside(&flow);
            lock(&self.recording.outside.totals).marks.insert(Mark::LowerBound);
            self.move_level(&flow);
        }
        let watch = Watch { ticket, entry: level, claimed: Flow::default() };
        self.recording.room.push(&mut self.watches, watch);
    }

    /// Charges the scope at `index` for the rise of its arena.
    #[cold]
    pub(super) fn close_watch(&mut self, index: usize, level: ForeignLevel) {
        lock(&self.recording.foreign_levels).put(level);
        let ticket = self.stack[index].scope.ticket;
        let own = self.watches.iter().rposition(|watch| watch.ticket == ticket);
        let Some(own) = own.filter(|_| index + 1 == self.stack.len()) else { return };
        let Watch { entry, claimed, .. } = self.watches.remove(own);
        let mut flow = movement(entry, level, &claimed);
        for around in self.watches.iter_mut().filter(|around| around.entry.may_be_of(level)) {
            around.claimed.extend(&flow);
        }
        if self.recording.counts_heap {
            count_once(&mut flow, &self.top().own, level.reserved > 0);
            let scope = &mut self.top_mut().scope.flow;
            scope.heap.peak = (scope.heap.peak + flow.heap.retained).max(0);
            scope.peak = (scope.peak + flow.heap.retained).max(0);
        }
        self.charge_scope(&flow);
        self.move_level(&flow);
        let rows = self.top().scope.place.row.lineage();
        rows.for_each(|row| lock(&row.totals).marks.insert(Mark::LowerBound));
    }

    /// Follows a `flow` that a row has been charged for.
    fn move_level(&mut self, flow: &Flow) {
        if self.recording.counts_heap {
            // The arena's unused room is retained by no pass. With it, the rows add up to the level.
            let heap = KindFlow { retained: -flow.retained(), ..KindFlow::default() };
            self.charge_outside(&Flow { heap, ..Flow::default() });
        } else {
            self.recording.whole.note_foreign_bytes();
            self.charge_whole(flow);
        }
    }
}
