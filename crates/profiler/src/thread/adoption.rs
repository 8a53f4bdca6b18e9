//! Where a thread's work goes when it is in no pass and no context.
//!
//! In a plain profile it goes to the outside row. In the process's profile, every thread but the one
//! that started it *follows* the leader: its ground is a row under the leader's, and its outermost
//! passes open there. When the leader moves, it makes each follower's next request stop. So a follower
//! that is idle at that moment has exactly its earlier bytes under the earlier row.

use std::sync::Arc;

use super::record::Record;
use super::stack::{Adoption, Frame, FrameKind};
use super::state::ThreadState;
use crate::flow::{Flow, raise};
use crate::shared::{NodeKind, OUTSIDE, ProfileId, Recording, RowId};

impl ThreadState {
    /// Has the process's profile record this thread. In a context, it is in no pass and follows nobody.
    pub(super) fn join_process(&mut self, recording: &Arc<Recording>) {
        let Some(index) = self.record_of(recording.id) else { return };
        self.process = index;
        for stack in self.stacks_mut() {
            let kind = if stack.ticket == 0 { FrameKind::Ground } else { FrameKind::Visit };
            let above = stack.frames.iter().take_while(|it| it.kind == FrameKind::Ground).count();
            if recording.room.note(stack.frames.try_reserve(1)).is_some() {
                stack.frames.insert(above, Frame::new(kind, 0, recording.id, OUTSIDE));
            }
        }
        self.find_current();
    }

    /// The index of the record for a scope in a profile that is not the innermost. A plain profile's
    /// outermost scope makes it the one that has the bytes between scopes.
    #[inline(never)]
    pub(super) fn prepare_other_profile(&mut self, profile: ProfileId) -> Option<usize> {
        let (index, frames) = (self.record_of(profile)?, &self.stack.frames);
        let is_idle =
            self.hidden.is_empty() && frames.last().is_none_or(|it| it.kind == FrameKind::Ground);
        if is_idle && index != self.process && frames.first().is_none_or(|it| it.profile != profile)
        {
            self.give_ground_to(profile);
        }
        Some(index)
    }

    /// Gives a plain profile, or with 0 none, what the thread does between scopes. All must be charged.
    pub(super) fn give_ground_to(&mut self, profile: ProfileId) {
        let (new, process) = (self.record_of(profile), self.process().map(|process| process.id));
        let frames = &mut self.hidden.first_mut().unwrap_or(&mut self.stack).frames;
        let is_plain = |it: &Frame| it.kind == FrameKind::Ground && Some(it.profile) != process;
        let old = frames.first().is_some_and(is_plain).then(|| frames.remove(0));
        if new.is_some_and(|new| {
            self.records[new].recording.room.note(frames.try_reserve(1)).is_some()
        }) {
            frames.insert(0, Frame::new(FrameKind::Ground, 0, profile, OUTSIDE));
        }
        if let Some(old) = old
            && let Some(index) = self.record_of(old.profile)
        {
            self.records[index].entry(OUTSIDE).totals.peaks.raise(&old.flow.peaks);
        }
        self.find_current();
    }

    /// The row in which a pass of the record at `index` opens now, and how the thread came to be there.
    #[inline(never)]
    pub(super) fn place_for(&mut self, index: usize, is_phase: bool) -> (RowId, Adoption) {
        let Some(around) = self.stack.innermost(self.records[index].id) else {
            return (OUTSIDE, Adoption::default());
        };
        let Frame { row, kind, adoption, .. } = self.stack.frames[around];
        if kind == FrameKind::Ground {
            self.end_stretch(index, around);
        }
        if adoption.is_follower {
            self.place_under(index, row, adoption, is_phase)
        } else {
            (row, adoption.inherited())
        }
    }

    /// The same, in a given row. The thread that is in a phase leads, and so follows nobody.
    pub(super) fn place_under(
        &mut self,
        index: usize,
        row: RowId,
        around: Adoption,
        is_phase: bool,
    ) -> (RowId, Adoption) {
        let record = &mut self.records[index];
        let adoption = if is_phase { Adoption::default() } else { around.inherited() };
        match record.entry(row) {
            entry if entry.kind != NodeKind::Meanwhile => (row, adoption),
            entry if !is_phase => (row, Adoption { host: Some(entry.parent), ..adoption }),
            _ => {
                let host = record.recording.lead.row_around_phase();
                (host, Adoption { host: Some(host), ..adoption })
            }
        }
    }

    /// The frame at `frame`, of the record at `index`, has come onto this thread.
    pub(super) fn arrive(&mut self, index: usize, frame: usize) {
        if self.records[index].timeline.is_some() {
            self.begin_span(index, frame);
        }
        let (record, frame) = (&mut self.records[index], &mut self.stack.frames[frame]);
        if index != self.process || !(self.is_starter || frame.is_phase) {
            return;
        }
        frame.lead = Some(record.start_leading());
        let Frame { ticket, row, is_phase, .. } = *frame;
        self.read_resident_if_due(row);
        let Recording { lead, room, .. } = &*self.records[index].recording;
        if is_phase {
            lead.set_phase(ticket, Some(row), room);
        }
        if (self.is_starter && lead.set_pass(row)) || is_phase {
            self.tell_followers();
        }
    }

    /// The frame is about to leave this thread. [`go_back`](Self::go_back) must follow.
    pub(super) fn depart(&mut self, index: usize, frame: usize) {
        if self.records[index].timeline.is_some() {
            self.end_span(index, frame);
        }
        if self.stack.frames[frame].was_read {
            self.read_at_end(frame);
        }
        let (record, frame) = (&mut self.records[index], &mut self.stack.frames[frame]);
        let Frame { ticket, row, is_phase, adoption, .. } = *frame;
        if let Some(lead) = frame.lead.take() {
            let rise = record.stop_leading(lead);
            raise(&mut record.entry(row).rise, rise);
            if is_phase {
                record.entry(row).is_phase = true;
                record.recording.lead.set_phase(ticket, None, &record.recording.room);
                self.tell_followers();
            }
        }
        if let Some(host) = adoption.host {
            self.note_how_long_it_lasted(index, row, host, is_phase);
        }
    }

    /// Compares the leader's row now with the `host` under which a call of `row` opened.
    #[inline(never)]
    fn note_how_long_it_lasted(&mut self, index: usize, row: RowId, host: RowId, is_phase: bool) {
        let record = &mut self.records[index];
        let lead = &record.recording.lead;
        let (mut then, mut now) =
            (host, if is_phase { lead.row_around_phase() } else { lead.row() });
        while then != now {
            let [one, other] = [then, now].map(|row| {
                let entry = record.entry(row);
                (entry.depth, entry.kind == NodeKind::Meanwhile, entry.parent)
            });
            if one >= other && then != OUTSIDE { then = one.2 } else { now = other.2 }
        }
        let depth = record.entry(then).depth;
        let lasted = &mut record.entry(row).lasted_within;
        *lasted = Some(lasted.map_or(depth, |earlier| earlier.min(depth)));
    }

    /// Publishes the row that the thread leads from, or if it is on its ground, follows the leader.
    pub(super) fn lead_or_follow(&mut self) {
        let Some(recording) = self.process() else { return };
        let Some(frame) = self.stack.innermost(recording.id) else { return };
        if !self.is_starter && self.stack.frames[frame].kind == FrameKind::Ground {
            self.follow(frame);
        } else if self.is_starter && recording.lead.set_pass(self.stack.frames[frame].row) {
            self.tell_followers();
        }
    }

    /// Ends the stretch that the thread has spent in no pass, which counts like a call for the peak.
    pub(super) fn end_stretch(&mut self, record: usize, frame: usize) {
        let frame = &mut self.stack.frames[frame];
        self.records[record].entry(frame.row).totals.peaks.raise(&frame.flow.peaks);
        frame.flow = Flow::default();
    }

    /// Puts the ground, which is at `frame`, under the leader's row.
    #[inline(never)]
    fn follow(&mut self, frame: usize) {
        self.end_stretch(self.process, frame);
        let record = &mut self.records[self.process];
        let Recording { lead, room, .. } = &*record.recording;
        self.is_listed = self.is_listed || lead.add_follower(self.tally, room);
        let row = record.meanwhile_in(lead.row());
        let adoption = Adoption { is_follower: true, floor: record.entry(row).depth, host: None };
        let ground = &mut self.stack.frames[frame];
        (ground.row, ground.adoption) = (row, adoption);
    }

    /// Has this thread look for the leader before it counts anything more. Any thread may call this.
    pub(super) fn make_look(&mut self) {
        (self.is_listed, self.must_look) = (false, true);
        self.tally.stop_at_once();
        self.leases.iter().for_each(|open| open.lease.close_fast_path());
    }

    /// Charges what the thread did before another thread changed something, and acts on the change.
    #[cold]
    pub(super) fn look_again(&mut self) {
        self.must_look = false;
        self.settle();
        self.reader.restart(self.tally);
        self.lead_or_follow();
    }
}

impl Record {
    /// Starts to watch the process's level for a frame that other threads follow. See [`Frame::lead`].
    #[inline(always)]
    pub(super) fn start_leading(&self) -> (i64, i64) {
        let level = &self.recording.level;
        let (now, highest_before) =
            (level.now.get() + self.unpublished.flow.sums.live(), level.highest.get());
        level.highest.set(now);
        (now, highest_before)
    }

    /// Returns how far the level has risen meanwhile.
    #[inline(always)]
    pub(super) fn stop_leading(&self, (at_start, highest_before): (i64, i64)) -> i64 {
        let highest = self.recording.level.highest.get();
        self.recording.level.highest.set(highest.max(highest_before));
        highest - at_start
    }
}
