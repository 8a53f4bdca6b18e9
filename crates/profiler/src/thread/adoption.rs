//! Where a thread's work goes when it is in no pass and no context.
//!
//! In a plain profile it goes to the outside row. In the process's profile, every thread but the one
//! that started it *follows* the leader: its ground is a row under the leader's, and its outermost
//! passes open there. When the leader moves, it makes each follower's next request stop. So a follower
//! that is idle at that moment has exactly its earlier bytes under the earlier row.

use std::mem;

use super::record::Record;
use super::stack::{Adoption, Frame, FrameKind};
use super::state::ThreadState;
use crate::shared::{NodeKind, OUTSIDE, ProfileId, Recording, RowId};

impl ThreadState {
    /// Has the process's profile record this thread. In a context, it is in no pass and follows nobody.
    pub(super) fn join_process(&mut self, recording: &Recording) {
        let Some(record) = self.records.of(recording.id) else { return };
        (self.process, record.is_starter) = (recording.id, self.number == recording.starter);
        for stack in self.stacks_mut() {
            let kind = if stack.ticket == 0 { FrameKind::Ground } else { FrameKind::Visit };
            let above = stack.frames.iter().take_while(|it| it.kind == FrameKind::Ground).count();
            if recording.room.note(stack.frames.try_reserve(1)).is_some() {
                stack.frames.insert(above, Frame::new(kind, 0, recording.id, OUTSIDE));
            }
        }
        self.find_current();
    }

    /// Comes before a scope opens in a profile, and returns `None` if that has ended. A plain profile's
    /// outermost scope makes it the one that has the bytes between scopes.
    #[inline(always)]
    pub(super) fn prepare_for(&mut self, profile: ProfileId) -> Option<()> {
        self.settle();
        if self.records.current_id() != profile && self.process != profile {
            self.records.of(profile)?;
            let frames = &self.stack.frames;
            let is_idle = frames.last().is_none_or(|frame| frame.kind == FrameKind::Ground);
            let has_ground = frames.first().is_some_and(|frame| frame.profile == profile);
            if is_idle && self.hidden.is_empty() && !has_ground {
                self.give_ground_to(profile);
            }
        }
        Some(())
    }

    /// Gives a plain profile, or with 0 none, what the thread does between scopes. All must be charged.
    pub(super) fn give_ground_to(&mut self, profile: ProfileId) {
        let frames = &mut self.hidden.first_mut().unwrap_or(&mut self.stack).frames;
        if frames
            .first()
            .is_some_and(|it| it.kind == FrameKind::Ground && it.profile != self.process)
            && let mut old = frames.remove(0)
            && let Some(record) = self.records.of(old.profile)
        {
            record.end_stretch(&mut old);
        }
        if let Some(new) = self.records.of(profile)
            && new.recording.room.note(frames.try_reserve(1)).is_some()
        {
            frames.insert(0, Frame::new(FrameKind::Ground, 0, profile, OUTSIDE));
        }
        self.find_current();
    }

    /// The frame at `index` has come onto this thread.
    pub(super) fn arrive(&mut self, index: usize) -> Option<()> {
        let frame = &mut self.stack.frames[index];
        let Frame { ticket, profile, row, is_phase, .. } = *frame;
        let record = self.records.of(profile)?;
        if record.timeline.is_some() {
            record.begin_span(frame);
        }
        if record.is_starter || (is_phase && profile == self.process) {
            frame.leads = true;
            if !record.is_starter {
                self.stack.watch_level(index, &record.recording);
            }
            self.read_resident_if_due(row);
            let Record { recording, is_starter, .. } = self.records.of(profile)?;
            if is_phase {
                recording.lead.set_phase(ticket, Some(row), &recording.room);
            }
            if (*is_starter && recording.lead.set_pass(row)) || is_phase {
                self.tell_followers();
            }
        }
        Some(())
    }

    /// The frame at `index` is about to leave this thread. [`go_back`](Self::go_back) must follow.
    pub(super) fn depart(&mut self, index: usize) -> Option<()> {
        if self.stack.frames[index].was_read {
            self.read_at_end(index);
        }
        self.take_rise(index);
        let leads = mem::take(&mut self.stack.frames[index].leads);
        let Frame { ticket, profile, row, is_phase, adoption, .. } = self.stack.frames[index];
        let record = self.records.of(profile)?;
        if record.timeline.is_some() {
            record.end_span(ticket, self.stack.unit(profile));
        }
        if is_phase && leads {
            record.entry(row).is_phase = true;
            record.recording.lead.set_phase(ticket, None, &record.recording.room);
        }
        if let Some(host) = adoption.host {
            record.note_how_long_it_lasted(row, host, is_phase);
        }
        if is_phase && leads {
            self.tell_followers();
        }
        Some(())
    }

    /// Publishes the row that the thread leads from, or if it is on its ground, follows the leader.
    pub(super) fn lead_or_follow(&mut self) -> Option<()> {
        let record = self.records.of(self.process)?;
        let frame = self.stack.innermost_mut(self.process)?;
        let Recording { lead, room, .. } = &*record.recording;
        if !record.is_starter && frame.kind == FrameKind::Ground {
            record.is_listed = record.is_listed || lead.add_follower(self.tally, room);
            let row = record.meanwhile_in(lead.row());
            record.end_stretch(frame);
            let floor = record.entry(row).depth;
            (frame.row, frame.adoption) = (row, Adoption { is_follower: true, floor, host: None });
        } else if record.is_starter && lead.set_pass(frame.row) {
            self.tell_followers();
        }
        Some(())
    }

    /// Has this thread look for the leader before it counts anything more. Any thread may call this.
    pub(super) fn make_look(&mut self) {
        self.records.iter_mut().for_each(|record| record.is_listed = false);
        self.look_soon();
        self.accounts.close_fast_paths();
    }

    /// Charges what the thread did before another thread changed something, and acts on the change.
    #[cold]
    pub(super) fn look_again(&mut self) {
        self.must_look = false;
        self.publish_if_due();
        self.find_current();
        // A visitor may have read half of a request, whose other half `is_current` cannot see.
        self.add_heap_change();
        self.finish_interrupted_leases();
        self.settle();
        self.records.current.iter_mut().for_each(|record| record.keep_name_current());
        self.lead_or_follow();
    }
}

impl Record {
    /// The row in which a pass opens inside the frame `around`, and how the thread came to be there.
    pub(super) fn place_in(
        &mut self,
        around: Option<&mut Frame>,
        is_phase: bool,
    ) -> (RowId, Adoption) {
        let Some(around) = around else { return (OUTSIDE, Adoption::default()) };
        self.end_stretch(around);
        self.place_under(around.row, around.adoption, is_phase)
    }

    /// The same, in a given row. The thread that is in a phase leads, and so follows nobody.
    pub(super) fn place_under(
        &mut self,
        row: RowId,
        around: Adoption,
        is_phase: bool,
    ) -> (RowId, Adoption) {
        let adoption = if is_phase { Adoption::default() } else { around.inherited() };
        match self.entry(row) {
            entry if entry.kind != NodeKind::Meanwhile => (row, adoption),
            entry if !is_phase => (row, Adoption { host: Some(entry.parent), ..adoption }),
            _ => {
                let host = self.recording.lead.row_around_phase();
                (host, Adoption { host: Some(host), ..adoption })
            }
        }
    }

    /// If the frame stands for no pass, this ends the stretch that the thread has spent in it.
    #[inline(always)]
    pub(super) fn end_stretch(&mut self, frame: &mut Frame) {
        if frame.has_stretch() {
            self.entry(frame.row).end_stretch(frame);
        }
    }

    /// Compares the leader's row now with the `host` under which a call of `row` opened.
    fn note_how_long_it_lasted(&mut self, row: RowId, host: RowId, is_phase: bool) {
        let lead = &self.recording.lead;
        let (mut then, mut now) =
            (host, if is_phase { lead.row_around_phase() } else { lead.row() });
        while then != now {
            let [one, other] = [then, now].map(|row| {
                let entry = self.entry(row);
                (entry.depth, entry.kind == NodeKind::Meanwhile, entry.parent)
            });
            if one >= other && then != OUTSIDE { then = one.2 } else { now = other.2 }
        }
        let depth = self.entry(then).depth;
        let lasted = &mut self.entry(row).lasted_within;
        *lasted = Some(lasted.map_or(depth, |earlier| earlier.min(depth)));
    }
}
