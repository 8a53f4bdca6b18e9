//! From a profile's state at one moment to a report.

mod holders;
mod peak;
mod rows;
mod settle;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::{mem, thread};

use regionscope_report::internal::{
    Cause, Footprint, Notice, OpenPass, Record, Run, Stack, TypeTally,
};
use regionscope_report::{RegionKey, Report, Track, TypeKey};
use regionscope_segment::process::resident;
use regionscope_tally::{Space, TypeLabel};

use self::rows::{Draft, StackFigures};
use crate::lane::{Lane, RegionSlot};
use crate::recording::{HAS_CLOCK, Recording, STEP, ScopeKind, StackEntry, lock, samples};
use crate::thread::{ProfiledThread, locked};

/// Why a report is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    /// The program asked for it, or has ended.
    Asked,
    /// The same, and the profile then starts afresh.
    Taken,
    /// The program knows nothing of it, so it must not change what later reports say.
    OnTheWay,
}

/// A report whose stacks are still addresses. It is uncounted memory.
pub(crate) struct Snapshot {
    draft: Draft,
    stacks: Vec<StackFigures>,
    /// The frames of each of those stacks, once they have been looked up.
    frames: Vec<Stack>,
    tracks: Vec<Track>,
    pub(crate) run: Run,
}

/// What the lanes have kept to themselves.
#[derive(Default)]
struct FromLanes {
    spaces: HashMap<RegionSlot, Space>,
    types: Vec<((u64, RegionSlot, TypeLabel), TypeTally)>,
    most_live: BTreeMap<TypeKey, u64>,
    tracks: Vec<Track>,
    lanes: i64,
    working_threads: u64,
    heap_bytes: usize,
}

impl FromLanes {
    fn add(&mut self, lane: &mut Lane, restarts: bool) {
        let recording = Arc::clone(&lane.recording);
        for (slot, space) in lane.regions.at_peak(recording.whole.peaks()) {
            let sum = self.spaces.entry(slot).or_default();
            *sum = sum.combine(space, usize::wrapping_add);
        }
        self.types.extend(lane.regions.types.iter().map(|(&key, &tally)| (key, tally)));
        for (&label, live) in &lane.regions.live_by_type {
            let most = self.most_live.entry(type_key(label)).or_default();
            *most = live.peak.cast_unsigned().max(*most);
        }
        self.tracks.extend(lane.timeline.as_mut().and_then(|it| it.read(restarts, &recording)));
        self.lanes += 1;
        self.working_threads += u64::from(lane.has_worked);
        self.heap_bytes += lane.heap_bytes();
        if restarts {
            lane.regions.restart();
            lane.forget_rows();
            lane.has_worked = false;
        }
    }
}

fn type_key(label: TypeLabel) -> TypeKey {
    match label {
        TypeLabel::Named(name) => TypeKey::Named(name.into()),
        TypeLabel::Padding => TypeKey::Padding,
        TypeLabel::Other => TypeKey::Other,
    }
}

fn region_key(slot: RegionSlot, names: &[String]) -> RegionKey {
    match slot {
        RegionSlot::Root => RegionKey::Root,
        RegionSlot::Named(index) => RegionKey::Named(names[index].clone()),
        RegionSlot::Other => RegionKey::Other,
    }
}

/// Takes the figures of every thread. The caller must be inside `uncounted`, and hold no lock.
pub(crate) fn take(recording: &Recording, occasion: Occasion) -> Snapshot {
    let (restarts, mut lanes) = (occasion == Occasion::Taken, FromLanes::default());
    let resident = recording.is_process.then(resident).flatten();
    let each_lane = |work: &mut dyn FnMut(&mut Lane)| {
        ProfiledThread::all().for_each(|it| _ = it.visit_lane(recording.id, &mut *work));
    };
    // Any thread may still have a new peak to publish, and the regions are read as of the last.
    each_lane(&mut Lane::flush);
    each_lane(&mut |lane| lanes.add(lane, restarts));
    let mut snapshot = locked(|| assemble(recording, lanes, occasion));
    let footprint = &mut snapshot.run.footprint;
    footprint.resident = resident.map(|resident| resident.current);
    snapshot.run.resident_peak = resident.and_then(|resident| recording.peak_resident(resident));
    snapshot
}

fn assemble(recording: &Recording, lanes: FromLanes, occasion: Occasion) -> Snapshot {
    let (calls, restarts) = (recording.shared_calls(), occasion == Occasion::Taken);
    let is_final = occasion != Occasion::OnTheWay;
    calls.iter().for_each(|call| call.update_row(is_final));
    let units = calls.iter().filter(|call| matches!(call.kind, ScopeKind::Unit { .. }));
    let ended = units.filter(|call| is_final && call.is_closed());
    ended.flat_map(|call| &call.place.unit).for_each(|unit| unit.finish());
    let holdings = samples::holdings(recording);
    let whole = recording.whole.read(restarts);
    let mut stacks = Vec::new();
    let mut draft = Draft::new(recording, restarts, &mut stacks);
    let names = lock(&recording.region_names).clone();
    for ((row, slot, label), tally) in lanes.types {
        draft.add_type(row, (region_key(slot, &names), type_key(label)), tally);
    }

    let mut run = Run::default();
    let open = Vec::from_iter(calls.iter().filter(|call| !call.is_closed()));
    let parents = HashSet::<_>::from_iter(open.iter().flat_map(|it| &it.parent).map(Arc::as_ptr));
    for call in open {
        let (ticket, place, flow) = call.with_scope(|it| (it.ticket, it.place.clone(), it.flow));
        if call.kind == ScopeKind::Pass {
            draft.note_open(place.row.id, ticket);
            restarts.then(|| call.note_reported());
        }
        if !parents.contains(&Arc::as_ptr(call)) && place.row.depth > 0 {
            let (path, allocated) =
                (draft.path(place.row.id), flow.allocated().max(0).cast_unsigned());
            run.open.push(OpenPass { path, unit: place.unit.map(|it| it.name.clone()), allocated });
        }
    }

    let listed = Vec::from_iter(lock(&recording.stacks).iter().cloned());
    let stack_bytes = |it: &Arc<StackEntry>| size_of::<StackEntry>() + size_of_val(&*it.addresses);
    let own =
        lanes.heap_bytes + holdings.heap_bytes + listed.iter().map(stack_bytes).sum::<usize>();
    stacks.extend(listed.into_iter().map(|stack| {
        let mut figures = *lock(&stack.figures);
        // A line that resizes a block allocates only the difference, but its sample is of all of it.
        figures.temporary.bytes = figures.temporary.bytes.min(figures.heap.bytes);
        StackFigures { row: draft.index(stack.row), stack, unit: None, figures }
    }));
    if !whole.has_foreign_bytes {
        run.margin = holders::share_out(&holdings, &whole, recording, &mut draft, &mut stacks);
    }
    if restarts {
        drop(calls);
        recording.forget_samples();
        lock(&recording.rows).prune(|row| lock(&row.totals).is_blank());
    }

    let flow = &whole.flow;
    let spaces = lanes.spaces.into_iter().map(|(slot, space)| (region_key(slot, &names), space));
    run.peak = peak::describe(&whole, spaces.collect(), recording, &draft);
    [run.heap_peak, run.regions_peak, run.segment_peak] =
        [flow.heap, flow.regions, flow.segments].map(|kind| kind.peak.cast_unsigned());
    let (live, profiler) = (flow.retained().max(0).cast_unsigned(), own + draft.heap_bytes);
    run.footprint = Footprint { live, profiler: Some(profiler as u64), ..Footprint::default() };
    (run.threads, run.most_live) = (lanes.working_threads, lanes.most_live);
    run.site_interval = recording.options.sites;
    run.cut_short = thread::panicking().then_some(Cause::Panic);
    let wants_clock = recording.options.time || recording.options.spans > 0;
    let notices = [
        (recording.room.has_run_out(), Notice::OutOfMemory),
        (wants_clock && !HAS_CLOCK, Notice::NoClock),
        // Running threads go on between one's reading and the next, which explains a little.
        (flow.heap.retained < -2 * STEP * (lanes.lanes - 1), Notice::BelowZero),
    ];
    run.notices.extend(notices.into_iter().filter(|it| it.0).map(|it| it.1));
    Snapshot { draft, stacks, frames: Vec::new(), tracks: lanes.tracks, run }
}

impl Snapshot {
    /// Looks up the source lines of its stacks. That is slow, and needs much memory for a while.
    #[cfg_attr(not(feature = "sites"), expect(unused_mut, reason = "there are no stacks"))]
    pub(crate) fn with_lines(mut self) -> Self {
        #[cfg(feature = "sites")]
        if !self.stacks.is_empty() {
            let addresses = Vec::from_iter(self.stacks.iter().map(|it| &it.stack.addresses[..]));
            let resolved = regionscope_stacks::resolve(&addresses);
            self.frames = resolved.stacks;
            self.run.footprint.symbols = Some(resolved.memory);
            self.run.notices.extend(resolved.notice.map(Notice::Text));
        }
        self
    }

    /// The report. It has no sites unless [`with_lines`](Self::with_lines) has looked them up.
    pub(crate) fn finish(mut self) -> Report {
        let (mut in_chunks, mut in_all) = (0, 0);
        for (StackFigures { row, unit, figures, .. }, frames) in
            self.stacks.into_iter().zip(self.frames)
        {
            if unit.is_none() {
                let package = frames.first().and_then(|frame| frame.package.as_deref());
                in_chunks += if package == Some("bumpalo") { figures.heap.bytes } else { 0 };
                in_all += figures.allocated.bytes;
            }
            let row = self.draft.figures(row);
            let sites = unit.map_or(&mut row.sites, |unit| row.unit_sites.entry(unit).or_default());
            sites.add(frames, figures);
        }
        // Many programs have a small `Bump` in some dependency, which the patch would not help.
        self.run.notices.extend((in_chunks > in_all / 20).then_some(Notice::UnpatchedBumpalo));
        let rows = self.draft.into_rows();
        let is_blank = rows.is_empty()
            && self.run.notices.is_empty()
            && self.run.cut_short.is_none()
            && self.run.peak.is_none();
        let run = if is_blank { Run::default() } else { mem::take(&mut self.run) };
        Record { rows, tracks: self.tracks, run }.finish()
    }
}
