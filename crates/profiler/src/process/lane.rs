//! One thread's part of the process's profile.
//!
//! A lane passes to a later thread with its tally, so short-lived threads need no more memory, and
//! there is no thread-local to destroy. Its lock is contended only while a report is taken. No
//! counted allocation and no user's code ever runs under that lock.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use regionscope_region::ledger::{Kind, Names, TypeCounts};
use regionscope_report::Mark;
use regionscope_tally::{Attachment, Tally, ThreadReader, current_tally, uncounted};

use super::run;
use crate::recorder::Recorder;
use crate::sites::Sampler;
use crate::{ProfileOptions, is_locked, lock};

/// Stands for the run of a lane that a fork has left locked for good.
const ORPHANED: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Lane {
    /// The id of the run that `state` is for. It is written only under the lock, or after a fork.
    run: AtomicU64,
    state: Mutex<Option<State>>,
}

struct State {
    recorder: Recorder,
    reader: ThreadReader,
    /// The tally's, when this lane was last used.
    generation: i64,
    sampler: Option<Sampler>,
}

impl Lane {
    #[inline]
    pub(super) fn of(tally: &'static Tally) -> Option<&'static Self> {
        tally.attachment(Attachment::Lane)
    }

    #[inline]
    pub(super) fn is_in(&self, run: u64) -> bool {
        self.run.load(Relaxed) == run
    }

    /// Joins a run. `is_new` says that the tally is younger than the run, so all of it counts.
    pub(super) fn join(
        &self,
        tally: &'static Tally,
        run: u64,
        options: &ProfileOptions,
        is_new: bool,
        seed: usize,
    ) {
        self.with_lock(|state| {
            let reader = if is_new { ThreadReader::default() } else { ThreadReader::start(tally) };
            let mut sampler = options.sites.map(|interval| Sampler::new(interval, seed));
            if let Some(sampler) = &mut sampler {
                sampler.follow_from(tally, if is_new { 0 } else { tally.sampled_bytes() });
            }
            let (recorder, generation) = (Recorder::new(options), tally.generation());
            *state = Some(State { recorder, reader, generation, sampler });
            self.run.store(run, Relaxed);
        });
    }

    /// A copy of the recorder, brought up to date, for any thread to report on.
    pub(super) fn copy(&self, tally: &Tally) -> Option<Recorder> {
        self.with_lock(|state| {
            let state = state.as_mut()?;
            state.charge_samples();
            let mut recorder = state.recorder.clone();
            state.reader.peek(tally).inspect(|change| recorder.charge_thread(change));
            if state.generation != tally.generation() {
                recorder.abandon_all(Mark::NeverClosed);
            }
            Some(recorder)
        })?
    }

    /// Frees what the lane has recorded.
    pub(super) fn leave(&self) {
        self.with_lock(|state| {
            self.run.store(0, Relaxed);
            *state = None;
        });
    }

    /// Gives the lane up if it or its sampler is locked. A forked child calls this while it has only
    /// one thread, so such a lock belongs to a thread that will never release it.
    pub(super) fn give_up_if_locked(&self) {
        let is_sampling = |state: &State| state.sampler.as_ref().is_some_and(Sampler::is_locked);
        if is_locked(&self.state) || lock(&self.state).as_ref().is_some_and(is_sampling) {
            self.run.store(ORPHANED, Relaxed);
        }
    }

    fn with_lock<R>(&self, work: impl FnOnce(&mut Option<State>) -> R) -> Option<R> {
        (!self.is_in(ORPHANED)).then(|| work(&mut lock(&self.state)))
    }
}

impl State {
    fn charge_samples(&mut self) {
        if let Some(sampler) = &self.sampler {
            self.recorder.charge_samples(sampler.take_samples());
        }
    }
}

/// A lane, during one run.
#[derive(Clone, Copy)]
pub(crate) struct LaneRef {
    tally: &'static Tally,
    lane: &'static Lane,
    run: u64,
}

impl PartialEq for LaneRef {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.lane, other.lane) && self.run == other.run
    }
}

impl LaneRef {
    /// The calling thread's lane, if a profile is running.
    #[inline]
    pub(crate) fn current() -> Option<Self> {
        let tally = current_tally()?;
        let (lane, run) = (Lane::of(tally)?, run::id()?);
        if !lane.is_in(run) {
            run::add_new_lane(tally);
        }
        Some(Self { tally, lane, run })
    }

    /// Charges what the thread has done since the last call, and then runs `work`. It does nothing
    /// once the run has ended.
    #[inline]
    pub(crate) fn record<R>(self, work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
        // A destructor that runs very late may find that its thread has handed the tally on.
        current_tally().filter(|&tally| ptr::eq(tally, self.tally))?;
        self.with_state(|state| {
            if let Some(change) = state.reader.read(self.tally) {
                state.recorder.charge_thread(&change);
                state.charge_samples();
            }
            if state.generation != self.tally.generation() {
                state.generation = self.tally.generation();
                state.recorder.abandon_all(Mark::NeverClosed);
            }
            work(&mut state.recorder)
        })
    }

    /// Runs `work` without a reading, so any thread may call this.
    #[inline]
    pub(crate) fn with_recorder<R>(self, work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
        self.with_state(|state| work(&mut state.recorder))
    }

    #[inline]
    fn with_state<R>(self, work: impl FnOnce(&mut State) -> R) -> Option<R> {
        uncounted(|| {
            let lane = self.lane;
            lane.with_lock(|state| state.as_mut().filter(|_| lane.is_in(self.run)).map(work))?
        })
    }
}

/// Takes one change in the census from a region on this thread.
pub(super) fn charge_type(names: &Names, holder: usize, kind: Kind, counts: TypeCounts) {
    if let Some(lane) = LaneRef::current() {
        lane.with_recorder(|recorder| recorder.charge_type(names, (holder, kind), counts));
    }
}
