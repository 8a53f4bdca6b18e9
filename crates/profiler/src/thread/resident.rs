//! When a leader reads resident memory, and which row gets a rise.
//!
//! A reading costs more than a scope does, so most short calls go unread. A rise therefore goes to the
//! innermost frame that was open at the reading before too, since it certainly happened in that one. To
//! that end each reading marks the open frames, and a marked frame takes another as it closes.
//!
//! A row's calls are read for as long as they are long or raise the peak, and otherwise ever more
//! seldom. Readings that other threads take meanwhile, by the clock, catch a long call among short ones.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use regionscope_segment::process::Resident;

use super::alarm;
use super::stack::{Frame, Stack};
use super::state::ThreadState;
use super::world::Stopped;
use crate::shared::{OUTSIDE, Recording, RowId};

/// A call is long if it takes this many times as long as a reading. Its two readings then add 0.2% at most.
const LONG: u32 = 1000;
/// After this many short calls in a row, the gap between read calls grows fourfold each time.
const PATIENCE: u32 = 8;

/// How one thread reads the calls of one row.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// How many calls to leave unread.
    skips: u32,
    short_calls: u32,
    /// When the open call becomes a long one.
    long_from: Option<Instant>,
}

impl Pace {
    /// Says whether a call goes unread.
    #[inline(always)]
    pub(super) fn skip(&mut self) -> bool {
        self.skips.checked_sub(1).map(|left| self.skips = left).is_some()
    }
}

impl ThreadState {
    fn pace(&mut self, row: RowId) -> Option<&mut Pace> {
        Some(&mut self.records.of(self.process)?.entry(row).pace)
    }

    /// The thread has begun to lead in a frame of this row.
    pub(super) fn read_resident_if_due(&mut self, row: RowId) -> Option<()> {
        if self.pace(row)?.skip() {
            return None;
        } else if self.process()?.resident.is_none() {
            return self.pace(row).map(|pace| pace.skips = u32::MAX);
        }
        let start = Instant::now();
        // A reading that finds a rise is paid for by the page faults behind that.
        let has_risen = self.read_resident(false).is_some_and(|(_, has_risen)| has_risen);
        let now = Instant::now();
        self.pace(row)?.long_from = Some(if has_risen { now } else { now + (now - start) * LONG });
        Some(())
    }

    /// The frame at `index`, which is marked, is about to leave the thread.
    #[cold]
    pub(super) fn read_at_end(&mut self, index: usize) {
        let has_risen = self.read_resident(false).is_some_and(|(_, has_risen)| has_risen);
        self.stack.frames[index].was_read = false;
        let Some(pace) = self.pace(self.stack.frames[index].row) else { return };
        let is_long = pace.long_from.take().map(|moment| Instant::now() >= moment);
        if has_risen || is_long == Some(true) {
            *pace = Pace::default();
        } else if is_long == Some(false) {
            pace.short_calls += 1;
            pace.skips = 4_u32.saturating_pow(pace.short_calls.saturating_sub(PATIENCE)) - 1;
        }
    }

    fn is_starter(&self) -> bool {
        self.records.get(self.process).is_some_and(|record| record.is_starter)
    }

    /// Returns the full reading and whether the peak has risen. Unless it `must`, it takes one only if a
    /// glance calls for it.
    fn read_resident(&mut self, must: bool) -> Option<(Resident, bool)> {
        let is_read_phase =
            |stack: &Stack| stack.frames.iter().any(|it| it.is_phase && it.was_read);
        // The starter does not lead while another thread is in a phase.
        let leads = self.process()?.lead.phase() == OUTSIDE || self.stacks().any(is_read_phase);
        let is_starter = self.is_starter();
        // The frames around a marked one are marked too, so a deep recursion is not walked again.
        let frames = self.stacks_mut().flat_map(|stack| &mut stack.frames).rev();
        let row = frames.filter(|it| it.leads && (is_starter || it.is_phase)).find_map(|frame| {
            frame.is_rare = true;
            std::mem::replace(&mut frame.was_read, true).then_some(frame.row)
        });
        let Recording { resident, lead, room, .. } = &**self.process()?;
        let row = match row {
            Some(row) if leads => row,
            None if is_starter => lead.phase(),
            _ => lead.row_around_phase(),
        };
        let mut log = resident.as_ref()?.lock();
        let before = log.highest.peak;
        let now = if must || log.may_have_risen() { log.read(row, room) } else { None }?;
        drop(log);
        // With no keeper to look at resident memory, this thread has the watch do so.
        if cfg!(windows) && !must && now.peak > before {
            alarm::MARK.store(-1, Relaxed);
            self.has_errands = true;
        }
        Some((now, now.peak > before))
    }
}

impl Stopped {
    /// Takes a reading on behalf of the leader of the process's profile.
    pub(crate) fn read_resident(&mut self, recording: &Recording) -> Option<Resident> {
        let (log, phase) = (recording.resident.as_ref()?, recording.lead.phase());
        let is_in_phase = |frame: &Frame| frame.is_phase && frame.row == phase;
        let rank = |state: &ThreadState| {
            (state.stacks().any(|stack| stack.frames.iter().any(is_in_phase)), state.is_starter())
        };
        let threads = self.threads.iter_mut().filter(|state| state.process == recording.id);
        match threads.max_by_key(|state| rank(state)) {
            Some(leader) => Some(leader.read_resident(true)?.0),
            None => log.lock().read(OUTSIDE, &recording.room),
        }
    }
}
