//! Scopes on arenas that are not regions.
//!
//! Such an arena shows only its level, may rewind unseen, and cannot always be told from another.
//! Every doubt is settled towards fewer bytes, so that the figures stay lower bounds.
//!
//! Under `Heap`, the memory behind the arena has been counted already, as heap. So a row that is
//! charged for the arena's use gives up as much heap as the arena grew by. The profile's level, its
//! holders and the peak of heap and regions together keep to the heap, which is what the process holds.

use regionscope_report::internal::Mark;

use super::stack::{Frame, Watch};
use super::state::ThreadState;
use crate::flow::{Flow, Sums};
use crate::meter::ForeignLevel;
use crate::shared::OUTSIDE;

/// How an arena moved, beyond what is `claimed` already.
fn movement(from: ForeignLevel, to: ForeignLevel, claimed: &Sums) -> Flow {
    let (used, reserved, mut flow) =
        (to.used - from.used, to.reserved - from.reserved, Flow::default());
    flow.move_regions((used - claimed.regions_live).max(0), used - claimed.regions_live);
    flow.move_segments(reserved - claimed.segments_live);
    flow.sums.regions = (used - claimed.regions).max(0);
    flow.sums.segments = (reserved - claimed.segments).max(0);
    flow
}

/// Takes the heap behind an arena's `flow` out of it, as far as the row was charged for `heap` bytes.
/// What some other row was charged for as heap is not counted again.
fn count_once(flow: &mut Flow, heap: i64, reserves: bool) {
    let sums = &mut flow.sums;
    let grown = if reserves { sums.segments } else { sums.regions };
    let taken = grown.min(heap).max(0);
    if reserves {
        sums.regions = (sums.regions - (grown - taken)).max(0);
    }
    (sums.heap, sums.heap_live) = (-taken, -taken);
    flow.peaks.both = sums.live().max(0);
}

fn watch_of(frame: &mut Frame) -> Option<&mut Watch> {
    frame.rare.as_mut()?.watch.as_mut()
}

impl ThreadState {
    /// Has the scope that has just opened watch an arena. What the arena did between scopes is charged
    /// to the outside row, where that can be known.
    pub(crate) fn open_watch(&mut self, level: ForeignLevel) -> Option<()> {
        let (record, frames) = (self.records.current.as_mut()?, &mut self.stack.frames);
        let is_outermost = frames.iter_mut().all(|frame| watch_of(frame).is_none());
        frames.last_mut()?.rare_mut(&record.recording.room)?.watch =
            Some(Watch { entry: level, claimed: Sums::default() });
        let before = record.recording.foreign_levels.lock().take(level);
        let mut flow =
            movement(before.filter(|&it| is_outermost && it != level)?, level, &Sums::default());
        if record.recording.counts_heap {
            count_once(&mut flow, record.entry(OUTSIDE).own.heap, true);
        }
        let outside = record.entry(OUTSIDE);
        outside.own.add(&flow.sums);
        outside.totals.peaks.raise(&flow.peaks);
        outside.totals.marks.insert(Mark::LowerBound);
        self.move_foreign_level(&flow)
    }

    /// Charges the scope with this ticket for the rise of its arena, if it is the innermost.
    #[cold]
    pub(crate) fn close_watch(&mut self, ticket: u64, level: ForeignLevel) -> Option<()> {
        self.settle();
        let (record, stack) = (self.records.current.as_mut()?, &mut self.stack);
        let (frame, around) = stack.frames.split_last_mut().filter(|it| it.0.ticket == ticket)?;
        record.recording.foreign_levels.lock().put(level);
        let Watch { entry, claimed } = frame.rare.as_mut()?.watch.take()?;
        let mut flow = movement(entry, level, &claimed);
        let around = around.iter_mut().filter_map(watch_of);
        around.filter(|it| it.entry.may_be_of(level)).for_each(|it| it.claimed.add(&flow.sums));
        if record.recording.counts_heap {
            let so_far = frame.flow.get_or_insert_default();
            let heap = so_far.sums.heap.min(record.entry(frame.row).own.heap);
            count_once(&mut flow, heap, level.reserved > 0);
            so_far.peaks.heap = (so_far.peaks.heap + flow.sums.heap_live).max(0);
        }
        let mut row = frame.row;
        stack.charge(record, &flow);
        while row != OUTSIDE {
            let entry = record.entry(row);
            entry.totals.marks.insert(Mark::LowerBound);
            row = entry.parent;
        }
        self.move_foreign_level(&flow)
    }

    /// Follows a `flow` that a row has been charged for.
    fn move_foreign_level(&mut self, flow: &Flow) -> Option<()> {
        let record = self.records.current.as_mut()?;
        if record.recording.counts_heap {
            // The arena's unused room is retained by no pass. With it, the rows add up to the level.
            record.entry(OUTSIDE).own.heap_live -= flow.sums.live();
        } else {
            record.recording.level.state.lock().has_foreign_bytes = true;
            record.unpublished.flow.move_segments(flow.sums.segments_live);
            let (profile, bytes) = (record.id(), flow.sums.regions_live);
            self.move_level(profile, |record| record.unpublished.flow.move_regions(bytes, bytes));
        }
        Some(())
    }
}
