//! Working for a pass that is open on another thread, or in a task that moves between threads.
//!
//! Entering a context puts the thread's whole stack aside, and starts a new one whose first frame is a
//! *visit* to the context's pass. What happens there is published to that pass's shared call.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use regionscope_report::internal::Mark;

use super::stack::{Adoption, Frame, FrameKind, OpenCall, OpenUnit, Stack};
use super::state::ThreadState;
use crate::flow::Flow;
use crate::shared::{Call, OUTSIDE, ProfileId, RowId, Unit};

/// Where a thread was in one profile. It must be dropped under a thread's lock.
#[derive(Clone)]
pub(crate) struct Position {
    pub(super) profile: ProfileId,
    /// Without a call to keep it in use, the row means nothing in a later epoch.
    pub(super) epoch: u32,
    pub(super) row: RowId,
    pub(super) adoption: Adoption,
    pub(super) call: Option<Arc<Call>>,
    pub(super) unit: Option<Arc<Unit>>,
}

impl ThreadState {
    /// Where the thread is in the profile that it records for.
    pub(crate) fn position(&mut self) -> Option<Position> {
        self.records.iter_mut().for_each(|record| record.has_contexts = true);
        self.position_in(self.current)
    }

    pub(super) fn position_in(&mut self, index: usize) -> Option<Position> {
        let profile = self.records.get(index)?.id;
        self.settle();
        self.share(index);
        let frame = &self.stack.frames[self.stack.innermost(profile)?];
        Some(Position {
            profile,
            epoch: self.records[index].recording.epoch.load(Relaxed),
            row: frame.row,
            adoption: frame.adoption.inherited(),
            call: self.stack.call(profile).map(|open| Arc::clone(&open.call)),
            unit: self.stack.unit(profile).map(Unit::share),
        })
    }

    /// Gives each open pass of the record at `index` a call that other threads can add to.
    fn share(&mut self, index: usize) -> Option<()> {
        let (recording, stack) = (&self.records[index].recording, &mut self.stack);
        let profile = recording.id;
        if let Some(open) = stack.call_mut(profile) {
            open.call.publish(&mem::take(&mut open.unpublished), self.number);
        }
        let is_private = |frame: &Frame| frame.kind == FrameKind::Pass && !frame.is_shared;
        let first = stack.frames.iter().rposition(|it| it.profile == profile && !is_private(it));
        let first = first.map_or(0, |first| first + 1);
        // The calls that were shared before have these frames' flows already.
        let earlier = stack.call(profile).map_or(0, |open| open.call.depth);
        for index in first..stack.frames.len() {
            let frame @ Frame { ticket, row, .. } = &stack.frames[index];
            if frame.profile != profile {
                continue;
            }
            let around = stack.call(profile).map(|open| &open.call);
            let call =
                Call::new(recording, (*row, *ticket, self.number), around, stack.unit(profile))?;
            let new_calls =
                call.lineage().skip(1).take_while(|it| it.depth > earlier).chain([&*call]);
            new_calls.for_each(|call| call.state.lock().flow.extend(&frame.flow));
            let open = OpenCall { ticket: *ticket, call, unpublished: Flow::default() };
            recording.room.push(&mut stack.calls, open)?;
            stack.frames[index].is_shared = true;
        }
        Some(())
    }

    /// Enters a context at `position`, or with `None` at the top level, and takes up the scopes that
    /// were `held` open there. Returns the ticket of the visit.
    pub(crate) fn enter(&mut self, position: Option<&Position>, held: &mut Stack) -> Option<u64> {
        self.enter_as(position, held, |_| ())
    }

    /// The same, with a change to the frame of the visit.
    pub(super) fn enter_as(
        &mut self,
        position: Option<&Position>,
        held: &mut Stack,
        change: impl FnOnce(&mut Frame),
    ) -> Option<u64> {
        self.settle();
        self.publish_calls();
        held.retain(|profile| self.record_of(profile).is_some());
        let (ticket, spare) = (self.next_ticket(), &mut self.spare_stack);
        self.hidden.try_reserve(1).ok()?;
        spare.frames.try_reserve(held.frames.len() + 2).ok()?;
        spare.calls.try_reserve(held.calls.len() + 1).ok()?;
        spare.units.try_reserve(held.units.len() + 1).ok()?;
        let mut stack = Stack { ticket, ..mem::take(spare) };

        let position = position.and_then(|it| Some((it, self.record_of(it.profile)?)));
        if let Some(process) =
            self.process().filter(|_| position.is_none_or(|it| it.1 != self.process))
        {
            stack.frames.push(Frame::new(FrameKind::Visit, 0, process.id, OUTSIDE));
        }
        if let Some((&Position { profile, epoch, row, adoption, ref call, ref unit }, index)) =
            position
        {
            let is_valid =
                call.is_some() || epoch == self.records[index].recording.epoch.load(Relaxed);
            let (row, adoption) = if is_valid { (row, adoption) } else { Default::default() };
            let mut frame =
                Frame { adoption, ..Frame::new(FrameKind::Visit, ticket, profile, row) };
            change(&mut frame);
            stack.frames.push(frame);
            let unpublished = Flow::default();
            stack.calls.extend(call.clone().map(|call| OpenCall { ticket, call, unpublished }));
            stack.units.extend(unit.clone().map(|unit| OpenUnit { ticket, profile, unit }));
        }
        stack.frames.append(&mut held.frames);
        stack.calls.append(&mut held.calls);
        stack.units.append(&mut held.units);
        self.hidden.push(mem::replace(&mut self.stack, stack));
        self.find_current();
        for frame in 0..self.stack.frames.len() {
            if let Some(index) = self.record_of(self.stack.frames[frame].profile) {
                self.arrive(index, frame);
            }
        }
        Some(ticket)
    }

    fn publish_calls(&mut self) {
        for open in self.stack.calls.iter_mut().filter(|open| open.unpublished != Flow::default()) {
            open.call.publish(&mem::take(&mut open.unpublished), self.number);
        }
    }

    /// Ends the visit with this ticket. If it `holds`, it returns the scopes that are still open in it,
    /// and otherwise they are cut short. Later visits stay as they are.
    pub(crate) fn leave(&mut self, ticket: u64, holds: bool) -> Option<Stack> {
        self.settle();
        self.publish_calls();
        if self.stack.ticket != ticket {
            let depth = self.hidden.iter().rposition(|stack| stack.ticket == ticket)?;
            let buried = self.hidden.remove(depth);
            self.hidden.push(mem::replace(&mut self.stack, buried));
            self.find_current();
        }
        if !holds {
            self.close_all(Mark::OutOfOrder);
        }
        let inner = self.stack.frames.iter().position(|frame| frame.kind == FrameKind::Pass);
        if inner.is_some() {
            (0..self.records.len()).for_each(|index| _ = self.share(index));
        }
        for frame in (0..self.stack.frames.len()).rev() {
            let Some(index) = self.record_of(self.stack.frames[frame].profile) else { continue };
            self.depart(index, frame);
            if self.stack.frames[frame].row == OUTSIDE {
                self.end_stretch(index, frame);
            }
        }
        let mut stack = mem::replace(&mut self.stack, self.hidden.pop()?);
        self.go_back();

        stack.frames.retain(|frame| frame.kind == FrameKind::Pass && frame.is_shared);
        stack.calls.retain(|open| open.ticket != ticket);
        stack.units.retain(|open| open.ticket != ticket);
        stack.units.iter().for_each(|open| drop(open.unit.share()));
        if stack.is_empty() {
            self.spare_stack = stack;
            return None;
        }
        Some(stack)
    }
}
