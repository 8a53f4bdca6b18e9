//! Opening and closing passes.

use std::mem;

use regionscope_report::internal::{Mark, Marks};

use super::record::Record;
use super::stack::{Frame, FrameKind, Stack, unit_of};
use super::state::ThreadState;
use crate::flow::{Flow, Sums, raise, unsigned};
use crate::shared::{ProfileId, Recording, Unit, push_within};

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

impl ThreadState {
    /// Opens a pass, and returns its ticket. Most are known ones, in another pass of their profile.
    #[inline(always)]
    pub(crate) fn open_pass(&mut self, profile: ProfileId, name: &str) -> Option<u64> {
        self.settle();
        let (ticket, frames) = (self.next_ticket(), &mut self.stack.frames);
        let has_room = frames.len() < frames.capacity();
        if has_room
            && let [.., around] = &mut frames[..]
            && let Some(record) = &mut self.records.current
            && around.profile == profile
            && !record.is_timed
            && (around.kind == FrameKind::Pass || !around.adoption.is_follower)
            && let Some(row) = record.names.get(around.row, name)
            && (!record.is_starter || record.entry(row).pace.skip())
        {
            record.end_stretch(around);
            let (adoption, lead) =
                (around.adoption.inherited(), record.is_starter.then(|| record.start_leading()));
            push_within(
                frames,
                Frame { adoption, lead, ..Frame::new(FrameKind::Pass, ticket, profile, row) },
            );
            if lead.is_some() && record.recording.lead.set_pass(row) {
                self.tell_followers();
            }
            return Some(ticket);
        }
        self.open_any_pass(profile, name, false)
    }

    #[inline(never)]
    pub(crate) fn open_any_pass(
        &mut self,
        profile: ProfileId,
        name: &str,
        is_phase: bool,
    ) -> Option<u64> {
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
        self.record_for(profile);
        self.arrive(self.stack.frames.len() - 1);
        Some(ticket)
    }

    /// Closes the pass with this ticket, and says whether this thread has it. Most are the innermost
    /// scope of a thread with one profile, and no other thread works for them.
    #[inline(always)]
    pub(crate) fn close_pass(&mut self, ticket: u64) -> bool {
        self.read_all();
        let Stack { frames, units, calls, .. } = &mut self.stack;
        if let [.., around, frame] = &mut frames[..]
            && frame.ticket == ticket
            && !(frame.is_rare | self.is_aside | self.records.has_others())
            && let Some(record) = &mut self.records.current
        {
            let (row, unit) = (around.row, units.last().map(|open| &*open.unit));
            if let [.., open] = &mut calls[..]
                && self.has_pending
            {
                open.unpublished.extend(&self.pending);
            }
            let is_charged = mem::take(&mut self.has_pending) | frame.flow.is_some();
            let flow = is_charged.then_some(&mut self.pending);
            let is_following = around.is_following();
            record.close(frame, Some(around), unit, flow, Marks::default());
            // Only a rare frame owns anything.
            mem::forget(frames.pop());
            if is_following {
                self.go_back();
            } else if record.is_starter && record.recording.lead.set_pass(row) {
                self.tell_followers();
            }
            return true;
        }
        self.close_any_pass(ticket, Marks::default())
    }

    /// The scopes of its profile that are still open inside it are cut short.
    #[inline(never)]
    pub(crate) fn close_any_pass(&mut self, ticket: u64, marks: Marks) -> bool {
        self.settle();
        let find = |stack: &Stack| stack.frames.iter().rposition(|frame| frame.ticket == ticket);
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
    fn close_frame(&mut self, index: usize, marks: Marks) {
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
            let unit = unit_of(units, frame.profile).map(|unit| &**unit);
            record.close(&frame, around, unit, Some(&mut Flow::default()), marks);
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
            sums = open.call.state.lock().flow.then(&open.unpublished).sums;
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

impl Record {
    /// Adds a call to its row, its unit and the frame `around` it. `last` is what it has done since it was
    /// last charged, and is left empty. It may be `None` if the call has done nothing at all.
    #[inline(always)]
    fn close(
        &mut self,
        frame: &Frame,
        around: Option<&mut Frame>,
        unit: Option<&Unit>,
        last: Option<&mut Flow>,
        mut marks: Marks,
    ) {
        let rise = frame.lead.map_or(0, |lead| self.stop_leading(lead));
        let entry = self.entry(frame.row);
        entry.totals.calls += 1;
        raise(&mut entry.rise, rise);
        if std::thread::panicking() && !frame.began_unwinding {
            marks.insert(Mark::Unwound);
        }
        if marks != Marks::default() {
            entry.totals.marks = entry.totals.marks.union(marks);
        }
        let Some(flow) = last else { return };
        let own = (flow.sums.allocated(), flow.sums.live());
        entry.add_own(&flow.sums, frame.adoption);
        // From here on, `flow` is that of the whole call.
        if let Some(earlier) = &frame.flow {
            *flow = earlier.then(flow);
        }
        if let Some(around) = around.filter(|around| around.kind != FrameKind::Ground) {
            around.extend(flow);
        }
        // A shared call has these figures only once all its threads have left.
        let bytes = if frame.is_shared { 0 } else { flow.sums.allocated() };
        if !frame.is_shared {
            entry.totals.peaks.raise(&flow.peaks);
        }
        *flow = Flow::default();
        if let Some(unit) = unit {
            unit.add_bytes((frame.row, frame.adoption.floor), own, bytes, &mut entry.unit_hint);
        }
        if bytes > 0 {
            self.batch.add(frame.row, unsigned(bytes), &self.recording);
        }
    }
}
