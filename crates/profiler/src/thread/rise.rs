//! How far the process's level rises in a frame that other threads follow, which is its peak with their work.
//!
//! The starter's frames nest. So it reads how the level has moved into its innermost frame, and each frame passes
//! that on to the one around it. The phases of other threads need not nest, so the level keeps a *watch* for each.

use super::stack::{Frame, Stack};
use super::state::ThreadState;
use crate::flow::Sums;
use crate::shared::Recording;

impl Stack {
    /// Starts a watch for the phase at `index`, and for the frames around it, which have its adopted work too.
    pub(super) fn watch_level(
        &mut self,
        index: usize,
        Recording { id, level, room, .. }: &Recording,
    ) {
        let mut so_far = Sums::default();
        level.watch(self.frames[index].ticket, so_far, room);
        let around = self.frames[..index].iter_mut().rev().filter(|it| it.profile == *id);
        for frame in around.take_while(|it| !it.leads && it.ticket != 0) {
            so_far.add(&frame.flow.unwrap_or_default().sums);
            (frame.leads, frame.is_rare) = (true, true);
            level.watch(frame.ticket, so_far, room);
        }
    }
}

impl ThreadState {
    /// Gives the rise in the frame at `index`, which is about to leave, to its row or to its shared calls.
    pub(super) fn take_rise(&mut self, index: usize) -> Option<()> {
        let (below, [frame, ..]) = self.stack.frames.split_at_mut(index) else { return None };
        let Frame { ticket, profile, row, leads, .. } = *frame;
        let (read, record) = (frame.level.take(), self.records.of(profile)?);
        // A scope may close before a context that was entered in it, whose stack is then among the hidden ones.
        let count = self.hidden.iter().take_while(|it| it.ticket < self.stack.ticket).count();
        let (earlier, later) = self.hidden.split_at_mut(count);
        let hidden = earlier.iter_mut().flat_map(|stack| &mut stack.frames);
        if let Some(read) = &read
            && let Some(around) = hidden.chain(below).rfind(|it| it.profile == profile)
        {
            around.level.get_or_insert_default().extend(read);
        }
        let level = leads.then_some(&record.recording.level)?;
        let mut flow = if record.is_starter { read } else { level.end_watch(ticket) }?;
        let Some(open) = self.stack.call_of(ticket) else {
            record.entry(row).rise.raise(&flow.peaks);
            return Some(());
        };
        // A shared call may have several stays, so it needs the levels themselves.
        let state = level.state.lock();
        if record.is_starter {
            let frames = later.iter().flat_map(|stack| &stack.frames);
            frames.filter_map(|it| it.level).for_each(|it| flow.sums.add(&it.sums));
            flow.sums.add(&state.unread.sums);
        }
        let lead = flow.ending_at(&state.all.flow.sums);
        drop(state);
        open.call.lineage().for_each(|call| call.state.lock().add_lead(ticket, lead));
        Some(())
    }
}
