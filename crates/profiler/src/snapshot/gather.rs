//! Copying what all threads have of one profile, with what each has done since it last charged a scope.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use regionscope_report::Track;
use regionscope_report::internal::{Map, TypeTally};

use crate::flow::{Flow, Peaks, Sums, add_each, unsigned};
use crate::shared::{
    self, Call, CallState, CallTotals, Holder, LevelState, OUTSIDE, Recording, RegionId,
    ResidentLog, RowId, Rows, STEP, StackEntry, TypeLabel, TypeLevels, Unit, Work, samples,
};
use crate::thread::{Entry, FrameKind, Record, Stack, Stopped, ThreadState, add_heap};

/// Which threads have allocated more than a little in a row.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Workers {
    #[default]
    None,
    One(u64),
    Several,
}

impl Workers {
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// The sum of all threads' entries for one row. Held bytes are those that are certain, and an estimate.
#[derive(Clone, Default)]
pub(super) struct RowSum {
    pub(super) own: Sums,
    pub(super) adopted: i64,
    pub(super) totals: CallTotals,
    pub(super) held_at_peak: [i64; 2],
    pub(super) held_at_end: [i64; 2],
    pub(super) rise: Peaks,
    /// The peaks of the calls for which that rise was not measured.
    pub(super) unled: Peaks,
    pub(super) lasted_within: Option<u16>,
    pub(super) is_phase: bool,
    /// Whether the thread that started the profile has had a call of it.
    pub(super) has_starter: bool,
    pub(super) open_scopes: Map<u64, i64>,
    pub(super) workers: Workers,
}

impl RowSum {
    /// The level's rise is measured throughout a call only on the starter, or in a phase.
    fn note_lead(&mut self, record: &Record, is_phase: bool, peaks: &Peaks) {
        if !record.is_starter && !is_phase {
            self.unled.raise(peaks);
        }
    }

    fn note_adoption(&mut self, lasted_within: Option<u16>) {
        self.lasted_within = self.lasted_within.into_iter().chain(lasted_within).min();
    }
}

pub(super) struct Gathered {
    pub(super) tree: Rows,
    /// By the id of a row.
    pub(super) rows: Vec<RowSum>,
    pub(super) level: LevelState,
    pub(super) peak_number: u64,
    pub(super) resident: Option<ResidentLog>,
    pub(super) stacks: Vec<StackEntry>,
    /// By the id of a name, what its threads have allocated and hold, as if they were a row.
    pub(super) by_thread: Vec<(String, RowSum)>,
    pub(super) region_names: Vec<String>,
    /// By the id of a name: the allocated bytes, and the rest of the space.
    pub(super) regions_at_peak: Vec<[i64; 5]>,
    /// This has the entries of each thread in turn.
    pub(super) types: Vec<((RowId, RegionId, TypeLabel), TypeTally)>,
    pub(super) type_levels: TypeLevels,
    pub(super) tracks: Vec<Track>,
    /// The innermost open pass of each thread or task, with its unit and its bytes so far.
    pub(super) open: Vec<(RowId, Option<String>, i64)>,
    /// How many threads have allocated or freed, and how many have allocated in a pass.
    pub(super) threads: u64,
    pub(super) threads_in_passes: u64,
    most_leased: u64,
    pub(super) has_lent: bool,
    pub(super) lent: Sums,
    /// Whether any of its threads has made a context, for this profile or for another.
    pub(super) has_contexts: bool,
    pub(super) own_bytes: usize,
    pub(super) is_partial: bool,
    /// Whether the profile has never started afresh.
    pub(super) is_first: bool,
    pub(super) carried: Map<u64, Work>,
}

/// One thread and its record.
struct Part<'a> {
    state: &'a ThreadState,
    record: &'a Record,
    /// What it has not yet charged to a scope.
    uncharged: Flow,
    /// What its regions have that is not in its record: the changes of [`Record::regions`], and their holders.
    unposted: Vec<(Holder, [i64; 5])>,
}

/// For each shared call, a copy of its state, and whether it is known not to be an innermost pass.
type SharedCalls = Map<*const Call, (CallState, bool)>;

/// If the profile `restarts`, the threads have just been charged. A request that one has finished since then will
/// be charged in the next report, and so is left out of this one.
pub(super) fn gather(
    recording: &Arc<Recording>,
    stopped: &Stopped,
    restarts: bool,
    with_stacks: bool,
) -> Gathered {
    let (tree, stacks) = (recording.rows.lock().clone(), recording.stacks.lock());
    let mut all = Gathered {
        rows: vec![RowSum::default(); tree.len()],
        level: recording.level.state.lock().clone(),
        peak_number: recording.level.peak_number(),
        resident: recording.resident.as_ref().map(|log| log.lock().clone()),
        stacks: if with_stacks { stacks.entries.clone() } else { Vec::new() },
        region_names: recording.region_names.lock().clone(),
        by_thread: recording
            .thread_names
            .lock()
            .iter()
            .map(|it| (it.clone(), RowSum::default()))
            .collect(),
        regions_at_peak: Vec::new(),
        types: Vec::new(),
        type_levels: recording.types.lock().clone(),
        tracks: Vec::new(),
        open: Vec::new(),
        threads: 0,
        threads_in_passes: 0,
        most_leased: 0,
        has_lent: false,
        lent: Sums::default(),
        has_contexts: false,
        own_bytes: tree.heap_bytes() + stacks.heap_bytes() + samples::own_bytes(),
        is_partial: stopped.is_partial,
        is_first: recording.epoch.load(Relaxed) == 0,
        carried: recording.carried.lock().clone(),
        tree,
    };
    // Any thread may have a new peak to add, and what is held is read as of the last.
    let parts = Vec::from_iter(
        stopped.threads.iter().filter_map(|state| all.add_level(recording, state, restarts)),
    );
    let (calls, mut shared) = (recording.calls.all(), SharedCalls::default());
    for call in &calls {
        shared.entry(Arc::as_ptr(call)).0 = *call.state.lock();
    }
    let now = recording.now();
    for part in &parts {
        all.add_record(part, now);
        all.add_open_rises(part, &mut shared);
        part.state.stacks().for_each(|stack| part.add_unpublished(stack, &mut shared));
    }
    for part in &parts {
        part.state.stacks().for_each(|stack| all.add_open_scopes(part, stack, &mut shared));
    }
    all.add_shared_calls(&calls, &mut shared);
    // A call gives its unit its size only when nothing refers to it any more.
    let mut of_calls = Map::<*const Unit, Vec<_>>::default();
    for call in &calls {
        let largest_call = shared.entry(Arc::as_ptr(call)).0.flow.sums.allocated();
        let part = shared::Part { row: call.row, largest_call, ..Default::default() };
        call.unit.iter().for_each(|unit| of_calls.entry(Arc::as_ptr(unit)).push(part));
    }
    for unit in units_of(recording, stopped) {
        let is_current = |it: &&Part<'_>| {
            it.state.stack.unit(recording.id).is_some_and(|own| Arc::ptr_eq(own, &unit))
        };
        let more = parts.iter().filter(is_current).flat_map(|it| &it.record.in_unit);
        let more = more.chain(&*of_calls.entry(Arc::as_ptr(&unit)));
        unit.record_so_far(&Vec::from_iter(more.copied()), &mut all.tree);
    }
    all
}

/// Each unit of the profile that has not ended.
pub(super) fn units_of(recording: &Recording, stopped: &Stopped) -> Vec<Arc<Unit>> {
    let open =
        stopped.threads.iter().flat_map(|state| state.stacks()).flat_map(|stack| &stack.units);
    let private = open.filter(|it| it.profile == recording.id && !it.unit.state.lock().is_listed);
    recording.units.all().into_iter().chain(private.map(|open| Arc::clone(&open.unit))).collect()
}

impl Part<'_> {
    /// What the innermost frame of the profile in `stack` has not been charged.
    fn uncharged_in(&self, stack: &Stack) -> Flow {
        let is_charged = ptr::eq(stack, &self.state.stack) && !self.state.is_aside;
        if is_charged && stack.innermost(self.record.id()).is_some() {
            self.uncharged
        } else {
            Flow::default()
        }
    }

    fn add_unpublished(&self, stack: &Stack, shared: &mut SharedCalls) {
        let Some(open) = stack.call(self.record.id()) else { return };
        let mut flow = open.unpublished;
        flow.extend(&self.uncharged_in(stack));
        for call in open.call.lineage() {
            call.add_to(&mut shared.entry(call).0, &flow, self.state.number);
        }
    }
}

impl Gathered {
    /// How much the threads together may have left unpublished.
    fn unpublished(&self) -> u64 {
        2 * STEP.cast_unsigned() * self.threads
    }

    /// How far a level that several threads share may lag behind them.
    pub(super) fn lag(&self) -> u64 {
        if self.threads > 1 { self.unpublished() } else { 0 }
    }

    /// How far a peak of heap and regions together may be off.
    pub(super) fn bound(&self) -> u64 {
        self.most_leased + self.lag()
    }

    /// How far the level's rise during one call may be off. Even a lone thread publishes its level late.
    pub(super) fn bound_of_rise(&self) -> i64 {
        (self.most_leased + self.unpublished()).cast_signed()
    }

    /// Adds to the level what a thread has not published.
    fn add_level<'a>(
        &mut self,
        recording: &Recording,
        state: &'a ThreadState,
        restarts: bool,
    ) -> Option<Part<'a>> {
        let record = state.records.get(recording.id)?;
        let unposted = state.accounts.unposted(record);
        let mut part = Part { state, record, uncharged: state.pending, unposted };
        let (mut movement, mut reader) = (record.unpublished, state.reader);
        if !restarts && !reader.is_current(state.tally) {
            let change = reader.read_running(state.tally);
            add_heap(&mut part.uncharged, &change);
            if state.feeds(recording.id) {
                movement.move_heap(change.peak, change.retained, &record.publisher.seen, recording);
            }
        }
        for account in state.accounts.leased() {
            let used = account.lease.peek();
            let (most, live) = account.beyond_charged(used);
            part.uncharged.use_regions(most, live, used.released);
            if [account.profile, state.process].contains(&recording.id) {
                movement.flow.move_regions(most, live);
            }
        }
        let (mut by, place) = (record.publisher, state.stack.place(record.id()));
        self.peak_number += u64::from(self.level.add(&movement, &mut by, place, recording));
        Some(part)
    }

    fn add_record(&mut self, part @ Part { state, record, .. }: &Part<'_>, now: u64) {
        let (peak, recording) = (self.peak_number, &*record.recording);
        let mut entries = Vec::from_iter(record.entries().cloned());
        let uncharged = part.uncharged_in(&state.stack);
        if let Some(frame) = state.stack.innermost(record.id()).map(|it| &state.stack.frames[it]) {
            let mut entry = Entry::default();
            entry.row = frame.row;
            entry.add_own(&uncharged.sums, frame.adoption);
            entries.push(entry);
        }
        for entry in &entries {
            let row = &mut self.rows[entry.row as usize];
            row.own.add(&entry.own);
            row.adopted += entry.adopted;
            row.totals.add(&entry.totals);
            row.totals.peaks.raise(&entry.of_starter);
            add_each(&mut row.held_at_peak, entry.held.at_peak(peak));
            add_each(&mut row.held_at_end, entry.held.now);
            row.rise.raise(&entry.rise);
            row.note_lead(record, entry.is_phase, &entry.totals.peaks);
            row.note_adoption(entry.lasted_within);
            row.is_phase |= entry.is_phase;
            row.has_starter |= state.number == recording.starter && entry.totals.calls > 0;
            if entry.own.allocated() > STEP {
                row.workers = row.workers.and(Workers::One(state.number));
            }
        }
        for (name, entry) in record.thread_entries(uncharged.sums.allocated()) {
            if let Some((_, sum)) = self.by_thread.get_mut(name as usize) {
                sum.own.heap += entry.allocated;
                add_each(&mut sum.held_at_peak, entry.held.at_peak(peak));
                add_each(&mut sum.held_at_end, entry.held.now);
            }
        }
        let mut worked_in = entries.iter().filter(|entry| entry.own.allocated() > 0);
        self.threads += u64::from(entries.iter().any(|entry| entry.own != Sums::default()));
        let is_in_pass = |row: RowId| self.tree[row].depth > 0;
        self.threads_in_passes += u64::from(worked_in.any(|entry| is_in_pass(entry.row)));

        self.regions_at_peak.resize(self.region_names.len() + 2, Default::default());
        for (sum, region) in self.regions_at_peak.iter_mut().zip(&record.regions) {
            add_each(sum, region.at_peak(peak));
        }
        let is_at_peak = peak != recording.level.peak_number();
        for &(holder, change) in &part.unposted {
            let of_thread = self.by_thread.get_mut(usize::from(holder.thread)).map(|it| &mut it.1);
            for sum in of_thread.into_iter().chain([&mut self.rows[record.row_of(holder) as usize]])
            {
                sum.held_at_end[0] += change[0];
                sum.held_at_peak[0] += if is_at_peak { change[0] } else { 0 };
            }
            if is_at_peak {
                add_each(&mut self.regions_at_peak[usize::from(holder.region)], change);
            }
        }
        for (row, bytes, calls) in record.batch.iter() {
            self.tree[row].details.add_calls(bytes, calls, &recording.room);
        }
        for &(row, ticket, reports) in &record.resumed {
            *self.rows[row as usize].open_scopes.entry(ticket) = -reports;
        }
        self.types.extend(record.types.by_row.iter().map(|(&key, &tally)| (key, tally)));
        for (&label, &movement) in &record.types.unpublished.0 {
            self.type_levels.extend(label, movement, &recording.room);
        }
        if let Some(mut timeline) = record.timeline.clone() {
            timeline.charge(&uncharged);
            self.tracks.extend(timeline.into_track(
                now,
                unsigned(self.level.all.flow.sums.live()),
                recording,
            ));
        }
        self.most_leased += state.accounts.lists.most_leased as u64;
        self.has_lent |= record.has_lent;
        self.lent.add(&record.lent);
        self.has_contexts |= record.has_contexts;
        self.own_bytes += record.heap_bytes() + state.accounts.heap_bytes();
    }

    /// Gives the rows of the frames that a thread leads from how far the level has risen in those.
    fn add_open_rises(&mut self, Part { state, record, .. }: &Part<'_>, shared: &mut SharedCalls) {
        let mut inner = self.level.unread;
        let frames =
            state.stacks().flat_map(|stack| stack.frames.iter().map(move |it| (stack, it)));
        for (stack, frame) in frames.rev().filter(|it| it.1.profile == record.id()) {
            inner = *frame.level.unwrap_or_default().extend(&inner);
            if frame.leads {
                let watch = self.level.watches.iter().find(|watch| watch.0 == frame.ticket);
                let flow = watch.map_or(inner, |it| it.1);
                let lead = flow.ending_at(&self.level.all.flow.sums);
                match stack.call_of(frame.ticket) {
                    Some(open) => open
                        .call
                        .lineage()
                        .for_each(|call| shared.entry(call).0.add_lead(frame.ticket, lead)),
                    None => self.rows[frame.row as usize].rise.raise(&flow.peaks),
                }
            }
        }
    }

    /// Adds the scopes of one stack as if they closed now, without counting their calls.
    fn add_open_scopes(&mut self, part: &Part<'_>, stack: &Stack, shared: &mut SharedCalls) {
        let profile = part.record.id();
        let call = stack.call(profile).map(|open| Arc::as_ptr(&open.call));
        let mut inner = part.uncharged_in(stack);
        let frames = stack.frames.iter().rev().filter(|frame| frame.profile == profile);
        for (index, frame) in frames.enumerate() {
            let (row, mut flow) =
                (&mut self.rows[frame.row as usize], frame.flow.unwrap_or_default());
            if index == 0 || frame.kind == FrameKind::Pass {
                flow.extend(&inner);
            }
            inner = flow;
            row.is_phase |= frame.is_phase;
            row.has_starter |= part.record.is_starter;
            row.note_adoption(frame.adoption.host.map(|host| self.tree[host].depth));
            let is_private = frame.kind == FrameKind::Pass && !frame.is_shared;
            if is_private || frame.kind == FrameKind::Ground || frame.row == OUTSIDE {
                row.totals.peaks.raise(&flow.peaks);
                row.note_lead(part.record, frame.is_phase, &flow.peaks);
            }
            if is_private {
                *row.open_scopes.entry(frame.ticket) = 1;
            }
            let of_call = call.filter(|_| index == 0).and_then(|call| {
                let (state, is_covered) = shared.entry(call);
                (!mem::replace(is_covered, true) && !state.is_closed).then_some(state.flow)
            });
            let own = if is_private && index == 0 { Some(flow) } else { of_call };
            if let Some(flow) = own {
                let unit = stack.unit(profile).map(|unit| unit.name.clone());
                self.open.push((frame.row, unit, flow.sums.allocated()));
            }
        }
    }

    fn add_shared_calls(&mut self, calls: &[Arc<Call>], shared: &mut SharedCalls) {
        for call in calls {
            let (state, _) = *shared.entry(Arc::as_ptr(call));
            call.record(&state, &mut self.tree);
            if let Some(parent) = call.parent.as_ref().filter(|_| !state.is_closed) {
                shared.entry(Arc::as_ptr(parent)).1 = true;
            }
        }
        for call in calls {
            let (state, is_covered) = *shared.entry(Arc::as_ptr(call));
            if !state.is_closed {
                *self.rows[call.row as usize].open_scopes.entry(call.ticket) = 1;
            }
            if !state.is_closed && !is_covered {
                let unit = call.unit.as_ref().map(|unit| unit.name.clone());
                self.open.push((call.row, unit, state.flow.sums.allocated()));
            }
        }
    }
}
