//! Working for a pass that is open on another thread, or in a task that moves between threads.
//!
//! Entering a context puts the thread's whole stack aside, and starts a new one whose first frame is a
//! *visit* to the context's pass. What happens there is published to that pass's shared call.

use std::mem;
use std::sync::Arc;

use regionscope_report::internal::Mark;

use super::stack::{Adoption, Frame, FrameKind, OpenCall, OpenUnit, Stack};
use super::state::ThreadState;
use crate::flow::Flow;
use crate::shared::{Call, OUTSIDE, ProfileId, Recording, RowId, Unit};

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
        self.position_in(self.records.current_id())
    }

    pub(super) fn position_in(&mut self, profile: ProfileId) -> Option<Position> {
        self.settle();
        let record = self.records.get(profile)?;
        self.stack.share(&record.recording, self.number);
        let frame = self.stack.innermost_mut(profile)?;
        Some(Position {
            profile,
            epoch: record.holder.epoch,
            row: frame.row,
            adoption: frame.adoption.inherited(),
            call: self.stack.call(profile).map(|open| Arc::clone(&open.call)),
            unit: self.stack.unit(profile).map(Unit::share),
        })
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
        held.retain(|profile| self.records.of(profile).is_some());
        let (ticket, spare) = (self.next_ticket(), &mut self.spare_stack);
        self.hidden.try_reserve(1).ok()?;
        spare.reserve(held.frames.len() + 2, held.calls.len() + 1, held.units.len() + 1)?;
        let mut stack = Stack { ticket, ..mem::take(spare) };

        let epoch_now = position.and_then(|it| Some(self.records.of(it.profile)?.holder.epoch));
        let position = position.filter(|_| epoch_now.is_some());
        if self.process != 0 && position.is_none_or(|it| it.profile != self.process) {
            stack.frames.push(Frame::new(FrameKind::Visit, 0, self.process, OUTSIDE));
        }
        if let Some(&Position { profile, epoch, row, adoption, ref call, ref unit }) = position {
            let is_valid = call.is_some() || Some(epoch) == epoch_now;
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
        (0..self.stack.frames.len()).for_each(|index| _ = self.arrive(index));
        Some(ticket)
    }

    /// Enters the top level, and takes along the scopes that are open. They must all have opened since the
    /// moment at which the thread would have entered, had a profile been running.
    pub(crate) fn enter_late(&mut self) -> Option<u64> {
        let Stack { frames, calls, units, .. } = &self.stack;
        self.spare_stack.reserve(frames.len() + 1, calls.len(), units.len())?;
        let ticket = self.enter(None, &mut Stack::default())?;
        let (own, visit) = (self.hidden.last_mut()?, &mut self.stack);
        visit.frames.extend(own.frames.extract_if(.., |frame| frame.kind == FrameKind::Pass));
        visit.calls.append(&mut own.calls);
        visit.units.append(&mut own.units);
        self.find_current();
        Some(ticket)
    }

    fn publish_calls(&mut self) {
        self.stack.calls.iter_mut().for_each(|open| open.publish(self.number));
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
        if self.stack.frames.iter().any(|frame| frame.kind == FrameKind::Pass) {
            self.records.iter_mut().for_each(|it| _ = self.stack.share(&it.recording, self.number));
        }
        for index in (0..self.stack.frames.len()).rev() {
            self.depart(index);
            if let frame @ &mut Frame { row: OUTSIDE, profile, .. } = &mut self.stack.frames[index]
                && let Some(record) = self.records.of(profile)
            {
                record.entry(OUTSIDE).end_stretch(frame);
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

impl Stack {
    fn reserve(&mut self, frames: usize, calls: usize, units: usize) -> Option<()> {
        self.frames.try_reserve(frames).ok()?;
        self.calls.try_reserve(calls).ok()?;
        self.units.try_reserve(units).ok()
    }

    /// Gives each open pass of a profile a call that other threads than this one can add to.
    fn share(&mut self, recording: &Arc<Recording>, thread: u64) -> Option<()> {
        let profile = recording.id;
        self.call_mut(profile).into_iter().for_each(|open| open.publish(thread));
        let is_private = |frame: &Frame| frame.kind == FrameKind::Pass && !frame.is_shared;
        let first = self.frames.iter().rposition(|it| it.profile == profile && !is_private(it));
        // The calls that were shared before have these frames' flows already.
        let earlier = self.call(profile).map_or(0, |open| open.call.depth);
        for index in first.map_or(0, |first| first + 1)..self.frames.len() {
            let Frame { ticket, row, flow, .. } = self.frames[index];
            if self.frames[index].profile != profile {
                continue;
            }
            let around = self.call(profile).map(|open| &open.call);
            let call = Call::new(recording, (row, ticket, thread), around, self.unit(profile))?;
            let new_calls =
                call.lineage().skip(1).take_while(|it| it.depth > earlier).chain([&*call]);
            new_calls.for_each(|call| _ = call.state.lock().flow.extend(&flow.unwrap_or_default()));
            let open = OpenCall { ticket, call, unpublished: Flow::default() };
            recording.room.push(&mut self.calls, open)?;
            (self.frames[index].is_shared, self.frames[index].is_rare) = (true, true);
        }
        Some(())
    }
}
