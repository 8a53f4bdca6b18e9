//! Opening and closing passes.

use std::mem;

use regionscope_report::internal::{Mark, Marks};

use super::Ticket;
use super::record::Record;
use super::stack::{Frame, FrameKind, Stack, unit_of};
use super::state::{ThreadState, Usual, need};
use crate::flow::{Flow, Sums};
use crate::shared::{CallTotals, Part, ProfileId, Recording, push_within};

/// What the logged line needs to know of a pass. It must be dropped uncounted.
pub(crate) struct Closed {
    pub(crate) name: String,
    pub(crate) sums: Sums,
    pub(crate) counts_heap: bool,
}

impl Closed {
    pub(super) fn new(recording: &Recording, name: &str, sums: Sums) -> Option<Self> {
        Some(Self { name: recording.room.copy(name)?, sums, counts_heap: recording.counts_heap })
    }
}

impl Usual<'_> {
    /// Opens a pass, if it is like most: a known one. All must have been charged.
    #[inline(always)]
    fn open_pass(&mut self, profile: ProfileId, name: &str) -> Option<Ticket> {
        need(self.record.id() == profile && !self.record.is_timed)?;
        let (frames, record) = (&mut self.stack.frames, &mut *self.record);
        let around = frames.last_mut()?;
        if around.kind != FrameKind::Pass {
            // A follower's outermost pass needs a place under the leader.
            need(!around.adoption.is_follower)?;
            if around.has_stretch() {
                record.entries.known(around.row)?.end_stretch(around);
            }
        }
        let (row, ticket) = (record.names.get(around.row, name)?, *self.last_ticket + 1);
        let adoption = around.adoption.inherited();
        let frame = Frame { adoption, ..Frame::calm(FrameKind::Pass, ticket, profile, row) };
        if record.is_starter {
            need(record.entries.known(row)?.pace.skip())?;
            record.recording.level.read_into(&mut around.level);
            push_within(frames, Frame { leads: true, ..frame })?;
            if record.recording.lead.set_pass(row) {
                (*self.has_moved, *self.has_errands) = (true, true);
            }
        } else {
            push_within(frames, frame)?;
        }
        *self.last_ticket = ticket;
        Ticket::new(ticket)
    }

    /// Charges everything that the thread has done so far, unless the profile reads the clock.
    #[inline(always)]
    pub(super) fn settle(&mut self) -> Option<()> {
        need(!self.record.is_timed)?;
        self.read_all()?;
        if *self.has_pending {
            let (Stack { frames, units, calls, .. }, record) =
                (&mut *self.stack, &mut *self.record);
            let (frame, pending) = (frames.last_mut()?, &*self.pending);
            let entry = record.entries.known(frame.row)?;
            entry.add_own(&pending.sums, frame.adoption);
            frame.extend(pending);
            calls.last_mut().map(|open| open.unpublished.extend(pending));
            if !units.is_empty() && pending.sums.allocated() != 0 {
                entry.add_to_unit(&mut record.in_unit, &pending.sums, frame.adoption.floor, 0);
            }
            (*self.pending, *self.has_pending) = (Flow::default(), false);
        }
        if self.record.is_starter {
            self.record.recording.level.read_into(&mut self.stack.frames.last_mut()?.level);
        }
        Some(())
    }

    /// Closes a pass, if it is like most: the innermost scope, which no other thread works for. The thread must not
    /// be unwinding.
    #[inline(always)]
    pub(crate) fn close_pass(&mut self, ticket: Ticket) -> Option<()> {
        self.read_all()?;
        let (Stack { frames, units, calls, .. }, record) = (&mut *self.stack, &mut *self.record);
        let [.., around, frame] = &mut frames[..] else { return None };
        need(frame.ticket == ticket.get() && !frame.is_rare)?;
        let entry = record.entries.known(frame.row)?;
        entry.totals.calls += 1;
        if *self.has_pending || frame.flow.is_some() {
            let flow = &mut *self.pending;
            calls.last_mut().map(|open| open.unpublished.extend(flow));
            entry.add_own(&{ flow.sums }, frame.adoption);
            if !units.is_empty()
                && let call @ 1.. = flow.sums.allocated() + frame.allocated()
            {
                entry.add_to_unit(&mut record.in_unit, &flow.sums, frame.adoption.floor, call);
            }
            if let Some(earlier) = &mut frame.flow {
                *flow = *earlier.extend(flow);
            }
            if let bytes @ 1.. = flow.sums.allocated()
                && record.batch.add(frame.row, bytes.cast_unsigned())
            {
                *self.has_errands = true;
            }
            entry.totals.peaks.raise(&flow.peaks);
            around.add_nested(flow);
            (*flow, *self.has_pending) = (Flow::default(), false);
        }
        let row = around.row;
        if frame.leads {
            record.recording.level.read_into(&mut frame.level);
            if let Some(level) = &frame.level {
                entry.rise.raise(&level.peaks);
                around.level.get_or_insert_default().extend(level);
            }
            if record.recording.lead.set_pass(row) {
                (*self.has_moved, *self.has_errands) = (true, true);
            }
        }
        // Only a rare frame owns anything.
        mem::forget(frames.pop());
        Some(())
    }
}

impl ThreadState {
    /// Opens a pass in the [`Usual`] way. The thread must not be unwinding.
    #[inline(always)]
    pub(crate) fn open_usual_pass(&mut self, profile: ProfileId, name: &str) -> Option<Ticket> {
        // In line, this would make each opening save more registers.
        #[inline(never)]
        fn settle(state: &mut ThreadState) -> Option<()> {
            state.usual()?.settle()
        }
        if self.has_pending || self.accounts.has_leases() || !self.reader.is_current(self.tally) {
            settle(self)?;
        }
        self.usual()?.open_pass(profile, name)
    }

    pub(crate) fn open_pass(
        &mut self,
        profile: ProfileId,
        name: &str,
        is_phase: bool,
    ) -> Option<Ticket> {
        // Most that get here had only a level to publish.
        self.read_all();
        if !is_phase
            && !std::thread::panicking()
            && let ticket @ Some(_) = self.open_usual_pass(profile, name)
        {
            return ticket;
        }
        self.prepare_for(profile)?;
        let (ticket, record) = (self.next_ticket(), self.records.of(profile)?);
        let (around, adoption) = record.place_in(self.stack.innermost_mut(profile), is_phase);
        let (row, is_overflow) = record.row_in(around, name)?;
        let mut frame =
            Frame { adoption, is_phase, ..Frame::new(FrameKind::Pass, ticket, profile, row) };
        let room = &record.recording.room;
        if is_overflow && let Some(rare) = frame.rare_mut(room) {
            rare.overflow_name = room.copy(name);
        }
        frame.is_rare |= is_phase || record.is_timed || adoption.host.is_some();
        frame.start = record.recording.now();
        room.push(&mut self.stack.frames, frame)?;
        self.find_current();
        self.arrive(self.stack.frames.len() - 1);
        Ticket::new(ticket)
    }

    /// Closes the pass with this ticket, and says whether this thread has it. The scopes of its profile
    /// that are still open inside it are cut short.
    pub(crate) fn close_pass(&mut self, ticket: Ticket, marks: Marks) -> bool {
        // Most that get here had only a level to publish.
        self.read_all();
        let usual = self.usual().filter(|_| marks == Marks::default() && !std::thread::panicking());
        if usual.and_then(|mut usual| usual.close_pass(ticket)).is_some() {
            return true;
        }
        self.settle();
        let find = |stack: &Stack| stack.frames.iter().rposition(|it| it.ticket == ticket.get());
        let in_hidden =
            || self.hidden.iter().enumerate().find_map(|(depth, it)| Some((depth, find(it)?)));
        let found = find(&self.stack).map(|index| (self.hidden.len(), index)).or_else(in_hidden);
        let Some((depth, index)) = found else { return false };
        self.swap_stack(depth);
        let profile = self.stack.frames[index].profile;
        while let Some(inner) = self.stack.innermost(profile).filter(|&inner| inner > index) {
            self.close_frame(inner, Marks::from_iter([Mark::OutOfOrder]));
        }
        self.close_frame(index, marks);
        self.swap_stack(depth);
        true
    }

    /// Swaps the innermost stack with the hidden one at `depth`, if there is one.
    fn swap_stack(&mut self, depth: usize) {
        if let Some(hidden) = self.hidden.get_mut(depth) {
            mem::swap(hidden, &mut self.stack);
            self.go_back();
        }
    }

    /// Closes the pass at `index`, which is its profile's innermost frame. All must have been charged.
    fn close_frame(&mut self, index: usize, mut marks: Marks) {
        self.depart(index);
        let (frame, Stack { frames, calls, units, .. }) =
            (self.stack.frames.remove(index), &mut self.stack);
        let mut reports = frame.rare.as_ref().map_or(0, |rare| rare.reports);
        if let Some(call) = calls.iter().rposition(|open| open.ticket == frame.ticket) {
            let mut open = calls.remove(call);
            open.publish(self.number);
            reports += open.call.close();
        }
        if let Some(record) = self.records.of(frame.profile) {
            let around = frames.iter_mut().rfind(|around| around.profile == frame.profile);
            let flow = frame.flow.unwrap_or_default();
            around.into_iter().for_each(|around| around.add_nested(&flow));
            if std::thread::panicking() && !frame.began_unwinding {
                marks.insert(Mark::Unwound);
            }
            // A shared call has its bytes and peaks only once all its threads have left.
            let Flow { sums, peaks } = if frame.is_shared { Flow::default() } else { flow };
            record.entry(frame.row).totals.add(&CallTotals { calls: 1, nanos: 0, marks, peaks });
            if let bytes @ 1.. = sums.allocated() {
                if let Some(unit) = unit_of(units, frame.profile) {
                    unit.add_parts(&[Part {
                        row: frame.row,
                        largest_call: bytes,
                        ..Part::default()
                    }]);
                }
                record.batch.add(frame.row, bytes.cast_unsigned());
                record.batch.flush_if_full(&record.recording);
            }
            record.end_call(frame.row, frame.ticket, frame.start, reports);
        }
        self.go_back();
    }

    /// Acts on a new innermost frame.
    #[inline(never)]
    pub(super) fn go_back(&mut self) {
        self.find_current();
        self.lead_or_follow();
    }

    /// What the logged line says of the open pass with this ticket.
    #[cold]
    pub(crate) fn describe(&mut self, ticket: u64) -> Option<Closed> {
        self.settle();
        let frame = self.stack.frames.last().filter(|frame| frame.ticket == ticket)?;
        let recording = &self.records.current.as_ref()?.recording;
        let mut sums = frame.flow.unwrap_or_default().sums;
        if let Some(open) = self.stack.call(frame.profile).filter(|_| frame.is_shared) {
            sums = open.call.state.lock().flow.sums;
            sums.add(&open.unpublished.sums);
        }
        Closed::new(recording, frame.name(&recording.rows.lock()), sums)
    }

    /// Marks the innermost scope of each profile.
    pub(super) fn mark(&mut self, mark: Mark) {
        for record in self.records.iter_mut() {
            if let Some(frame) = self.stack.innermost_mut(record.id()) {
                record.entry(frame.row).totals.marks.insert(mark);
            }
        }
    }

    /// Closes every pass and unit of the innermost stack, for the reason that `mark` gives.
    pub(super) fn close_all(&mut self, mark: Mark) {
        let is_pass = |frame: &Frame| frame.kind == FrameKind::Pass;
        while let Some(index) = self.stack.frames.iter().rposition(is_pass) {
            self.close_frame(index, Marks::from_iter([mark]));
        }
        let visit = self.stack.ticket;
        while let Some(open) = self.stack.units.pop_if(|open| open.ticket != visit) {
            open.unit.close();
        }
    }

    /// Readies the state for a later thread, as this one ends.
    pub(super) fn pass_on(&mut self) {
        self.settle();
        while !self.hidden.is_empty() {
            self.close_all(Mark::NeverClosed);
            self.leave(self.stack.ticket, false);
        }
        self.close_all(Mark::NeverClosed);
        self.give_ground_to(0);
        self.publish(self.process);
        self.records.iter_mut().for_each(Record::end_thread);
        self.is_aside = false;
    }
}
