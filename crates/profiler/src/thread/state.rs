//! One thread's state, and charging what the thread has done to its innermost scope.

use std::sync::Arc;
use std::{iter, mem};

use regionscope_tally::{Block, HeapChange, Tally, TallyReader};

use super::account::RegionAccount;
use super::record::{Entry, Record};
use super::regions::OpenLease;
use super::resident::Pace;
use super::stack::{Frame, OpenCall, Stack, unit_of};
use super::{Thread, alarm};
use crate::flow::{Flow, Sums};
use crate::shared::{PROFILES, ProfileId, Recording, STEP, Unit};

/// An index that no record has.
pub(super) const NONE: usize = usize::MAX;

pub(crate) struct ThreadState {
    pub(crate) tally: &'static Tally,
    pub(crate) reader: TallyReader,
    /// The thread whose state this is.
    pub(crate) thread: Option<&'static Thread>,
    /// No other state has the same.
    pub(crate) number: u64,
    last_ticket: u64,
    /// What has been read, but not yet charged to a scope.
    pub(crate) pending: Flow,
    pub(super) has_pending: bool,
    /// The scopes that bytes go to, and under them the stacks that contexts have replaced, oldest first.
    pub(crate) stack: Stack,
    pub(crate) hidden: Vec<Stack>,
    /// An empty stack for the next context.
    pub(super) spare_stack: Stack,
    /// One for each profile that the thread has had to do with.
    pub(crate) records: Vec<Record>,
    /// The indices of the record of the innermost scope's profile, which the thread records for, and of
    /// that of the process's.
    pub(crate) current: usize,
    pub(super) process: usize,
    pub(crate) leases: Vec<OpenLease>,
    /// The length of all those.
    pub(super) leased: usize,
    #[expect(clippy::vec_box, reason = "a region takes the box")]
    pub(super) spare_accounts: Vec<Box<RegionAccount>>,
    /// See [`aside`](super::aside).
    pub(crate) is_aside: bool,
    /// Whether it started the process's profile, and if not, whether the leader has it listed.
    pub(super) is_starter: bool,
    pub(super) is_listed: bool,
    /// By the id of a row of the process's profile in which it has led.
    pub(super) paces: Vec<Pace>,
    /// Whether another thread has changed something, so that it must call `look_again` first.
    pub(super) must_look: bool,
    /// Whether another thread has the lock.
    is_visited: bool,
    /// Whether followers must be told that it has moved, or the alarm that the level has.
    pub(super) has_errands: bool,
    has_moved: bool,
    /// The size of the latest request that left the short path.
    pub(super) request: usize,
    /// The latest large block inside a unit, with the tally's position just after, and whether it is
    /// on the heap.
    pub(super) last_large: Option<(Block, (i64, bool))>,
}

/// Adds what the heap has done to a flow.
#[inline(always)]
pub(crate) fn add_heap(flow: &mut Flow, change: &HeapChange) {
    flow.move_heap(change.peak, change.retained);
    flow.sums.heap += change.allocated;
    flow.sums.heap_requests += change.requests;
}

impl ThreadState {
    pub(super) fn new(tally: &'static Tally, number: u64) -> Self {
        Self {
            tally,
            reader: TallyReader::default(),
            thread: None,
            number,
            last_ticket: number << 40,
            pending: Flow::default(),
            has_pending: false,
            stack: Stack::default(),
            hidden: Vec::new(),
            spare_stack: Stack::default(),
            records: Vec::new(),
            current: NONE,
            process: NONE,
            leases: Vec::new(),
            leased: 0,
            spare_accounts: Vec::new(),
            is_aside: false,
            is_starter: false,
            is_listed: false,
            paces: Vec::new(),
            must_look: false,
            is_visited: false,
            has_errands: false,
            has_moved: false,
            request: 0,
            last_large: None,
        }
    }

    #[inline(always)]
    pub(super) fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    /// Runs `work` for another thread, which may read the tally but not restart its peak. So the
    /// thread is made to do that before it counts anything more.
    pub(crate) fn as_visitor<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.is_visited = true;
        let result = work(self);
        self.is_visited = false;
        self.must_look = true;
        self.tally.stop_at_once();
        result
    }

    /// The index of the record for a profile, which is made now if need be. `None` if it has ended.
    #[inline(always)]
    pub(super) fn record_of(&mut self, profile: ProfileId) -> Option<usize> {
        match self.records.get(self.current) {
            Some(record) if record.id == profile => Some(self.current),
            _ => self.find_record(profile),
        }
    }

    #[inline(never)]
    fn find_record(&mut self, profile: ProfileId) -> Option<usize> {
        if let Some(index) = self.records.iter().position(|record| record.id == profile) {
            return Some(index);
        }
        let recording = PROFILES.lock().iter().find(|it| it.id == profile).cloned()?;
        let record = Record::new(recording.clone(), self.seed_for(&recording))?;
        recording.room.push(&mut self.records, record)?;
        Some(self.records.len() - 1)
    }

    /// The thread that started a profile always draws the same samples, whichever state it has.
    fn seed_for(&self, recording: &Recording) -> u64 {
        if recording.starter == self.number { 0 } else { self.number }
    }

    /// The process's profile, if the thread has joined one.
    #[inline(always)]
    pub(crate) fn process(&self) -> Option<&Arc<Recording>> {
        self.records.get(self.process).map(|record| &record.recording)
    }

    /// Must follow any change of the innermost frame that may have changed its profile.
    #[inline(never)]
    pub(super) fn find_current(&mut self) {
        let profile = self.stack.frames.last().map_or(0, |frame| frame.profile);
        let current = self.records.iter().position(|record| record.id == profile).unwrap_or(NONE);
        if mem::replace(&mut self.current, current) != current {
            // Each profile samples at its own pace.
            self.tally.stop_at_once();
        }
    }

    /// The thread's own stack, and those of the contexts that it is in.
    pub(crate) fn stacks(&self) -> impl Iterator<Item = &Stack> {
        self.hidden.iter().chain(iter::once(&self.stack))
    }

    pub(crate) fn stacks_mut(&mut self) -> impl Iterator<Item = &mut Stack> {
        self.hidden.iter_mut().chain(iter::once(&mut self.stack))
    }

    /// Charges everything that the thread has done so far. It comes before each change of scope.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        self.read_all();
        if self.has_pending {
            self.charge_pending();
        }
    }

    /// Adds to what is pending all that the thread has done so far.
    #[inline(always)]
    pub(super) fn read_all(&mut self) {
        self.read_heap();
        if !self.leases.is_empty() {
            self.end_leases();
        }
    }

    /// Reads the tally. This may find a new peak, so it comes before any change in who holds what.
    #[inline(always)]
    pub(super) fn read_heap(&mut self) {
        if !self.reader.is_current(self.tally) {
            self.add_heap_change();
        }
    }

    #[inline(never)]
    fn add_heap_change(&mut self) {
        let change = &self.reader.read(self.tally);
        if !self.is_visited {
            self.reader.restart(self.tally);
        }
        add_heap(&mut self.pending, change);
        self.has_pending = true;
        self.move_heap_level(self.current, change.peak, change.retained);
        if self.process != self.current {
            self.move_heap_level(self.process, change.peak, change.retained);
        }
    }

    /// Whether the thread's heap counts in the level of the record at `index`.
    pub(crate) fn feeds(&self, index: usize) -> bool {
        index == self.current || index == self.process
    }

    #[inline(always)]
    pub(super) fn move_heap_level(&mut self, index: usize, peak: i64, live: i64) {
        let Some(record) = self.records.get_mut(index) else { return };
        record.unpublished.move_heap(peak, live, &record.published, &record.recording);
        if record.must_publish() {
            self.publish(index);
        }
    }

    /// Adds the thread's part to the level of the record at `index`, and to those of shared calls.
    #[inline(never)]
    pub(crate) fn publish(&mut self, index: usize) {
        let (record, stack) = (&mut self.records[index], &self.stack);
        let (row, unit) = stack.place(record.id);
        let (recording, movement) = (&*record.recording, mem::take(&mut record.unpublished));
        let all = recording.level.publish(&movement, row, unit, recording);
        record.note_published(all);
        self.has_errands |=
            index == self.process && alarm::is_due(record.published.flow.sums.live());
        if !self.stack.calls.is_empty() {
            self.charge_pending();
            for open in &mut self.stack.calls {
                if open.unpublished.sums.live().abs() > STEP {
                    open.call.publish(&mem::take(&mut open.unpublished), self.number);
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn charge_pending(&mut self) {
        if !self.is_aside {
            if self.records.len() > 1 {
                self.charge_each_profile();
            } else if self.current != NONE {
                let frame = self.stack.frames.len() - 1;
                charge(&mut self.records[self.current], &mut self.stack, frame, &self.pending);
            }
        }
        (self.pending, self.has_pending) = (Flow::default(), false);
    }

    /// A scope has all that its thread does, even inside a scope of another profile.
    #[cold]
    fn charge_each_profile(&mut self) {
        self.records.iter_mut().for_each(|record| record.is_charged = false);
        for frame in (0..self.stack.frames.len()).rev() {
            let profile = self.stack.frames[frame].profile;
            let is_next = |record: &Record| record.id == profile && !record.is_charged;
            if let Some(index) = self.records.iter().position(is_next) {
                let record = &mut self.records[index];
                (record.is_charged, record.has_lent) =
                    (true, record.has_lent || index != self.current);
                charge(record, &mut self.stack, frame, &self.pending);
            }
        }
    }

    /// Has the followers told, once the lock is free, that this thread leads from another row.
    #[inline(always)]
    pub(super) fn tell_followers(&mut self) {
        (self.has_moved, self.has_errands) = (true, true);
    }

    /// The followers that must look for the leader again, and the level and request for the alarm.
    pub(super) fn take_errands(&mut self) -> (Vec<&'static Tally>, Option<(i64, usize)>) {
        let (has_moved, has_errands) =
            (mem::take(&mut self.has_moved), mem::take(&mut self.has_errands));
        let Some(process) = self.process().filter(|_| has_errands) else {
            return Default::default();
        };
        let followers = if has_moved { process.lead.take_followers() } else { Vec::new() };
        (followers, Some((process.level.now.get(), self.request)))
    }

    /// Drops all that the thread has of a profile that has ended.
    pub(super) fn forget_profile(&mut self, profile: ProfileId) {
        let Some(index) = self.records.iter().position(|record| record.id == profile) else {
            return;
        };
        self.settle();
        self.stacks_mut().for_each(|stack| stack.retain(|other| other != profile));
        let process = self.process().map(|process| process.id);
        self.records.swap_remove(index);
        if process == Some(profile) {
            (self.is_starter, self.is_listed, self.paces) = (false, false, Vec::new());
        }
        self.process = self.records.iter().position(|it| Some(it.id) == process).unwrap_or(NONE);
        self.find_current();
    }
}

/// Charges a flow to the frame at `index`, which is its profile's innermost.
#[inline(always)]
pub(super) fn charge(record: &mut Record, stack: &mut Stack, index: usize, flow: &Flow) {
    let frame = &mut stack.frames[index];
    frame.flow.extend(flow);
    if record.is_timed || !stack.calls.is_empty() {
        charge_others(record, &mut stack.calls, flow);
    }
    let unit = unit_of(&stack.units, frame.profile);
    charge_row(record.entry(frame.row), frame, unit, &flow.sums);
}

/// The part of [`charge`] that is for the row and the unit.
#[inline(always)]
pub(super) fn charge_row(entry: &mut Entry, frame: &Frame, unit: Option<&Arc<Unit>>, sums: &Sums) {
    entry.own.add(sums);
    if frame.adoption.is_follower {
        entry.adopted += sums.allocated();
    }
    if let Some(unit) = unit.filter(|_| sums.allocated() != 0) {
        unit.add_bytes(frame.row, frame.adoption.floor, sums, &mut entry.unit_hint);
    }
}

/// The part that is for the timeline and for shared calls.
#[inline(never)]
fn charge_others(record: &mut Record, calls: &mut [OpenCall], flow: &Flow) {
    if let Some(timeline) = &mut record.timeline {
        timeline.charge(flow);
    }
    if let Some(open) = calls.iter_mut().rfind(|open| open.call.recording.id == record.id) {
        open.unpublished.extend(flow);
    }
}
