//! What one thread has recorded for one profile. A report adds up the records of all threads.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use regionscope_tally::pause_counting;

use super::batch::Batch;
use super::known::KnownNames;
use super::names::ByThread;
use super::regions::TypeCounts;
use super::resident::Pace;
use super::sampler::{Sampler, Window};
use super::stack::{Adoption, Frame};
use super::timeline::Timeline;
use crate::flow::{Balance, Flow, Peaks, Sums, add_each};
use crate::shared::{
    CallTotals, Holder, Movement, NodeKind, OTHER_REGIONS, OUTSIDE, Part, Place, ProfileId,
    Publisher, ROOT_REGIONS, Recording, RegionId, RowId, STEP, ThreadNameId, Unit, push_within,
};

/// Stands for the row around the name of a region, among the known names.
const REGIONS: RowId = RowId::MAX;

/// How far a thread's segments may move before they are published. They move in larger steps than its bytes.
const SEGMENT_STEP: i64 = 4 * STEP;

/// One thread's part of one row.
#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub(crate) row: RowId,
    /// These three are copies of the node's, so that they can be read without its lock.
    pub(super) parent: RowId,
    pub(super) depth: u16,
    pub(super) kind: NodeKind,
    /// What was charged to the row itself, without nested rows.
    pub(crate) own: Sums,
    /// The part of the allocated bytes that the thread asked for as a follower.
    pub(crate) adopted: i64,
    pub(crate) totals: CallTotals,
    /// The bytes that the row holds for certain, and by estimate. A thread that frees what another
    /// allocated has less than none.
    pub(crate) held: Balance<2>,
    /// The most that the process's level rose during a call that other threads followed.
    pub(crate) rise: Peaks,
    /// The peaks of the starter's calls, once that has ended and left the record to a thread that does not lead.
    pub(crate) of_starter: Peaks,
    /// If it was ever a follower's outermost pass: the least depth to which the leader's rows were the
    /// same when a call opened and when it closed.
    pub(crate) lasted_within: Option<u16>,
    pub(crate) is_phase: bool,
    /// The row for other threads' work under this one, or 0 if the thread has not asked for it yet.
    meanwhile: RowId,
    /// Where the row's part was last put among those that the record has for the unit.
    unit_hint: u32,
    pub(super) pace: Pace,
}

impl Entry {
    #[inline(always)]
    pub(crate) fn add_own(&mut self, sums: &Sums, adoption: Adoption) {
        self.own.add(sums);
        if adoption.is_follower {
            self.adopted += sums.allocated();
        }
    }

    /// A stretch that a frame has spent in no pass counts like a call for the peak.
    #[inline(always)]
    pub(super) fn end_stretch(&mut self, frame: &mut Frame) {
        frame.flow.iter().for_each(|flow| self.totals.peaks.raise(&flow.peaks));
        frame.flow = None;
    }

    /// Adds to the row's part in a list that has room for one part of each row. If a `call` has ended, it had
    /// that many bytes in all. A stretch that only freed is left out, since it may have freed older bytes.
    #[inline(always)]
    pub(super) fn add_to_unit(
        &mut self,
        parts: &mut Vec<Part>,
        sums: &Sums,
        floor: u16,
        call: i64,
    ) {
        let (bytes, floor) = (sums.allocated(), floor.into());
        let retained = if bytes == 0 { 0 } else { sums.live() };
        let part =
            Part { row: self.row, floor, bytes, retained, largest_call: call, ..Part::default() };
        match parts.get_mut(self.unit_hint as usize) {
            Some(known) if known.row == self.row => known.add(&part),
            _ => {
                self.unit_hint = parts.len() as u32;
                push_within(parts, part);
            }
        }
    }
}

/// By row. The outside row always has one.
pub(super) struct Entries(Vec<Option<Box<Entry>>>);

impl Entries {
    #[inline(always)]
    pub(super) fn known(&mut self, row: RowId) -> Option<&mut Entry> {
        self.0.get_mut(row as usize)?.as_deref_mut()
    }

    /// Keeps the peaks so far apart from those of later threads.
    pub(super) fn end_lead(&mut self) {
        for entry in self.0.iter_mut().flatten() {
            entry.of_starter = std::mem::take(&mut entry.totals.peaks);
        }
    }
}

pub(crate) struct Record {
    pub(crate) recording: Arc<Recording>,
    /// Who holds what the thread asks for now, but for the row. It has the profile's id and epoch.
    pub(super) holder: Holder,
    /// Whether the profile reads the clock, and whether it has `types` or `sites`.
    pub(super) is_timed: bool,
    pub(super) has_detail: bool,
    /// Whether the thread started this profile of the process, and if not, whether the leader lists it.
    pub(crate) is_starter: bool,
    pub(super) is_listed: bool,
    pub(super) entries: Entries,
    entry_count: usize,
    pub(super) names: KnownNames,
    pub(crate) batch: Batch,
    /// Each call that has closed after taken reports found it open: its row, its ticket and their number.
    pub(crate) resumed: Vec<(RowId, u64, i64)>,
    /// How the level has moved since the thread last published it.
    pub(crate) unpublished: Movement,
    pub(crate) publisher: Publisher,
    /// The numbers of the latest peak just before and just after the level's latest [move](Self::begin_move).
    peaks_around: [u64; 2],
    /// How far it may move before it is published. With every request sampled, that is not at all.
    step: i64,
    /// How far it may rise without making a new peak.
    bar: i64,
    /// The lower of those two.
    ceiling: i64,
    pub(super) sampler: Sampler,
    pub(super) heap_window: Window,
    /// By the id of a name of regions: allocated bytes, segments, tails, headers and bytes left behind.
    pub(crate) regions: Vec<Balance<5>>,
    pub(crate) types: TypeCounts,
    pub(crate) timeline: Option<Box<Timeline>>,
    pub(super) by_thread: ByThread,
    /// What rows have taken for the innermost unit, and have not yet given it.
    pub(crate) in_unit: Vec<Part>,
    pub(super) spare_unit: Option<Arc<Unit>>,
    /// How many units the running thread has opened, as far as that matters.
    pub(super) units: u8,
    /// The bytes that have gone to overflow rows: in all, and since a pass last got a row from there.
    pub(super) overflowed: [i64; 2],
    /// Whether a scope of another profile has taken the holders of some of its bytes.
    pub(crate) has_lent: bool,
    /// What was done in such scopes, which a plain profile's level lacks.
    pub(crate) lent: Sums,
    pub(crate) has_contexts: bool,
    #[cfg(feature = "tracing")]
    pub(super) has_met_spans: bool,
}

impl Record {
    /// Samples are drawn from the number of the `thread`, and so repeat from run to run. The thread that
    /// started the profile always draws the same ones, whichever number it has.
    pub(super) fn new(recording: Arc<Recording>, thread: u64) -> Option<Self> {
        let (Recording { id, options, room, epoch, starter, .. }, mut entries) =
            (&*recording, Vec::new());
        room.push(&mut entries, Some(room.boxed(Entry::default())?))?;
        let mut in_unit = Vec::new();
        room.note(in_unit.try_reserve(1))?;
        Some(Self {
            holder: Holder { profile: *id, epoch: epoch.load(Relaxed), ..Holder::default() },
            is_timed: recording.start.is_some(),
            has_detail: options.census || options.sites.is_some(),
            is_starter: false,
            is_listed: false,
            entries: Entries(entries),
            entry_count: 1,
            names: KnownNames::new(room)?,
            batch: Batch::new(room)?,
            resumed: Vec::new(),
            unpublished: Movement::default(),
            publisher: Publisher { thread, ..Publisher::default() },
            peaks_around: [recording.level.peak_number(); 2],
            step: if options.sites == Some(1) { 0 } else { STEP },
            bar: 0,
            ceiling: 0,
            sampler: Sampler::new(if thread == *starter { 0 } else { thread }, options.sites),
            heap_window: Window::default(),
            regions: Vec::new(),
            types: TypeCounts::default(),
            timeline: Timeline::new(&recording),
            by_thread: ByThread::default(),
            in_unit,
            spare_unit: None,
            units: 0,
            overflowed: [0; 2],
            has_lent: false,
            lent: Sums::default(),
            has_contexts: false,
            #[cfg(feature = "tracing")]
            has_met_spans: false,
            recording,
        })
    }

    #[inline(always)]
    pub(crate) fn id(&self) -> ProfileId {
        self.holder.profile
    }

    /// If there is no room for a new entry, this is the outside row's.
    #[inline(always)]
    pub(super) fn entry(&mut self, row: RowId) -> &mut Entry {
        if self.entries.known(row).is_none() {
            return self.add_entry(row);
        }
        self.entries.known(row).expect("it has just been found")
    }

    #[cold]
    fn add_entry(&mut self, row: RowId) -> &mut Entry {
        let (room, rows) = (&self.recording.room, self.recording.rows.lock());
        let (parent, depth, kind) = (rows[row].parent, rows[row].depth, rows[row].kind);
        let entry = room.boxed(Entry { row, parent, depth, kind, ..Entry::default() });
        let has_room = room.grow_to(&mut self.entries.0, row as usize).is_some()
            && room
                .note(self.in_unit.try_reserve(self.entry_count + 1 - self.in_unit.len()))
                .is_some();
        match entry.filter(|_| has_room) {
            Some(entry) => {
                self.entry_count += 1;
                self.entries.0[row as usize].insert(entry)
            }
            None => self.entries.0[0].get_or_insert_default(),
        }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.0.iter().flatten().map(|entry| &**entry)
    }

    /// The row for a call of `name` in the row `around`, and whether it is an overflow row.
    pub(super) fn row_in(&mut self, around: RowId, name: &str) -> Option<(RowId, bool)> {
        if let Some(row) = self.names.get(around, name) {
            return Some((row, false));
        }
        let (room, mut rows) = (&self.recording.room, self.recording.rows.lock());
        let row = rows.pass_in(around, name, room)?;
        let is_overflow = rows[row].kind == NodeKind::Overflow;
        if !is_overflow {
            self.names.insert(around, name, row, room);
        }
        Some((row, is_overflow))
    }

    /// Adds the time of a call that began at `start`, and that so many taken `reports` found open.
    pub(super) fn end_call(&mut self, row: RowId, ticket: u64, start: u64, reports: i64) {
        self.entry(row).totals.nanos += self.recording.now().saturating_sub(start);
        if reports > 0 {
            self.recording.room.push(&mut self.resumed, (row, ticket, reports));
        }
    }

    /// The row for what other threads do while the leader is in `host`.
    pub(super) fn meanwhile_in(&mut self, host: RowId) -> RowId {
        let Entry { kind, meanwhile, row: host, .. } = *self.entry(host);
        if kind == NodeKind::Meanwhile || meanwhile != OUTSIDE {
            return if meanwhile == OUTSIDE { host } else { meanwhile };
        }
        let Recording { rows, room, .. } = &*self.recording;
        let row = rows.lock().child(host, NodeKind::Meanwhile, "", room).unwrap_or(OUTSIDE);
        self.entry(host).meanwhile = row;
        row
    }

    /// The row of one of this profile's holders. Bytes from before it started afresh are in no pass.
    #[inline(always)]
    pub(crate) fn row_of(&self, holder: Holder) -> RowId {
        if holder.epoch == self.holder.epoch { holder.row } else { OUTSIDE }
    }

    /// Must come before the level moves by bytes whose holders then change as of [`Self::peak_before_move`].
    pub(super) fn begin_move(&mut self) {
        self.peaks_around = [self.recording.level.peak_number(); 2];
    }

    /// The number of the last peak that came before that move. Other threads may have made more since. If the
    /// move made one itself, that has the bytes of a rise, and came before a fall.
    pub(super) fn peak_before_move(&self, is_rise: bool) -> u64 {
        self.peaks_around[usize::from(!is_rise)]
    }

    /// Changes what a holder has, by bytes that are certain and by an estimate.
    #[inline(always)]
    pub(super) fn hold(&mut self, holder: Holder, bytes: [i64; 2]) {
        self.hold_after(self.recording.level.peak_number(), holder, bytes);
    }

    /// The same, just after the `peak` with this number.
    #[inline(always)]
    pub(super) fn hold_after(&mut self, peak: u64, holder: Holder, [certain, estimated]: [i64; 2]) {
        let row = self.row_of(holder);
        match self.entries.known(row) {
            Some(entry) if holder.thread == 0 => entry.held.add(peak, [certain, estimated]),
            _ => self.hold_with_name(peak, row, holder.thread, certain, estimated),
        }
    }

    #[inline(never)]
    fn hold_with_name(
        &mut self,
        peak: u64,
        row: RowId,
        thread: ThreadNameId,
        certain: i64,
        estimated: i64,
    ) {
        // The usual code gets here too.
        let _resume = pause_counting();
        self.entry(row).held.add(peak, [certain, estimated]);
        if thread != 0 {
            self.by_thread.hold(thread, peak, [certain, estimated], &self.recording.room);
        }
    }

    /// Whether the other threads must know of what this one has done.
    #[inline(always)]
    pub(super) fn must_publish(&self) -> bool {
        self.has_level_moved_far() || self.have_segments_moved_far()
    }

    /// A region may take a large segment for few bytes, and another thread's peak must have that.
    #[inline(always)]
    pub(super) fn have_segments_moved_far(&self) -> bool {
        !(-SEGMENT_STEP..=SEGMENT_STEP).contains(&self.unpublished.flow.sums.segments_live)
    }

    /// Whether the live bytes have moved by a step, or may have made a peak. The holders of regions wait for
    /// this to be posted, so a rise of those must not hide behind a fall of the heap. Shared calls wait for it
    /// too, and must hear of a fall that a lift has made up for.
    #[inline(always)]
    pub(super) fn has_level_moved_far(&self) -> bool {
        let Flow { sums, peaks } = &self.unpublished.flow;
        peaks.both > self.bar
            || sums.live() > self.step
            || sums.live().min(sums.heap_live - self.unpublished.lifted) < -self.step
    }

    /// Whether that would still not be so after a rise by `most`, which ends `live` from where it began.
    #[inline(always)]
    pub(super) fn is_quiet_after(&self, most: i64, live: i64) -> bool {
        let level = self.unpublished.flow.sums.live();
        (most <= 0 || level + most <= self.bar)
            && (level + live + self.step).cast_unsigned() <= 2 * self.step.cast_unsigned()
    }

    #[inline(always)]
    pub(super) fn has_fallen_far(&self) -> bool {
        let sums = &self.unpublished.flow.sums;
        sums.live() + self.step < 0 || sums.segments_live < -SEGMENT_STEP
    }

    /// Whether the level may rise by this much without being published.
    #[inline(always)]
    pub(super) fn has_room_for(&self, rise: i64) -> bool {
        self.unpublished.flow.sums.live() + rise <= self.ceiling
    }

    /// Adds the thread's part to the profile's level, from this place, and returns that level.
    #[inline]
    pub(super) fn publish(&mut self, place: Place<'_>) -> i64 {
        let Self { unpublished, publisher, recording, .. } = self;
        self.peaks_around = recording.level.publish(unpublished, publisher, place, recording);
        self.unpublished = Movement::default();
        let Flow { sums, peaks } = &self.publisher.seen.flow;
        self.bar = peaks.both - sums.live();
        self.ceiling = self.bar.min(self.step);
        sums.live()
    }

    /// The whole profile's live bytes, as far as this thread knows them.
    #[inline(always)]
    pub(super) fn level(&self) -> i64 {
        self.recording.level.now.get() + self.unpublished.flow.sums.live()
    }

    #[inline(always)]
    pub(super) fn move_heap(&mut self, peak: i64, live: i64) {
        self.unpublished.move_heap(peak, live, &self.publisher.seen, &self.recording);
    }

    /// The id for the name of a region, if the thread has it at hand.
    #[inline(always)]
    pub(super) fn known_region(&self, name: Option<&str>) -> Option<RegionId> {
        let Some(name) = name else { return Some(ROOT_REGIONS) };
        self.names.get(REGIONS, name).map(|id| id as RegionId)
    }

    pub(super) fn region_id(&mut self, name: Option<&str>) -> RegionId {
        self.known_region(name).unwrap_or_else(|| self.find_region(name.unwrap_or_default()))
    }

    fn find_region(&mut self, name: &str) -> RegionId {
        let id = self.recording.region_id(name).unwrap_or(OTHER_REGIONS);
        self.names.insert(REGIONS, name, id.into(), &self.recording.room);
        id
    }

    /// Changes what the regions of one name have.
    #[inline]
    pub(super) fn change_regions(&mut self, id: RegionId, change: [i64; 5]) {
        self.change_regions_after(self.recording.level.peak_number(), id, change);
    }

    /// The same, just after the `peak` with this number.
    #[inline]
    pub(super) fn change_regions_after(&mut self, peak: u64, id: RegionId, change: [i64; 5]) {
        let found = match self.regions.get_mut(usize::from(id)) {
            None => self.recording.room.grow_to(&mut self.regions, id.into()),
            found => found,
        };
        if let Some(regions) = found {
            regions.add(peak, change);
        }
    }

    /// Forgets what a taken report has. What is still held is then the outside row's.
    pub(crate) fn restart(&mut self) {
        let mut outside = Entry::default();
        self.entries().for_each(|entry| add_each(&mut outside.held.now, entry.held.now));
        self.entries.0.truncate(1);
        self.entry_count = 1;
        *self.entry(OUTSIDE) = outside;
        self.by_thread.restart();
        self.names.clear();
        self.batch.clear();
        self.resumed.clear();
        self.types.by_row.clear();
        self.types.publish(&self.recording);
        self.publish((OUTSIDE, ""));
        self.holder.epoch = self.recording.epoch.load(Relaxed);
        self.overflowed = [0; 2];
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let entries =
            size_of_val(&*self.entries.0) + self.entries().map(size_of_val).sum::<usize>();
        let timeline = self.timeline.as_ref().map_or(0, |timeline| timeline.heap_bytes());
        // The batch takes 64 kB, and the known names about 16.
        size_of::<Self>() + (80 << 10) + entries + self.types.by_row.allocation_size() + timeline
    }
}
