//! What one thread has recorded for one profile. A report adds up the records of all threads.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use regionscope_report::internal::TypeTally;

use super::batch::Batch;
use super::census::{TypeChange, TypeLabel};
use super::known::KnownNames;
use super::names::ByThread;
use super::sampler::Sampler;
use super::timeline::Timeline;
use crate::flow::{Balance, Sums, add_each, raise};
use crate::shared::{
    CallTotals, Holder, Movement, NO_STACK, NodeKind, OTHER_REGIONS, OUTSIDE, ProfileId,
    ROOT_REGIONS, Recording, RegionId, RowId, STEP, Unit,
};

/// Stands for the row around the name of a region, among the known names.
const REGIONS: RowId = RowId::MAX;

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
    pub(crate) rise: i64,
    /// If it was ever a follower's outermost pass: the least depth to which the leader's rows were the
    /// same when a call opened and when it closed.
    pub(crate) lasted_within: Option<u16>,
    pub(crate) is_phase: bool,
    /// The row for other threads' work under this one, or 0 if the thread has not asked for it yet.
    meanwhile: RowId,
    pub(super) unit_hint: u32,
}

/// One thread's part of the regions of one name.
#[derive(Clone, Default)]
pub(crate) struct RegionEntry {
    pub(crate) allocated: Balance<1>,
    /// Segments, tails, headers and the bytes left behind.
    pub(crate) space: Balance<4>,
}

impl Entry {
    /// One that has only these sums.
    pub(crate) fn of(row: RowId, own: Sums, is_follower: bool) -> Self {
        Self { row, own, adopted: if is_follower { own.allocated() } else { 0 }, ..Self::default() }
    }
}

pub(crate) struct Record {
    pub(crate) id: ProfileId,
    pub(crate) recording: Arc<Recording>,
    /// Whether the profile reads the clock, and whether it has `types` or `sites`.
    pub(super) is_timed: bool,
    pub(super) has_detail: bool,
    /// By row. The outside row always has one.
    entries: Vec<Option<Box<Entry>>>,
    pub(super) names: KnownNames,
    pub(crate) batch: Batch,
    /// Each call that has closed after taken reports found it open: its row, its ticket and their number.
    pub(crate) resumed: Vec<(RowId, u64, i64)>,
    /// How the level has moved since the thread last published it, and that level of all threads.
    pub(crate) unpublished: Movement,
    pub(crate) published: Movement,
    /// How far it may move before it is published. With every request sampled, that is not at all.
    step: i64,
    /// How far it may rise without making a new peak.
    bar: i64,
    pub(super) sampler: Sampler,
    /// By the id of a name of regions.
    pub(crate) regions: Vec<RegionEntry>,
    pub(crate) types: HashMap<(RowId, RegionId, TypeLabel), TypeTally, FixedState>,
    /// The live bytes of each type, and the most that there have been.
    pub(crate) live_by_type: HashMap<TypeLabel, [i64; 2], FixedState>,
    pub(crate) timeline: Option<Box<Timeline>>,
    pub(super) by_thread: ByThread,
    pub(super) spare_unit: Option<Arc<Unit>>,
    /// How many units the running thread has opened, as far as that matters.
    pub(super) units: u8,
    /// The bytes that have gone to overflow rows: in all, and since a pass last got a row from there.
    pub(super) overflowed: [i64; 2],
    /// Whether a scope of another profile has taken the holders of some of its bytes.
    pub(crate) has_lent: bool,
    pub(crate) has_contexts: bool,
    /// The most bytes that the thread has had on lease at once.
    pub(crate) most_leased: usize,
    /// Marks it while a thread's frames are searched for each profile's innermost.
    pub(super) is_charged: bool,
    #[cfg(feature = "tracing")]
    pub(super) has_met_spans: bool,
}

impl Record {
    /// Samples are drawn from `seed`, and so repeat from run to run.
    pub(super) fn new(recording: Arc<Recording>, seed: u64) -> Option<Self> {
        let (room, mut entries) = (&recording.room, Vec::new());
        room.push(&mut entries, Some(room.boxed(Entry::default())?))?;
        Some(Self {
            id: recording.id,
            is_timed: recording.start.is_some(),
            has_detail: recording.options.census || recording.options.sites.is_some(),
            entries,
            names: KnownNames::new(room)?,
            batch: Batch::new(room)?,
            bar: 0,
            resumed: Vec::new(),
            unpublished: Movement::default(),
            published: Movement::default(),
            step: if recording.options.sites == Some(1) { 0 } else { STEP },
            sampler: Sampler::new(seed, recording.options.sites),
            regions: Vec::new(),
            types: HashMap::default(),
            live_by_type: HashMap::default(),
            timeline: Timeline::new(&recording),
            by_thread: ByThread::default(),
            spare_unit: None,
            units: 0,
            overflowed: [0; 2],
            has_lent: false,
            has_contexts: false,
            most_leased: 0,
            is_charged: false,
            #[cfg(feature = "tracing")]
            has_met_spans: false,
            recording,
        })
    }

    /// Counts a new unit, and returns how many came before it.
    #[inline(always)]
    pub(super) fn count_unit(&mut self) -> u8 {
        let before = self.units;
        self.units = before.saturating_add(1);
        before
    }

    /// If there is no room for a new entry, this is the outside row's.
    #[inline(always)]
    pub(super) fn entry(&mut self, row: RowId) -> &mut Entry {
        if self.entries.get(row as usize).is_none_or(Option::is_none) {
            return self.add_entry(row);
        }
        self.entries[row as usize].get_or_insert_default()
    }

    #[cold]
    fn add_entry(&mut self, row: RowId) -> &mut Entry {
        let (room, rows) = (&self.recording.room, self.recording.rows.lock());
        let (parent, depth, kind) = (rows[row].parent, rows[row].depth, rows[row].kind);
        let missing = (row as usize + 1).saturating_sub(self.entries.len());
        let entry = room.note(self.entries.try_reserve(missing));
        let entry =
            entry.and_then(|()| room.boxed(Entry { row, parent, depth, kind, ..Entry::default() }));
        let Some(entry) = entry else { return self.entries[0].get_or_insert_default() };
        self.entries.resize_with(self.entries.len() + missing, || None);
        self.entries[row as usize].insert(entry)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().flatten().map(|entry| &**entry)
    }

    /// Asks the shared tree for the row of a call of `name` in the row `around`, and says whether it is an overflow row.
    #[cold]
    pub(super) fn find_row(&mut self, around: RowId, name: &str) -> Option<(RowId, bool)> {
        let (room, mut rows) = (&self.recording.room, self.recording.rows.lock());
        let row = rows.pass_in(around, name, room)?;
        let is_overflow = rows[row].kind == NodeKind::Overflow;
        if !is_overflow {
            self.names.insert(around, name, row, room);
        }
        Some((row, is_overflow))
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

    #[inline(always)]
    pub(super) fn holder(&self, row: RowId) -> Holder {
        Holder {
            profile: self.id,
            epoch: self.recording.epoch.load(Relaxed),
            row,
            stack: NO_STACK,
            thread: self.by_thread.name,
        }
    }

    /// The row of one of this profile's holders. Bytes from before it started afresh are in no pass.
    #[inline(always)]
    pub(crate) fn row_of(&self, holder: Holder) -> RowId {
        if holder.epoch == self.recording.epoch.load(Relaxed) { holder.row } else { OUTSIDE }
    }

    /// Changes what a holder has, by bytes that are certain and by an estimate.
    #[inline(always)]
    pub(super) fn hold(&mut self, holder: Holder, bytes: [i64; 2]) {
        let peak = self.recording.level.peak_number();
        self.entry(self.row_of(holder)).held.add(peak, bytes);
        if holder.thread != 0 {
            self.by_thread.hold(holder.thread, peak, bytes);
        }
    }

    /// Whether the level has moved so far, or so high, that the other threads must know.
    #[inline(always)]
    pub(super) fn must_publish(&self) -> bool {
        let own = &self.unpublished.flow;
        own.peaks.both > self.bar
            || (own.sums.live() + self.step).cast_unsigned() > 2 * self.step.cast_unsigned()
    }

    pub(super) fn note_published(&mut self, all: Movement) {
        (self.bar, self.published) = (all.flow.peaks.both - all.flow.sums.live(), all);
    }

    #[inline(always)]
    pub(super) fn region_id(&mut self, name: Option<&str>) -> RegionId {
        name.map_or(ROOT_REGIONS, |name| {
            self.names.get(REGIONS, name).unwrap_or_else(|| self.find_region(name))
        })
    }

    #[cold]
    fn find_region(&mut self, name: &str) -> RegionId {
        let id = self.recording.region_id(name).unwrap_or(OTHER_REGIONS);
        self.names.insert(REGIONS, name, id, &self.recording.room);
        id
    }

    #[inline(always)]
    pub(super) fn region(&mut self, id: RegionId) -> Option<&mut RegionEntry> {
        if self.regions.len() <= id as usize {
            self.add_regions_up_to(id as usize);
        }
        self.regions.get_mut(id as usize)
    }

    #[cold]
    fn add_regions_up_to(&mut self, index: usize) {
        let reservation = self.regions.try_reserve(index + 1 - self.regions.len());
        if self.recording.room.note(reservation).is_some() {
            self.regions.resize(index + 1, RegionEntry::default());
        }
    }

    pub(super) fn change_type(&mut self, row: RowId, region: RegionId, change: TypeChange) {
        let reservation = self.types.try_reserve(1).and(self.live_by_type.try_reserve(1));
        if change.bytes == 0 || self.recording.room.note(reservation).is_none() {
            return;
        }
        let tally = self.types.entry((row, region, change.label)).or_default();
        tally.count += change.blocks;
        let bytes = change.bytes.unsigned_abs() as u64;
        if change.bytes > 0 {
            tally.allocated += bytes;
        } else if change.is_filled {
            tally.allocated = tally.allocated.saturating_sub(bytes);
        } else {
            tally.released += bytes;
        }
        let [live, most] = self.live_by_type.entry(change.label).or_default();
        *live += change.bytes as i64;
        raise(most, *live);
    }

    /// The padding that a row has left in the regions of one name.
    pub(super) fn padding(&self, row: RowId, region: RegionId) -> usize {
        self.types.get(&(row, region, TypeLabel::Padding)).map_or(0, |it| it.allocated as usize)
    }

    /// Forgets what a taken report has. What is still held is then the outside row's.
    pub(crate) fn restart(&mut self) {
        let mut outside = Entry::default();
        self.entries().for_each(|entry| add_each(&mut outside.held.now, entry.held.now));
        self.entries.truncate(1);
        *self.entry(OUTSIDE) = outside;
        self.by_thread.restart();
        self.names.clear();
        self.batch.clear();
        self.resumed.clear();
        self.types.clear();
        self.live_by_type.values_mut().for_each(|[live, most]| *most = 0.max(*live));
        let all = self.recording.level.state.lock().all;
        self.note_published(all);
        self.overflowed = [0; 2];
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let entries = size_of_val(&*self.entries) + self.entries().map(size_of_val).sum::<usize>();
        let timeline = self.timeline.as_ref().map_or(0, |timeline| timeline.heap_bytes());
        // The batch and the known names take about 16 kB each.
        size_of::<Self>() + (32 << 10) + entries + self.types.allocation_size() + timeline
    }
}
