//! Opening and closing passes and units.

use std::mem;
use std::sync::Arc;

use regionscope_report::internal::{MAX_DEPTH, Mark, Marks};

use super::record::Record;
use super::stack::{Frame, FrameKind, OpenUnit, Rare};
use super::state::ThreadState;
use crate::flow::{Flow, Sums, unsigned};
use crate::shared::{Holder, NodeKind, OUTSIDE, ProfileId, Recording, RowId, Unit};

/// A pass gets a row of its own each time this part of all bytes in overflow rows, or 64 kB, has gone
/// to them. So a large one keeps its name, and the rows grow only with the logarithm of the bytes.
const OVERFLOW_PARTS: i64 = 4096;

/// What kind of scope is being opened.
#[derive(Clone, Copy)]
pub(crate) enum Opening {
    Pass,
    Phase,
    /// It has this size.
    Unit(u64),
}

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
    /// Opens a scope in a profile, or with `None` in the process's. Returns its ticket.
    #[inline(always)]
    pub(crate) fn open(
        &mut self,
        profile: Option<ProfileId>,
        name: &str,
        opening: Opening,
    ) -> Option<u64> {
        let index = profile.map_or(Some(self.process), |profile| self.record_of(profile))?;
        let profile = self.records.get(index)?.id;
        self.settle();
        if index != self.current && self.hidden.is_empty() && index != self.process {
            self.give_ground_if_idle(profile);
        }
        match opening {
            Opening::Pass => self.open_pass(index, name, false),
            Opening::Phase => self.open_pass(index, name, true),
            Opening::Unit(size) => self.open_unit(index, name, size),
        }
    }

    #[inline(always)]
    fn open_pass(&mut self, index: usize, name: &str, is_phase: bool) -> Option<u64> {
        let (ticket, profile) = (self.next_ticket(), self.records[index].id);
        let (around, adoption) = self.place_for(index, is_phase);
        let record = &mut self.records[index];
        let (row, rare) = match record.known_row(around, name) {
            Some(row) => (row, None),
            None => match record.find_row(around, name)? {
                (row, false) => (row, None),
                (row, true) => (row, overflow_rare(&record.recording, name)),
            },
        };
        let (start, frames) = (record.recording.now(), &mut self.stack.frames);
        record.recording.room.note(frames.try_reserve(1))?;
        let frame = Frame::new(FrameKind::Pass, ticket, profile, row);
        frames.push(Frame { adoption, is_phase, start, rare, ..frame });
        if index != self.current {
            self.find_current();
        }
        self.arrive(index, self.stack.frames.len() - 1);
        Some(ticket)
    }

    #[inline(never)]
    fn open_unit(&mut self, index: usize, name: &str, size: u64) -> Option<u64> {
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
        self.settle();
        match self.stack.frames.last() {
            Some(frame) if frame.ticket == ticket => {
                self.close_frame(self.stack.frames.len() - 1, marks);
                true
            }
            _ => self.close_buried_pass(ticket, marks),
        }
    }

    /// The scopes of its profile that are still open inside it are cut short.
    #[cold]
    fn close_buried_pass(&mut self, ticket: u64, marks: Marks) -> bool {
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
    #[inline(always)]
    pub(super) fn close_frame(&mut self, index: usize, mut marks: Marks) {
        let Some(record_index) = self.record_of(self.stack.frames[index].profile) else {
            return drop(self.stack.frames.remove(index));
        };
        self.depart(record_index, index);
        if self.stack.frames[index].is_shared || self.stack.frames[index].rare.is_some() {
            self.close_rare_parts(record_index, index);
        }
        let (record, stack) = (&mut self.records[record_index], &mut self.stack);
        let (below, [frame, ..]) = stack.frames.split_at_mut(index) else { return };
        let (profile, row, bytes) = (frame.profile, frame.row, frame.flow.sums.allocated());
        if std::thread::panicking() && !frame.began_unwinding {
            marks.insert(Mark::Unwound);
        }
        let around = below.iter_mut().rfind(|around| around.profile == profile);
        if let Some(around) = around.filter(|around| around.kind != FrameKind::Ground) {
            around.flow.extend(&frame.flow);
        }
        let nanos = record.recording.now().saturating_sub(frame.start);
        let entry = record.entry(row);
        entry.totals.calls += 1;
        entry.totals.nanos += nanos;
        entry.totals.marks = entry.totals.marks.union(marks);
        if !frame.is_shared && (bytes > 0 || frame.flow.peaks.segments > 0) {
            entry.totals.peaks.raise(&frame.flow.peaks);
            if let Some(unit) = stack.unit(profile) {
                unit.add_call(row, bytes, &mut entry.unit_hint);
            }
            record.add_call(row, unsigned(bytes));
        }
        stack.frames[index..].rotate_left(1);
        stack.frames.pop();
        if stack.frames.last().is_none_or(|frame| frame.profile != profile) {
            self.find_current();
        }
        self.moved_out(record_index);
    }

    #[cold]
    fn close_rare_parts(&mut self, record: usize, index: usize) {
        let Frame { ticket, row, ref rare, .. } = self.stack.frames[index];
        let mut reports = rare.as_ref().map_or(0, |rare| rare.reports);
        if let Some(call) = self.stack.calls.iter().rposition(|open| open.ticket == ticket) {
            let open = self.stack.calls.remove(call);
            open.call.publish(&open.unpublished, self.number);
            let state = &mut *open.call.state.lock();
            (state.is_closed, reports) = (true, reports + state.reports);
        }
        let record = &mut self.records[record];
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
                state.find_current();
                state.moved_out(state.process);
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

    /// Ends the stretch that the thread has spent in no pass, which counts like a call for the peak.
    #[inline(always)]
    pub(super) fn end_stretch(&mut self, record: usize, frame: usize) {
        let frame = &mut self.stack.frames[frame];
        if frame.flow.peaks.both > 0
            || frame.flow.sums.live() != 0
            || frame.flow.sums.segments_live != 0
        {
            let Flow { peaks, .. } = mem::take(&mut frame.flow);
            self.records[record].entry(frame.row).totals.peaks.raise(&peaks);
        }
    }
}

#[cold]
fn overflow_rare(recording: &Arc<Recording>, name: &str) -> Option<Box<Rare>> {
    let overflow_name = Some(recording.room.copy(name)?);
    recording.room.boxed(Rare { overflow_name, ..Rare::default() })
}
