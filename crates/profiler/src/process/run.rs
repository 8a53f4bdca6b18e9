//! The one run of a process profile that there can be at a time: its start, its report and its end.

use std::cell::RefCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use regionscope_region::ledger::set_process_census;
use regionscope_report::{Report, View};
use regionscope_segment::process::{Lock, at_exit, resident};
use regionscope_tally::{Tally, all_tallies, current_tally, process_level, regions, uncounted};

use super::StartError;
use super::lane::{Lane, LaneRef, charge_type};
use super::output::Output;
use super::snapshot::Snapshot;
use crate::{ENABLED, ProfileOptions};

struct Run {
    id: u64,
    options: ProfileOptions,
    output: Output,
    /// The lanes that have joined. Each takes its index as the seed of its samples.
    lanes: RefCell<Vec<&'static Lane>>,
}

struct Runs {
    current: Option<Run>,
    started: u64,
}

/// This is always locked before any lane.
static RUNS: Lock<Runs> = Lock::with_child_hook(Runs { current: None, started: 0 }, |runs| {
    if let Some(run) = &mut runs.current {
        run.lanes.get_mut().iter().for_each(|lane| lane.give_up_if_locked());
    }
});

/// The id of the current run, or 0. It is written only under the lock.
static RUNNING: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub(crate) fn is_running() -> bool {
    ENABLED && RUNNING.load(Relaxed) != 0
}

#[inline]
pub(super) fn id() -> Option<u64> {
    Some(RUNNING.load(Acquire)).filter(|&id| id != 0)
}

/// Sees to it that the calling thread has a lane, if a profile is running.
pub(crate) fn join_run() {
    if is_running() {
        LaneRef::current();
    }
}

#[cold]
pub(super) fn add_new_lane(tally: &'static Tally) {
    uncounted(|| RUNS.lock().current.as_ref().and_then(|run| run.lane(tally, true)));
}

impl Run {
    fn lane(&self, tally: &'static Tally, is_new: bool) -> Option<&'static Lane> {
        let lane = Lane::of(tally)?;
        if !lane.is_in(self.id) {
            let mut lanes = self.lanes.borrow_mut();
            lane.join(tally, self.id, &self.options, is_new, lanes.len());
            lanes.extend(lane.is_in(self.id).then_some(lane));
        }
        Some(lane)
    }

    fn snapshot(&self) -> Snapshot {
        let resident = resident();
        let copy = |tally| self.lane(tally, true)?.copy(tally);
        let recorders = all_tallies().filter_map(copy).collect();
        let live = process_level().max(0).cast_unsigned();
        Snapshot { recorders, live, resident, options: self.options.clone() }
    }
}

pub(super) fn start(options: ProfileOptions, prints: bool) -> Result<u64, StartError> {
    // The caller's options are freed before the counting starts, and the copy is never counted.
    let output = Output::new(&options, prints)?;
    let copies = uncounted(|| (options.clone(), output.clone()));
    drop((options, output));
    let id = uncounted(|| {
        let (mut runs, (options, output)) = (RUNS.lock(), copies);
        if runs.current.is_some() {
            return None;
        }
        if runs.started == 0 {
            at_exit(finish_at_exit);
        }
        runs.started += 1;
        let run = Run { id: runs.started, options, output, lanes: RefCell::default() };
        let own = current_tally().inspect(|tally| tally.share_level());
        own.into_iter().chain(all_tallies()).for_each(|tally| _ = run.lane(tally, false));
        set_process_census(run.options.census.then_some(charge_type));
        regions::set_counted(true);
        RUNNING.store(run.id, Release);
        Some(runs.current.insert(run).id)
    });
    let message = "a ProcessProfile is already running, and a process can have only one at a time";
    id.ok_or_else(|| StartError(message.into()))
}

pub(super) fn report(id: u64) -> Option<Report> {
    uncounted(|| {
        let snapshot = RUNS.lock().current.as_ref().filter(|run| run.id == id).map(Run::snapshot);
        snapshot.map(Snapshot::into_report)
    })
}

pub(super) fn view(id: u64) -> Option<View> {
    let view = |run: &Run| run.options.view().clone();
    // The caller will free the view counted, and nothing counted may be allocated under the lock.
    let own = uncounted(|| RUNS.lock().current.as_ref().filter(|run| run.id == id).map(view));
    let copy = own.clone();
    uncounted(|| drop(own));
    copy
}

/// Ends a run, unless it has ended already, and prints or saves its report.
pub(super) fn finish(id: u64) {
    uncounted(|| {
        let mut runs = RUNS.lock();
        let Some(run) = runs.current.take_if(|run| run.id == id) else { return };
        let snapshot = run.output.is_wanted().then(|| run.snapshot());
        RUNNING.store(0, Release);
        regions::set_counted(false);
        set_process_census(None);
        all_tallies().filter_map(Lane::of).for_each(Lane::leave);
        drop(runs);
        if let Some(snapshot) = snapshot {
            run.output.write(&snapshot.into_report(), run.options.view());
        }
    });
}

extern "C" fn finish_at_exit() {
    if let Some(id) = id() {
        finish(id);
    }
}
