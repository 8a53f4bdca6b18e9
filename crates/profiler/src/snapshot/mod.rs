//! From what the threads have recorded to a report.
//!
//! This code only reads, so a report that is taken on the way changes no later one. It stops the
//! recorders just long enough to [`gather`] a copy, and works everything else out afterwards. The one
//! exception is [`restart`], for a profile that starts afresh.

mod gather;
mod holders;
mod restart;
mod rows;
mod settle;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, thread};

use regionscope_report::internal::{
    Cause, Extent, Footprint, Map, Notice, OpenPass, Origin, Record, Run, SiteFigures, Stack,
    ThreadFigures,
};
use regionscope_report::{Peak, RegionKey, Report, Track, TypeKey, Waste};
use regionscope_segment::process::pooled;
use regionscope_tally::malloc;

use self::gather::Gathered;
use self::rows::Draft;
use crate::flow::unsigned;
use crate::shared::{
    HAS_CLOCK, OTHER_REGIONS, OUTSIDE, ROOT_REGIONS, Recording, RegionId, TypeLabel,
};
use crate::thread::{interval, stop_all};

/// A report whose stacks are still addresses. It is uncounted memory.
pub(crate) struct Snapshot {
    #[cfg_attr(not(feature = "sites"), expect(dead_code, reason = "there are no stacks"))]
    recording: Arc<Recording>,
    draft: Draft,
    sites: Vec<Site>,
    /// The return addresses of each stack, and its frames once they have been looked up.
    #[cfg_attr(not(feature = "sites"), expect(dead_code, reason = "there are no stacks"))]
    addresses: Vec<Vec<usize>>,
    frames: Vec<Stack>,
    tracks: Vec<Track>,
    pub(crate) run: Run,
}

/// The figures of one stack, for a row of the draft or for one of its units.
struct Site {
    stack: usize,
    row: usize,
    unit: Option<String>,
    figures: SiteFigures,
}

/// Takes the figures of every thread, and if it `restarts`, has the profile start afresh. The caller
/// must be inside `uncounted`, and hold no thread's lock.
pub(crate) fn take(recording: &Arc<Recording>, restarts: bool, with_stacks: bool) -> Snapshot {
    let mut stopped = stop_all();
    let resident = stopped.read_resident(recording);
    if restarts {
        restart::settle_all(recording, &mut stopped);
    }
    let gathered = gather::gather(recording, &stopped, restarts, with_stacks);
    if restarts {
        restart::restart(recording, &mut stopped);
    }
    // The threads go on. After a restart, no other report may begin until this one has left what it carries over.
    stopped.threads.clear();
    let world = restarts.then_some(stopped);
    let mut snapshot = assemble(recording, gathered);
    if world.is_some() {
        *recording.carried.lock() = snapshot.draft.carried();
    }
    drop(world);
    snapshot.run.footprint.resident = resident.map(|resident| resident.current);
    snapshot
}

fn assemble(recording: &Arc<Recording>, mut all: Gathered) -> Snapshot {
    let mut draft = Draft::new(recording, &mut all);
    let (mut run, mut sites) = (Run::default(), draft.sites(&all));
    let allocated = all.by_thread.iter().map(|(_, sum)| unsigned(sum.own.allocated()));
    let mut threads = Vec::from_iter(
        allocated.map(|allocated| ThreadFigures { allocated, ..Default::default() }),
    );
    if !all.level.has_foreign_bytes {
        run.margin = holders::share_out(&all, &mut draft, &mut sites, &mut threads);
    }
    let threads = all.by_thread.iter().map(|(name, _)| name.clone()).zip(threads);
    run.by_thread = threads.filter(|(_, figures)| *figures != ThreadFigures::default()).collect();
    for &((row, region, label), ref tally) in &all.types {
        let key = (region_key(region, &all.region_names), type_key(label));
        draft.figures(row).types.entry(key).merge(tally);
    }
    let open =
        |(row, unit, bytes)| OpenPass { path: draft.path(row), unit, allocated: unsigned(bytes) };
    run.open = mem::take(&mut all.open).into_iter().map(open).collect();
    run.open.retain(|open| !open.path.is_empty());

    let flow = all.level.all.flow;
    let sequence = recording.reports.fetch_add(1, Relaxed);
    run.origin = Some(Origin { id: recording.run_id, sequence });
    (run.peak, run.peak_bound) = (peak(recording, &all, &draft), all.bound());
    [run.heap_peak, run.regions_peak, run.segment_peak] =
        [flow.peaks.heap, flow.peaks.regions, flow.peaks.segments].map(unsigned);
    let (live, profiler) = (unsigned(flow.sums.live()), Some(all.own_bytes as u64));
    run.footprint = Footprint { live, profiler, ..Footprint::default() };
    if let Some(log) = &all.resident {
        let (pool, footprint) = (pooled(), &mut run.footprint);
        (footprint.mapped, footprint.earlier_symbols) =
            (log.highest.mapped, recording.symbols.load(Relaxed));
        footprint.stack = log.highest.stack.saturating_sub(log.first.stack);
        let cached_now = pool.current().saturating_sub(unsigned(flow.sums.segments_live));
        footprint.cached = cached_now.max(pool.peak().saturating_sub(run.segment_peak));
        run.resident_peak = log.peak();
    }
    (run.threads, run.unfollowed) = (all.threads_in_passes, draft.unfollowed);
    for (&label, &[_, most]) in &all.type_levels.0 {
        *run.most_live.entry(type_key(label)) = unsigned(most);
    }
    run.site_interval = recording.options.sites.map(|most| interval(Some(most)));
    run.cut_short = thread::panicking().then_some(Cause::Panic);
    let wants_clock = recording.options.time || recording.options.spans > 0;
    let stuck = "A thread was stopped inside the profiler, so its figures are missing.";
    let notices = [
        (recording.room.has_run_out(), Notice::OutOfMemory),
        (wants_clock && !HAS_CLOCK, Notice::NoClock),
        (recording.is_process && flow.sums.heap_live < -all.lag().cast_signed(), Notice::BelowZero),
        (all.is_partial, Notice::Text(stuck.into())),
    ];
    run.notices.extend(notices.into_iter().filter(|it| it.0).map(|it| it.1));
    run.notices.extend(malloc::notice().map(|text| Notice::Text(text.into())));
    run.counts_malloc = malloc::is_counted();
    let mut addresses = Vec::from_iter(all.stacks.into_iter().map(|stack| stack.addresses));
    if !addresses.is_empty() {
        // This last one is for the remainders of units.
        addresses.push(Vec::new());
    }
    let (recording, tracks) = (Arc::clone(recording), all.tracks);
    Snapshot { recording, draft, sites, addresses, frames: Vec::new(), tracks, run }
}

/// The profile's peak, and how the regions' segments were used then.
fn peak(recording: &Recording, all: &Gathered, draft: &Draft) -> Option<Peak> {
    let level = &all.level;
    let live = Some(unsigned(level.all.flow.peaks.both)).filter(|&live| live > 0)?;
    // A level that is only carried over from earlier is no peak of this report.
    let has_allocated = all.rows.iter().any(|row| row.own.allocated() > 0);
    let row = level.row.or(has_allocated.then_some(OUTSIDE))?;
    let mut regions = Map::default();
    for (id, space) in (0..).zip(&all.regions_at_peak) {
        let [allocated, segments, tails, headers, left_behind] = space.map(unsigned);
        let free = segments.saturating_sub(allocated + tails + headers);
        let waste =
            Waste { allocated, left_behind: left_behind.min(allocated), tails, free, headers };
        if waste != Waste::default() {
            *regions.entry(region_key(id, &all.region_names)) = waste;
        }
    }
    let in_regions = regions.iter().map(|(_, waste)| waste.allocated).sum::<u64>();
    if level.has_foreign_bytes && in_regions < live {
        regions.entry(RegionKey::Other).allocated += live - in_regions;
    }
    Some(Peak {
        live,
        extent: if recording.is_process { Extent::Process } else { Extent::Profile },
        is_shared: draft.is_shared(row),
        path: draft.path(row),
        unit: Some(level.unit.clone()).filter(|unit| !unit.is_empty()),
        micros: level.micros,
        regions,
        caveat: None,
    })
}

fn type_key(label: TypeLabel) -> TypeKey {
    match label {
        TypeLabel::Named(name) => TypeKey::Named(name.into()),
        TypeLabel::Padding => TypeKey::Padding,
        TypeLabel::Other => TypeKey::Other,
    }
}

fn region_key(id: RegionId, names: &[String]) -> RegionKey {
    match id {
        ROOT_REGIONS => RegionKey::Root,
        OTHER_REGIONS => RegionKey::Other,
        _ => RegionKey::Named(names[id as usize - 2].clone()),
    }
}

impl Snapshot {
    /// Looks up the source lines of its stacks. That is slow, and needs much memory for a while.
    pub(crate) fn with_lines(self) -> Self {
        self.with_lines_from(false)
    }

    /// The same, for a caller that says whether it is inside the global allocator.
    #[cfg_attr(not(feature = "sites"), expect(unused, reason = "there are no stacks"))]
    pub(crate) fn with_lines_from(mut self, is_in_allocator: bool) -> Self {
        #[cfg(feature = "sites")]
        if !self.addresses.is_empty() {
            let addresses = Vec::from_iter(self.addresses.iter().map(Vec::as_slice));
            let resolved = if is_in_allocator {
                self.recording.resolver.resolve_in_allocator(&addresses)
            } else {
                self.recording.resolver.resolve(&addresses)
            };
            self.frames = resolved.stacks;
            self.run.footprint.symbols = Some(resolved.memory);
            self.recording.symbols.fetch_max(resolved.memory, Relaxed);
            self.run.notices.extend(resolved.notice.map(Notice::Text));
        }
        self
    }

    /// The report. It has no sites unless [`with_lines`](Self::with_lines) has looked them up.
    pub(crate) fn finish(mut self) -> Report {
        let (mut in_chunks, mut in_all) = (0, 0);
        for Site { stack, row, unit, figures } in self.sites {
            let Some(frames) = self.frames.get(stack) else { continue };
            if unit.is_none() {
                let package = frames.frames().next().and_then(|frame| frame.package.as_deref());
                in_chunks += if package == Some("bumpalo") { figures.heap.bytes } else { 0 };
                in_all += figures.allocated.bytes;
            }
            let row = &mut self.draft.rows[row].figures;
            let sites = unit.map_or(&mut row.sites, |unit| row.unit_sites.entry(unit));
            sites.add(frames.clone(), figures);
        }
        // Many programs have a small `Bump` in some dependency, which the patch would not help.
        self.run.notices.extend((in_chunks > in_all / 20).then_some(Notice::UnpatchedBumpalo));
        let rows = self.draft.into_rows();
        let is_blank = rows.is_empty()
            && self.run.notices.is_empty()
            && self.run.cut_short.is_none()
            && self.run.peak.is_none();
        let run = if is_blank { Run::default() } else { self.run };
        Record { rows, tracks: self.tracks, run }.finish()
    }
}
