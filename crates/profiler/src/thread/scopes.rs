//! Opening and closing passes and units.

use std::mem;

use regionscope_report::internal::{MAX_DEPTH, Mark, Marks};

use super::record::Record;
use super::stack::{Frame, FrameKind, OpenUnit, Rare, Stack, unit_of};
use super::state::{NONE, ThreadState, charge_row};
use crate::flow::{Flow, Sums, raise, unsigned};
use crate::shared::{Holder, NodeKind, OUTSIDE, ProfileId, Recording, RowId, Unit};

/// A pass gets a row of its own each time this part of all bytes in overflow rows, or 64 kB, has gone
/// to them. So a large one keeps its name, and the rows grow only with the logarithm of the bytes.
const OVERFLOW_PARTS: i64 = 4096;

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
    /// The index of the record for a scope that opens in a profile, or with `None` in the process's. All
    /// that came before the scope has been charged when this returns.
    #[inline(always)]
    fn prepare(&mut self, profile: Option<ProfileId>) -> Option<usize> {
        self.settle();
        match profile {
            None if self.process == NONE => None,
            None => Some(self.process),
            Some(profile) if self.records.get(self.current).is_some_and(|it| it.id == profile) => {
                Some(self.current)
            }
            Some(profile) => self.prepare_other_profile(profile),
        }
    }

    /// Opens a pass, and returns its ticket.
    #[inline(always)]
    pub(crate) fn open_pass(
        &mut self,
        profile: Option<ProfileId>,
        name: &str,
        is_phase: bool,
    ) -> Option<u64> {
        let (index, ticket) = (self.prepare(profile)?, self.next_ticket());
        let (around, adoption) = match self.stack.frames.last() {
            Some(top) if index == self.current && top.is_plain_parent() && !is_phase => {
                (top.row, top.adoption.inherited())
            }
            _ => self.place_for(index, is_phase),
        };
        let (record, frames) = (&mut self.records[index], &mut self.stack.frames);
        let (row, rare) = match record.names.get(around, name) {
            Some(row) => (row, None),
            None => find_row(record, around, name)?,
        };
        if frames.len() == frames.capacity() {
            record.recording.room.note(frames.try_reserve(1))?;
        }
        // Without this test, `push` would be compiled to make a copy of the frame before it grows.
        let spare = frames.capacity() > frames.len();
        let is_rare = record.is_timed || is_phase || index != self.current;
        let leads = index == self.process && self.is_starter && !is_rare;
        let lead = leads.then(|| record.start_leading());
        let has_followers = leads && record.recording.lead.set_pass(row);
        if spare {
            frames.push(Frame {
                adoption,
                is_phase,
                lead,
                rare,
                ..Frame::new(FrameKind::Pass, ticket, record.id, row)
            });
        }
        if is_rare {
            self.begin_rare_pass(index);
        } else if leads {
            self.read_resident_if_due(row);
            if has_followers {
                self.tell_followers();
            }
        }
        Some(ticket)
    }

    #[inline(never)]
    fn begin_rare_pass(&mut self, index: usize) {
        let frame = self.stack.frames.len() - 1;
        self.stack.frames[frame].start = self.records[index].recording.now();
        self.find_current();
        self.arrive(index, frame);
    }

    /// Opens a unit, and returns its ticket.
    #[inline(always)]
    pub(crate) fn open_unit(
        &mut self,
        profile: Option<ProfileId>,
        name: &str,
        size: u64,
    ) -> Option<u64> {
        let index = self.prepare(profile)?;
        let (ticket, record) = (self.next_ticket(), &mut self.records[index]);
        let (stack, profile) = (&mut self.stack, record.id);
        let (depth, spare) = (record.entry(stack.place(profile).0).depth, record.spare_unit.take());
        let before = record.count_unit();
        let unit =
            Unit::new(&record.recording, spare, (name, size, before), depth, stack.unit(profile))?;
        record.recording.room.push(&mut stack.units, OpenUnit { ticket, profile, unit })?;
        Some(ticket)
    }

    /// Closes the pass with this ticket, and says whether this thread has it.
    #[inline(always)]
    pub(crate) fn close_pass(&mut self, ticket: u64, marks: Marks) -> bool {
        self.read_all();
        if self.stack.frames.last().is_none_or(|frame| frame.ticket != ticket) {
            return self.close_buried_pass(ticket, marks);
        }
        self.close_innermost(marks);
        true
    }

    /// The scopes of its profile that are still open inside it are cut short.
    #[cold]
    fn close_buried_pass(&mut self, ticket: u64, marks: Marks) -> bool {
        self.settle();
        let find = |frames: &[Frame]| frames.iter().rposition(|frame| frame.ticket == ticket);
        let Some((depth, index)) = self
            .stacks()
            .enumerate()
            .find_map(|(depth, stack)| Some((depth, find(&stack.frames)?)))
        else {
            return false;
        };
        self.in_stack(depth, |state| {
            let profile = state.stack.frames[index].profile;
            while let Some(inner) = state.stack.innermost(profile).filter(|&inner| inner > index) {
                state.close_frame(inner, Marks::from_iter([Mark::OutOfOrder]));
            }
            state.close_frame(index, marks);
        });
        true
    }

    /// Closes the pass at `index`, which is its profile's innermost frame. All must have been charged.
    #[inline(never)]
    fn close_frame(&mut self, index: usize, marks: Marks) {
        self.stack.frames[index..].rotate_left(1);
        self.find_current();
        self.close_innermost(marks);
    }

    /// Closes the innermost frame, which is a pass, with what is pending.
    #[inline(always)]
    fn close_innermost(&mut self, mut marks: Marks) {
        let is_rare = |(record, frame): (&Record, &Frame)| record.is_timed | frame.is_rare();
        if self.is_aside | (self.records.len() != 1) | !self.stack.calls.is_empty()
            || self.records.first().zip(self.stack.frames.last()).is_none_or(is_rare)
        {
            self.close_rare_parts();
        }
        let (Stack { frames, units, .. }, pending) = (&mut self.stack, &mut self.pending);
        let Some((frame, below)) = frames.split_last_mut() else { return };
        let Some(record) = self.records.get_mut(self.current) else { return drop(frames.pop()) };
        let rise = frame.lead.map(|lead| record.stop_leading(lead));
        let (entry, unit) = (record.entry(frame.row), unit_of(units, frame.profile));
        if self.has_pending {
            frame.flow.extend(pending);
            charge_row(entry, frame, unit, &pending.sums);
            (*pending, self.has_pending) = (Flow::default(), false);
        }
        if std::thread::panicking() && !frame.began_unwinding {
            marks.insert(Mark::Unwound);
        }
        entry.totals.calls += 1;
        entry.totals.marks = entry.totals.marks.union(marks);
        if let Some(rise) = rise {
            raise(&mut entry.rise, rise);
        }
        let (flow, bytes) = (&frame.flow, frame.flow.sums.allocated());
        let is_next = |around: &Frame| around.profile == frame.profile;
        if !flow.sums.is_still() {
            if let Some(around) =
                below.iter_mut().rfind(|it| is_next(it)).filter(|it| it.kind != FrameKind::Ground)
            {
                around.flow.extend(flow);
            }
            if !frame.is_shared {
                entry.totals.peaks.raise(&flow.peaks);
                if let Some(unit) = unit {
                    unit.add_call(frame.row, bytes, &mut entry.unit_hint);
                }
                record.batch.add(frame.row, unsigned(bytes), &record.recording);
            }
        }
        match below.last().filter(|around| is_next(around)) {
            Some(&Frame { row, kind, .. })
                if rise.is_some()
                    || self.current != self.process
                    || !self.is_starter && kind != FrameKind::Ground =>
            {
                let has_followers = rise.is_some() && record.recording.lead.set_pass(row);
                frames.pop();
                if has_followers {
                    self.tell_followers();
                }
            }
            _ => {
                frames.pop();
                self.go_back();
            }
        }
    }

    /// Acts on a new innermost frame.
    #[inline(never)]
    pub(super) fn go_back(&mut self) {
        self.find_current();
        self.lead_or_follow();
    }

    /// Does for the innermost frame what few passes need.
    #[inline(never)]
    fn close_rare_parts(&mut self) {
        if self.has_pending {
            self.charge_pending();
        }
        let (record, index) = (self.current, self.stack.frames.len() - 1);
        if record == NONE {
            return;
        }
        self.depart(record, index);
        let Frame { ticket, row, start, ref rare, .. } = self.stack.frames[index];
        let mut reports = rare.as_ref().map_or(0, |rare| rare.reports);
        if let Some(call) = self.stack.calls.iter().rposition(|open| open.ticket == ticket) {
            let open = self.stack.calls.remove(call);
            open.call.publish(&open.unpublished, self.number);
            let state = &mut *open.call.state.lock();
            (state.is_closed, reports) = (true, reports + state.reports);
        }
        let record = &mut self.records[record];
        record.entry(row).totals.nanos += record.recording.now().saturating_sub(start);
        if reports > 0 {
            record.recording.room.push(&mut record.resumed, (row, ticket, reports));
        }
    }

    /// What the logged line says of the open pass with this ticket.
    #[cold]
    pub(crate) fn describe(&mut self, ticket: u64) -> Option<Closed> {
        self.settle();
        let frame = self.stack.frames.last().filter(|frame| frame.ticket == ticket)?;
        let recording = &self.records.get(self.current)?.recording;
        let mut sums = frame.flow.sums;
        if let Some(open) = self.stack.call(frame.profile).filter(|_| frame.is_shared) {
            sums = open.call.state.lock().flow.sums;
            sums.add(&open.unpublished.sums);
        }
        let rows = recording.rows.lock();
        let own_name = frame.rare.as_ref().and_then(|rare| rare.overflow_name.as_deref());
        Closed::new(recording, own_name.unwrap_or(&rows[frame.row].name), sums)
    }

    /// Closes the unit with this ticket, and says whether this thread has it.
    pub(crate) fn close_unit(&mut self, ticket: u64) -> bool {
        self.settle();
        let take = |units: &mut Vec<OpenUnit>| {
            units.iter().rposition(|open| open.ticket == ticket).map(|index| units.remove(index))
        };
        let open = take(&mut self.stack.units);
        let open = open.or_else(|| self.hidden.iter_mut().find_map(|stack| take(&mut stack.units)));
        let Some(OpenUnit { profile, unit, .. }) = open else { return false };
        if let Some(index) = self.record_of(profile) {
            self.records[index].spare_unit = unit.close();
        }
        true
    }

    /// Marks the innermost scope of each profile.
    pub(super) fn mark(&mut self, mark: Mark) {
        for record in &mut self.records {
            if let Some(frame) = self.stack.innermost(record.id) {
                record.entry(self.stack.frames[frame].row).totals.marks.insert(mark);
            }
        }
    }

    /// Who holds the `bytes` that the thread is asking for. The thread must be recording.
    #[inline(always)]
    pub(super) fn holder(&mut self, bytes: i64) -> Holder {
        if self.stack.frames.last().is_some_and(|frame| frame.rare.is_some()) {
            self.note_overflow(bytes);
        }
        let frame = self.stack.frames.last().filter(|_| !self.is_aside);
        let record = &mut self.records[self.current];
        record.keep_name_current();
        record.holder(frame.map_or(OUTSIDE, |frame| frame.row))
    }

    /// Gives the innermost pass, and those around it, rows of their own if it is in an overflow row and
    /// its turn has come.
    #[cold]
    fn note_overflow(&mut self, bytes: i64) {
        let (record, frames) = (&mut self.records[self.current], &mut self.stack.frames);
        let (profile, last) = (record.id, frames.len() - 1);
        let is_overflow =
            |frame: &Frame| frame.rare.as_ref().is_some_and(|it| it.overflow_name.is_some());
        if !is_overflow(&frames[last]) {
            return;
        }
        let [all, lately] = record.overflowed.map(|sum| sum + bytes);
        let is_due = lately >= (all / OVERFLOW_PARTS).max(64 << 10);
        record.overflowed = [all, if is_due { 0 } else { lately }];
        if !is_due {
            return;
        }
        let first = frames.iter().rposition(|it| it.profile == profile && !is_overflow(it));
        let (room, rows) = (&record.recording.room, &mut *record.recording.rows.lock());
        let inner = frames.iter_mut().enumerate().skip(first.map_or(0, |first| first + 1));
        let mut parent: Option<RowId> = None;
        for (index, frame) in inner.filter(|(_, frame)| frame.profile == profile) {
            let around = *parent.get_or_insert(rows[frame.row].parent);
            let has_room = usize::from(rows[around].depth) < MAX_DEPTH || index == last;
            // A shared call has its row for good.
            let rare = frame.rare.as_mut().filter(|_| has_room && !frame.is_shared);
            let name = rare.and_then(|rare| rare.overflow_name.take());
            if let Some(row) = name.and_then(|it| rows.child(around, NodeKind::Pass, &it, room)) {
                (frame.row, parent) = (row, Some(row));
            }
        }
    }

    /// Runs `work` with the stack at `depth` in the place of the innermost one.
    fn in_stack(&mut self, depth: usize, work: impl FnOnce(&mut Self)) {
        let swap = |state: &mut Self| {
            if let Some(hidden) = state.hidden.get_mut(depth) {
                mem::swap(hidden, &mut state.stack);
                state.go_back();
            }
        };
        swap(self);
        work(self);
        swap(self);
    }

    /// Closes every pass and unit of the innermost stack, for the reason that `mark` gives.
    pub(super) fn close_all(&mut self, mark: Mark) {
        while let Some(index) = self.stack.frames.iter().rposition(|it| it.kind == FrameKind::Pass)
        {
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
        (0..self.records.len()).for_each(|index| self.publish(index));
        self.records.iter_mut().for_each(Record::end_thread);
        (self.is_starter, self.is_aside) = (false, false);
    }
}

/// The row for a name that the thread does not know. In an overflow row, the frame keeps the name.
#[cold]
fn find_row(record: &mut Record, around: RowId, name: &str) -> Option<(RowId, Option<Box<Rare>>)> {
    let ((row, is_overflow), room) = (record.find_row(around, name)?, &record.recording.room);
    let overflow_name = is_overflow.then(|| room.copy(name)).flatten();
    Some((
        row,
        overflow_name
            .and_then(|name| room.boxed(Rare { overflow_name: Some(name), ..Rare::default() })),
    ))
}
