//! The rows of a report, while their figures are being put together.

use std::{iter, mem};

use regionscope_report::internal::{
    self, Blocks, Figures, Held, MAX_DEPTH, Map, Mark, MemoryFigures, NOTABLE_RISE, Recorder,
    RowPath, SiteFigures,
};
use regionscope_report::{Row, RowKind};

use super::Site;
use super::gather::{Gathered, RowSum, Workers};
use super::settle::settle;
use crate::flow::{Kind, Peaks, raise, unsigned};
use crate::shared::{DEVIATIONS, Details, NodeKind, OUTSIDE, Recording, RowId, STEP, Work};

/// The index of the outside row, which also stands for the top of the tree.
pub(super) const TOP: usize = 0;

pub(super) struct Draft {
    /// Parents come before their children.
    pub(super) rows: Vec<DraftRow>,
    /// By the id of a recorded node, the index of the row that has its figures.
    indices: Vec<usize>,
    /// The bytes of followers that are under no pass of the leader's.
    pub(super) unfollowed: u64,
}

#[derive(Default)]
pub(super) struct DraftRow {
    kind: RowKind,
    name: String,
    parent: usize,
    depth: u16,
    pub(super) figures: Figures,
    /// Whether it is where it is because other threads ran it meanwhile, and whether a leader was there.
    is_adopted: bool,
    has_leader: bool,
    /// These have the rows nested in it too.
    work: Work,
    workers: Workers,
    /// What it had in earlier taken reports, during a call that this report has too.
    earlier: Work,
    /// How far the process's level rose during a call, and the most that one follower added meanwhile in no pass.
    rise: Peaks,
    of_one_follower: Peaks,
    /// The peaks of the calls that the rise may not cover.
    unled: Peaks,
    in_units: i64,
    has_units_inside: bool,
}

impl Draft {
    /// Settles the recorded tree. It may raise the level's peaks.
    pub(super) fn new(recording: &Recording, all: &mut Gathered) -> Self {
        let order = all.tree.in_order();
        let seats = settle(&all.tree, &order, &all.rows);
        let top = DraftRow { kind: RowKind::Outside, ..DraftRow::default() };
        let mut draft = Self { rows: vec![top], indices: vec![TOP; all.tree.len()], unfollowed: 0 };
        let mut by_name = Map::default();
        for &id in &order {
            let (node, seat, sum) = (&all.tree[id], seats[id as usize], &mut all.rows[id as usize]);
            let most_depth = seat.most_depth.min(MAX_DEPTH as u16);
            let around = draft.lineage(draft.index(seat.parent));
            let parent = { around }.find(|&it| draft.rows[it].depth <= most_depth).unwrap_or(TOP);
            let mut child = |kind| {
                let index = by_name.entry((parent, kind == RowKind::Pass, node.name.as_str()));
                if *index == TOP {
                    let (name, depth) = (node.name.clone(), draft.rows[parent].depth + 1);
                    draft.rows.push(DraftRow { kind, name, parent, depth, ..DraftRow::default() });
                    *index = draft.rows.len() - 1;
                }
                *index
            };
            let index = match node.kind {
                NodeKind::Outside => TOP,
                NodeKind::Meanwhile => draft.index(seat.parent),
                NodeKind::Pass => child(RowKind::Pass),
                NodeKind::Overflow => child(RowKind::Overflow),
            };
            draft.indices[id as usize] = index;
            let has_leader =
                if seat.is_adopted { parent != TOP } else { draft.rows[parent].has_leader };
            let row = &mut draft.rows[index];
            if node.kind == NodeKind::Meanwhile && index != TOP {
                row.of_one_follower.raise(&mem::take(&mut sum.totals.peaks));
            } else {
                row.unled.raise(&sum.unled);
                row.unled.raise(&node.details.of_shared_calls.peaks);
            }
            let mut figures = figures_of(sum, &node.details, recording);
            if let Some(log) = all.resident.as_ref().filter(|log| log.peak().is_some()) {
                let rises = log.rises.get(id as usize).copied().unwrap_or_default();
                // Only a leader reads resident memory, so what another thread's pass raised is unknown.
                let is_read = id == OUTSIDE || sum.has_starter || sum.is_phase || rises[0] > 0;
                [figures.resident_rise, figures.mapped_rise] =
                    rises.map(|rise| is_read.then_some(rise));
            }
            if node.kind == NodeKind::Meanwhile {
                row.work.unseen.add(&sum.own);
            } else {
                row.is_adopted |= seat.is_adopted;
                row.has_leader |= has_leader || sum.is_phase;
            }
            if has_leader {
                figures.self_adopted = unsigned(sum.adopted);
            } else {
                draft.unfollowed += unsigned(sum.adopted);
            }
            row.figures.merge(&figures);
            row.work.sums.add(&sum.own);
            row.workers = row.workers.and(sum.workers);
            row.rise.raise(&sum.rise);
            row.rise.raise(&node.details.rise);
            let carried = sum.open_scopes.iter().filter_map(|(ticket, _)| all.carried.get(ticket));
            row.earlier = carried.fold(row.earlier, |most, &it| {
                if it.sums.allocated() > most.sums.allocated() { it } else { most }
            });
            row.in_units += node.details.in_units;
            row.has_units_inside |= node.details.has_units_inside;
        }
        draft.add_up(all.bound_of_rise());
        draft.bound_peaks(recording, all);
        draft
    }

    /// Gives each row what the rows in it have, and corrects what its own calls could not know.
    fn add_up(&mut self, bound: i64) {
        for index in (1..self.rows.len()).rev() {
            let (before, [row, ..]) = self.rows.split_at_mut(index) else { continue };
            row.allow_for_other_threads(bound);
            let Work { sums, unseen } = row.work;
            // Units that are only around some small part of this pass say nothing of the pass.
            if (row.has_units_inside || unseen.allocated() > 0)
                && row.in_units < sums.allocated() / 2
            {
                (row.figures.growth, row.figures.worst_units) = Default::default();
            }
            if row.parent != TOP {
                let parent = &mut before[row.parent];
                parent.work.sums.add(&sums);
                parent.work.unseen.add(if row.is_adopted { &sums } else { &unseen });
                parent.workers = parent.workers.and(row.workers);
                parent.figures.add_rises(&row.figures);
                parent.figures.regions.retained += row.figures.regions.retained;
                if let Some((around, heap)) = parent.figures.heap.as_mut().zip(row.figures.heap) {
                    around.retained += heap.retained;
                }
            }
        }
    }

    /// No row can have had more of any kind of memory than the whole profile.
    ///
    /// A row's peak follows its own threads, and so is too high if another thread freed its blocks
    /// meanwhile. But the level may also be too low: by its bound, and in a plain profile by what is in
    /// doubt of its samples, or by what the scopes of another profile hold.
    fn bound_peaks(&mut self, recording: &Recording, all: &mut Gathered) {
        let (mut slack, mut lacking) = (all.bound().cast_signed(), Peaks::default());
        if !recording.is_process {
            slack += DEVIATIONS * all.level.variance_at_peak.max(0).isqrt();
            slack += if all.has_lent && !all.has_contexts { i64::MAX / 4 } else { 0 };
            lacking = Peaks { both: 0, ..all.lent.amounts() };
        }
        // Segments lag twice as far as bytes do.
        lacking.segments += all.lag().cast_signed();
        let most = &mut all.level.all.flow.peaks;
        let level = *most;
        for DraftRow { figures, .. } in &mut self.rows {
            // A call that spans taken reports may have had its peak in an earlier one.
            let slack = if all.is_first || figures.open_scopes.is_empty() { slack } else { 0 };
            // The level has a foreign arena's bytes as heap, and the row has them as a region's.
            let is_foreign = figures.marks.iter().any(|mark| mark == Mark::LowerBound);
            for (kind, peak) in peaks_of(figures) {
                let is_of_arena = is_foreign && matches!(kind, Kind::Regions | Kind::Segments);
                let room = slack + lacking[kind] + if is_of_arena { level.both } else { 0 };
                if peak.cast_signed() <= level[kind] + room {
                    raise(&mut most[kind], peak.cast_signed());
                }
            }
        }
        (most.heap, most.regions) = (most.heap.min(most.both), most.regions.min(most.both));
        for (kind, peak) in self.rows.iter_mut().flat_map(|row| peaks_of(&mut row.figures)) {
            *peak = unsigned(most[kind]).min(*peak);
        }
    }

    /// What the next report must know of the calls that are still open.
    pub(super) fn carried(&self) -> Map<u64, Work> {
        let mut carried = Map::default();
        for row in &self.rows {
            for &(ticket, _) in row.figures.open_scopes.iter().filter(|scope| scope.1 > 0) {
                *carried.entry(ticket) = row.so_far();
            }
        }
        carried
    }

    /// The index of the row that has the figures of the node with this id.
    pub(super) fn index(&self, id: RowId) -> usize {
        self.indices[id as usize]
    }

    pub(super) fn figures(&mut self, id: RowId) -> &mut Figures {
        &mut self.rows[self.indices[id as usize]].figures
    }

    fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(index), |&it| Some(self.rows[it].parent).filter(|&it| it != TOP))
    }

    pub(super) fn path(&self, id: RowId) -> RowPath {
        let step = |index: usize| (self.rows[index].kind, self.rows[index].name.clone());
        let mut path = Vec::from_iter(self.lineage(self.index(id)).map(step));
        path.reverse();
        path
    }

    /// Whether several threads have worked in the row that has this node.
    pub(super) fn is_shared(&self, id: RowId) -> bool {
        let row = &self.rows[self.index(id)];
        let is_beside_others = row.is_adopted && self.rows[row.parent].workers == Workers::Several;
        row.workers == Workers::Several || row.figures.peak_is_shared || is_beside_others
    }

    /// A site for each stack, in their order, and then those of the rows' units.
    pub(super) fn sites(&self, all: &Gathered) -> Vec<Site> {
        let mut sites = Vec::new();
        for (stack, entry) in all.stacks.iter().enumerate() {
            let mut figures = entry.figures;
            figures.stranded.bytes = unsigned(entry.stranded.at_peak(all.peak_number)[0]);
            // A line that resizes a block allocates only the difference, but its sample is of all of it.
            figures.temporary.bytes = figures.temporary.bytes.min(figures.heap.bytes);
            sites.push(Site { stack, row: self.index(entry.row), unit: None, figures });
        }
        for id in all.tree.in_order() {
            let row = self.index(id);
            let has_units = !self.rows[row].figures.worst_units.is_empty();
            let details = &all.tree[id].details;
            let named = details
                .unit_stacks
                .iter()
                .filter(|it| has_units && details.names_unit(&it.0, None));
            for (unit, stacks) in named {
                sites.extend(stacks.iter().map(|&(stack, bytes)| {
                    let figures =
                        SiteFigures { allocated: Blocks { bytes, count: 0 }, ..Default::default() };
                    // A unit's remainder has `NO_STACK`, and gets the empty stack after all the real ones.
                    Site {
                        stack: (stack as usize).checked_sub(1).unwrap_or(all.stacks.len()),
                        row,
                        unit: Some(unit.clone()),
                        figures,
                    }
                }));
            }
        }
        sites
    }

    /// The top-level rows, without those in which nothing has happened.
    pub(super) fn into_rows(mut self) -> Vec<Row> {
        let mut children = vec![Vec::new(); self.rows.len()];
        (1..self.rows.len()).for_each(|index| children[self.rows[index].parent].push(index));
        let mut rows = self.nested_rows(&children, TOP);
        let outside = mem::take(&mut self.rows[TOP].figures);
        // The total has the resident peak only if some row has a rise.
        let has_only_rise =
            outside.resident_rise.is_some() && rows.iter().all(|row| row.resident_rise().is_none());
        if has_happened(&outside) || ((is_holder(&outside) || has_only_rise) && !rows.is_empty()) {
            rows.push(internal::row(RowKind::Outside, String::new(), 0, outside, Vec::new()));
        }
        rows
    }

    fn nested_rows(&mut self, children: &[Vec<usize>], parent: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for &index in &children[parent] {
            let nested = self.nested_rows(children, index);
            let DraftRow { kind, name, figures, .. } = mem::take(&mut self.rows[index]);
            if has_happened(&figures) || is_holder(&figures) || !nested.is_empty() {
                let order = if kind == RowKind::Pass { rows.len() as u32 } else { 0 };
                rows.push(internal::row(kind, name, order, figures, nested));
            }
        }
        rows
    }
}

impl DraftRow {
    /// What it has in this report, and had in the earlier ones that split a call with this.
    fn so_far(&self) -> Work {
        let mut all = self.earlier;
        all.sums.add(&self.work.sums);
        all.unseen.add(&self.work.unseen);
        all
    }

    /// A call counts only its own thread and its contexts. With adopted work, its peak is how far the process's
    /// level rose meanwhile, and at most what it allocated.
    ///
    /// The level may lag by a `bound`, and within that one thread's peak says more. Threads that work for no
    /// pass move the level too, so a leader's own peak is lowered only by what its followers freed.
    fn allow_for_other_threads(&mut self, bound: i64) {
        let Work { sums, unseen } = self.so_far();
        let (figures, all) = (&mut self.figures, unsigned(sums.allocated()));
        let (seen, freed) = (figures.per_call.sum(), unseen.amounts().above(&unseen.levels()));
        let has_unseen = unseen.allocated() > 0 && (seen < all || !figures.open_scopes.is_empty());
        for (kind, peak) in peaks_of(figures) {
            let (own, rise) = (peak.cast_signed(), self.rise[kind]);
            let least = self.unled[kind].max(own - freed[kind].max(0));
            *peak = unsigned(own.min(rise + bound).max(least));
            if has_unseen {
                let rise = self.of_one_follower[kind].clamp(rise, rise + bound);
                *peak = unsigned(rise.min(sums.amounts()[kind])).max(*peak);
            }
        }
        figures.peak_is_shared |= freed.both > STEP;
        if !has_unseen {
            return;
        }
        figures.peak_is_shared |=
            all.saturating_sub(seen) > STEP.cast_unsigned() && unseen.allocated() > STEP;
        // One call has all the bytes. How several share them is not known.
        if figures.calls == 1 && figures.open_scopes.is_empty() {
            let mut only = Recorder::new();
            only.record(all);
            figures.per_call = only.snapshot();
        } else if seen < all - all / 100 {
            figures.per_call = Default::default();
        }
    }
}

/// A row's peak of each kind that it has.
fn peaks_of(figures: &mut Figures) -> impl Iterator<Item = (Kind, &mut u64)> {
    let Figures { peak, regions, heap, segment_peak, .. } = figures;
    [(Kind::Both, peak), (Kind::Regions, &mut regions.peak)]
        .into_iter()
        .chain(heap.as_mut().map(|heap| (Kind::Heap, &mut heap.peak)))
        .chain([(Kind::Segments, segment_peak.get_or_insert(0))])
}

fn has_happened(figures: &Figures) -> bool {
    let has_moved = |kind: &MemoryFigures| kind.self_allocated > 0 || kind.retained != 0;
    (figures.calls > 0 || figures.self_segment_bytes > 0 || figures.marks != Default::default())
        || !figures.open_scopes.is_empty()
        || !figures.types.is_empty()
        || !figures.growth.is_empty()
        || !figures.worst_units.is_empty()
        || figures.resident_rise > Some(NOTABLE_RISE)
        || iter::once(&figures.regions).chain(&figures.heap).any(has_moved)
}

fn is_holder(figures: &Figures) -> bool {
    figures.self_held.is_some_and(|held| held != Held::default())
}

fn figures_of(sum: &RowSum, details: &Details, recording: &Recording) -> Figures {
    let (own, mut totals) = (sum.own, sum.totals);
    totals.add(&details.of_shared_calls);
    // Only the calls that allocated were recorded.
    let mut recorder = details.per_call.clone();
    if let empty @ 1.. = totals.calls.saturating_sub(details.recorded_calls) {
        recorder.record_if_room(0, empty, |_| true);
    }
    let kind = |allocated, requests: Option<i64>, retained, peak| MemoryFigures {
        self_allocated: unsigned(allocated),
        self_requests: requests.map(unsigned),
        retained,
        peak: unsigned(peak),
    };
    let region_requests = recording.options.census.then_some(own.region_requests);
    let heap = kind(own.heap, Some(own.heap_requests), own.heap_live, totals.peaks.heap);
    Figures {
        calls: totals.calls,
        nanos: (recording.options.time && totals.calls > 0).then_some(totals.nanos),
        heap: recording.counts_heap.then_some(heap),
        regions: kind(own.regions, region_requests, own.regions_live, totals.peaks.regions),
        peak: unsigned(totals.peaks.both),
        peak_is_shared: details.shared_peak > 0 && details.shared_peak >= totals.peaks.both,
        self_segment_bytes: unsigned(own.segments),
        segment_peak: Some(unsigned(totals.peaks.segments)),
        per_call: recorder.snapshot(),
        worst_units: details.worst.iter().map(|(bytes, unit)| (unit.clone(), bytes.0)).collect(),
        open_scopes: sum.open_scopes.clone(),
        growth: details.growth.clone(),
        marks: totals.marks,
        ..Figures::default()
    }
}
