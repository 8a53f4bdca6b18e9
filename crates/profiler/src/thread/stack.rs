//! The scopes that are open on one thread, or in one task.

use std::mem;
use std::sync::Arc;

use super::record::Record;
use crate::flow::{Flow, Sums};
use crate::meter::ForeignLevel;
use crate::shared::{Call, OUTSIDE, Place, ProfileId, Room, RowId, Rows, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameKind {
    /// The thread is in no pass of the profile.
    Ground,
    /// The thread has entered a context, and works for the pass that is open there.
    Visit,
    /// The same for a span, whose stay on a thread is shown in the timeline.
    #[cfg_attr(not(feature = "tracing"), expect(dead_code, reason = "only spans make it"))]
    Stay,
    Pass,
}

/// How a thread with no context came to be in a row: by following the leader.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Adoption {
    /// Whether its bytes are what another thread did meanwhile. Nested scopes inherit this and `floor`.
    pub(crate) is_follower: bool,
    /// The depth of the leader's row. Only the rows below that are the thread's own.
    pub(crate) floor: u16,
    /// For a thread's outermost pass, the leader's row when it opened.
    pub(crate) host: Option<RowId>,
}

impl Adoption {
    /// That of a scope inside one that has this.
    #[inline(always)]
    pub(super) fn inherited(self) -> Self {
        Self { host: None, ..self }
    }
}

pub(crate) struct Frame {
    /// What has happened in it on this thread, if anything, with the nested scopes that have closed.
    pub(crate) flow: Option<Flow>,
    pub(crate) ticket: u64,
    pub(crate) profile: ProfileId,
    pub(crate) row: RowId,
    pub(crate) kind: FrameKind,
    pub(crate) adoption: Adoption,
    pub(crate) is_phase: bool,
    /// Whether it has a [`Call`], which then has its figures.
    pub(crate) is_shared: bool,
    pub(super) began_unwinding: bool,
    /// When it opened, in the profile's nanoseconds.
    pub(super) start: u64,
    /// Whether other threads may follow it, or a phase in it.
    pub(crate) leads: bool,
    /// On the starter, how the process's level has moved in it, with the nested scopes that have closed.
    pub(crate) level: Option<Flow>,
    /// Whether it was leading when resident memory was last read.
    pub(super) was_read: bool,
    pub(crate) rare: Option<Box<Rare>>,
    /// Whether closing it takes more than adding to its row.
    pub(super) is_rare: bool,
}

/// What few frames have.
#[derive(Default)]
pub(crate) struct Rare {
    /// The name of a pass that is in an overflow row, in case it turns out to be large.
    pub(super) overflow_name: Option<String>,
    pub(super) watch: Option<Watch>,
    /// How many taken reports have found it open.
    pub(crate) reports: i64,
}

/// An open scope's view of its foreign arena.
pub(super) struct Watch {
    pub(super) entry: ForeignLevel,
    /// What nested scopes that may have watched the same arena were charged for.
    pub(super) claimed: Sums,
}

impl Frame {
    pub(super) fn new(kind: FrameKind, ticket: u64, profile: ProfileId, row: RowId) -> Self {
        let began_unwinding = std::thread::panicking();
        Self { began_unwinding, is_rare: began_unwinding, ..Self::calm(kind, ticket, profile, row) }
    }

    /// The same, on a thread that is not unwinding.
    #[inline(always)]
    pub(super) fn calm(kind: FrameKind, ticket: u64, profile: ProfileId, row: RowId) -> Self {
        Self {
            flow: None,
            ticket,
            profile,
            row,
            kind,
            adoption: Adoption::default(),
            is_phase: false,
            is_shared: false,
            began_unwinding: false,
            start: 0,
            leads: false,
            level: None,
            was_read: false,
            rare: None,
            is_rare: false,
        }
    }

    /// Whether it stands for no pass: it is a ground, or a visit to the top level.
    #[inline(always)]
    fn is_between_passes(&self) -> bool {
        self.kind == FrameKind::Ground || self.row == OUTSIDE
    }

    /// Whether it stands for no pass, and something has happened in it since the last one.
    #[inline(always)]
    pub(super) fn has_stretch(&self) -> bool {
        self.is_between_passes() && self.flow.is_some()
    }

    #[inline(always)]
    pub(super) fn allocated(&self) -> i64 {
        self.flow.map_or(0, |flow| flow.sums.allocated())
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, next: &Flow) {
        match &mut self.flow {
            Some(flow) => _ = flow.extend(next),
            None => self.flow = Some(*next),
        }
    }

    /// Adds a pass that has closed in it, unless it has only what the thread does in no pass.
    #[inline(always)]
    pub(super) fn add_nested(&mut self, nested: &Flow) {
        if !self.is_between_passes() {
            self.extend(nested);
        }
    }

    pub(crate) fn rare_mut(&mut self, room: &Room) -> Option<&mut Rare> {
        self.rare = self.rare.take().or_else(|| room.boxed(Rare::default()));
        self.is_rare = true;
        self.rare.as_deref_mut()
    }

    pub(super) fn overflow_name(&self) -> Option<&str> {
        self.rare.as_ref()?.overflow_name.as_deref()
    }

    /// The name of its pass, even in an overflow row.
    pub(super) fn name<'a>(&'a self, rows: &'a Rows) -> &'a str {
        self.overflow_name().unwrap_or(&rows[self.row].name)
    }
}

/// A shared call that a frame works for.
pub(crate) struct OpenCall {
    /// That of the frame.
    pub(super) ticket: u64,
    pub(crate) call: Arc<Call>,
    /// What the thread has done for it, and for the calls around it, that they do not have yet.
    pub(crate) unpublished: Flow,
}

impl OpenCall {
    /// Gives the call what the thread with this number has done for it.
    pub(super) fn publish(&mut self, thread: u64) {
        if self.unpublished != Flow::default() {
            self.call.publish(&mem::take(&mut self.unpublished), thread);
        }
    }
}

pub(crate) struct OpenUnit {
    /// That of its guard, or of the visit that brought it.
    pub(super) ticket: u64,
    pub(crate) profile: ProfileId,
    pub(crate) unit: Arc<Unit>,
}

/// A profile's innermost unit.
#[inline(always)]
pub(super) fn unit_of(units: &[OpenUnit], profile: ProfileId) -> Option<&Arc<Unit>> {
    match units.last()? {
        last if last.profile == profile => Some(&last.unit),
        _ => units.iter().rfind(|open| open.profile == profile).map(|open| &open.unit),
    }
}

/// Each list has the innermost last. Nothing in it belongs to a thread, so a task can take it along.
#[derive(Default)]
pub(crate) struct Stack {
    /// That of the visit which it is for, or 0 for a thread's own stack.
    pub(super) ticket: u64,
    pub(crate) frames: Vec<Frame>,
    pub(crate) calls: Vec<OpenCall>,
    pub(crate) units: Vec<OpenUnit>,
}

impl Stack {
    /// The index of a profile's innermost frame.
    #[inline(always)]
    pub(crate) fn innermost(&self, profile: ProfileId) -> Option<usize> {
        self.frames.iter().rposition(|frame| frame.profile == profile)
    }

    #[inline(always)]
    pub(super) fn innermost_mut(&mut self, profile: ProfileId) -> Option<&mut Frame> {
        self.frames.iter_mut().rfind(|frame| frame.profile == profile)
    }

    /// Charges a flow to the innermost frame of the record's profile, if there is one.
    #[inline(always)]
    pub(super) fn charge(&mut self, record: &mut Record, flow: &Flow) -> Option<()> {
        let (profile, sums) = (record.id(), &flow.sums);
        let frame = self.innermost_mut(profile)?;
        frame.extend(flow);
        let (row, adoption) = (frame.row, frame.adoption);
        record.entry(row).add_own(sums, adoption);
        if sums.allocated() != 0
            && self.unit(profile).is_some()
            && let Some(entry) = record.entries.known(row)
        {
            entry.add_to_unit(&mut record.in_unit, sums, adoption.floor, 0);
        }
        if let Some(timeline) = &mut record.timeline {
            timeline.charge(flow);
        }
        if let Some(open) = self.call_mut(profile) {
            open.unpublished.extend(flow);
        }
        Some(())
    }

    #[inline(always)]
    pub(crate) fn call(&self, profile: ProfileId) -> Option<&OpenCall> {
        self.calls.iter().rfind(|open| open.call.recording.id == profile)
    }

    /// That of the frame with this ticket.
    pub(crate) fn call_of(&self, ticket: u64) -> Option<&OpenCall> {
        self.calls.iter().rfind(|open| open.ticket == ticket)
    }

    #[inline(always)]
    pub(super) fn call_mut(&mut self, profile: ProfileId) -> Option<&mut OpenCall> {
        self.calls.iter_mut().rfind(|open| open.call.recording.id == profile)
    }

    #[inline(always)]
    pub(crate) fn unit(&self, profile: ProfileId) -> Option<&Arc<Unit>> {
        unit_of(&self.units, profile)
    }

    /// That of a profile's innermost frame.
    #[inline]
    pub(crate) fn place(&self, profile: ProfileId) -> Place<'_> {
        let row = self.innermost(profile).map_or(OUTSIDE, |frame| self.frames[frame].row);
        (row, self.unit(profile).map_or("", |unit| &unit.name))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty() && self.units.is_empty()
    }

    /// Keeps only what belongs to the profiles that `is_kept` accepts.
    pub(super) fn retain(&mut self, mut is_kept: impl FnMut(ProfileId) -> bool) {
        self.frames.retain(|frame| is_kept(frame.profile));
        self.calls.retain(|open| is_kept(open.call.recording.id));
        self.units.retain(|open| is_kept(open.profile));
    }
}
