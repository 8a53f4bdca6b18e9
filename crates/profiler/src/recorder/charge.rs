//! Charging each kind of reading to the open scopes.

use regionscope_region::ledger::{Interval, Kind, Names, TypeCounts};
use regionscope_report::internal::Mark;
use regionscope_tally::{HeapChange, ThreadChange};

use super::Recorder;
use super::frame::{Bytes, Levels, Source};
use super::tree::{OUTSIDE, RowId};
use crate::sites::Samples;

impl Recorder {
    /// The fewest live bytes of a family that would be a new peak.
    #[inline]
    pub(crate) fn next_peak(&self) -> u64 {
        self.peak.highest.live.saturating_add(1)
    }

    /// The row of the innermost scope, which is charged for all that the thread does.
    #[inline]
    fn running_row(&self) -> RowId {
        self.stack.last().map_or(OUTSIDE, |top| top.row)
    }

    #[inline(always)]
    pub(crate) fn charge_family(&mut self, interval: &Interval<'_>) {
        self.room.ran_out |= interval.ran_out_of_memory;
        let mut allocated = interval.allocated;
        if let Some(shared) = interval.shared {
            self.charge_shared(shared.allocated, shared.segment_bytes, shared.retained);
            allocated |= shared.allocated;
        }
        let (row, unit_changes) = self.charge_regions(
            Source::Family(interval.family),
            Bytes { allocated: interval.allocated, segments: interval.segment_bytes },
            Levels::between(interval.live_before, interval.live, interval.most_live),
            interval.hit_limit,
        );
        // A level that is only carried over from an earlier report is no peak of this one.
        if allocated > 0 {
            let first_family = *self.first_family.get_or_insert(interval.family);
            self.saw_several_families |= first_family != interval.family;
            if self.offer_peak(interval.most_live, row, unit_changes) {
                self.peak.describe(interval, &mut self.room);
            }
        }
        if let Some(types) = interval.types {
            for (&(holder, kind), &counts) in types {
                self.census.charge(
                    &mut self.tree[row],
                    interval.names,
                    (holder, kind),
                    counts,
                    &mut self.room,
                );
            }
        }
    }

    #[cold]
    fn charge_shared(&mut self, allocated: u64, segments: u64, retained: i64) {
        let outside = &mut self.tree[OUTSIDE];
        outside.add_self_bytes(Bytes { allocated, segments });
        let levels = Levels { retained, peak: retained.max(0).cast_unsigned() };
        levels.add_to(&mut outside.figures.retained, &mut outside.figures.peak);
        self.shared.allocated += allocated;
        self.shared.segment_bytes += segments;
        self.shared.retained += retained;
    }

    /// Notes that roots were dropped which held these bytes, and these that were shared.
    #[cold]
    pub(crate) fn charge_dropped_roots(&mut self, [own, shared]: [i64; 2]) {
        let retained = &mut self.tree[OUTSIDE].figures.retained;
        *retained = retained.saturating_sub(own + shared);
        self.shared.retained -= shared;
    }

    /// Returns the row that was charged and, if that is a scope's, its count of unit changes.
    #[inline(always)]
    fn charge_regions(
        &mut self,
        source: Source,
        bytes: Bytes,
        levels: Levels,
        hit_limit: bool,
    ) -> (RowId, Option<u64>) {
        let own = self.stack.iter().rposition(|frame| frame.source == source);
        if let Some(index) = own {
            self.stack[index].add_levels(levels);
        }
        // Scopes inside an overflow scope have no frames, so it stands in for them all.
        let overflow = self.stack.last().filter(|top| top.overflowed).map(|_| self.stack.len() - 1);
        let (row, unit_changes) = match overflow.or(own) {
            Some(index) => {
                let frame = &mut self.stack[index];
                frame.add_bytes(bytes);
                if own != Some(index) {
                    frame.mark(Mark::OtherFamily);
                }
                if own.is_none() {
                    self.tree[frame.row].figures.retained_elsewhere += levels.retained;
                }
                (frame.row, Some(frame.unit_changes))
            }
            None => {
                let outside = &mut self.tree[OUTSIDE].figures;
                levels.add_to(&mut outside.retained, &mut outside.peak);
                (OUTSIDE, None)
            }
        };
        self.tree[row].add_self_bytes(bytes);
        if hit_limit {
            self.tree[row].figures.marks.insert(Mark::HitLimit);
        }
        (row, unit_changes)
    }

    #[inline]
    pub(super) fn offer_peak(&mut self, live: u64, row: RowId, unit_changes: Option<u64>) -> bool {
        let is_highest = live > self.peak.highest.live;
        if is_highest {
            let unit = unit_changes.and_then(|changes| self.units.since(changes));
            self.peak.set(live, row, unit, &mut self.room);
        }
        is_highest
    }

    #[inline]
    pub(crate) fn charge_heap(&mut self, change: HeapChange) {
        let (row, levels) = (self.running_row(), Levels::from(change.bytes));
        let Some(heap) = &mut self.tree[row].figures.heap else { return };
        heap.self_allocated += change.bytes.allocated;
        heap.self_calls += change.calls;
        self.heap.extend(levels);
        match self.stack.last_mut() {
            Some(top) => top.add_heap(change.bytes.allocated, levels),
            None => levels.add_to(&mut heap.retained, &mut heap.peak),
        }
    }

    /// Marks the innermost scope, if there is one. The scopes around it inherit the mark.
    #[cold]
    pub(crate) fn mark_heap_as_partial(&mut self) {
        if let Some(top) = self.stack.last_mut() {
            top.mark(Mark::OtherThread);
        }
    }

    pub(crate) fn charge_thread(&mut self, change: &ThreadChange) {
        self.charge_heap(change.heap);
        // Unlike a ledger's interval, this one ends when the unit changes, so it has only one.
        let (row, now) = (self.running_row(), self.units.changes());
        if change.regions != Default::default() || change.segment_bytes > 0 || change.hit_limit {
            let (allocated, segments) = (change.regions.allocated, change.segment_bytes);
            let (bytes, levels) = (Bytes { allocated, segments }, Levels::from(change.regions));
            self.charge_regions(Source::Thread, bytes, levels, change.hit_limit);
            self.thread_regions.extend(levels);
            self.offer_peak(self.thread_regions.peak, row, Some(now));
        }
        if change.process_peak > self.process_peak.live {
            self.process_peak.set(change.process_peak, row, self.units.since(now), &mut self.room);
        }
    }

    pub(crate) fn charge_type(&mut self, names: &Names, key: (usize, Kind), counts: TypeCounts) {
        let row = self.running_row();
        self.census.charge(&mut self.tree[row], names, key, counts, &mut self.room);
    }

    #[cold]
    pub(crate) fn charge_samples(&mut self, samples: Samples<()>) {
        let row = self.running_row();
        self.room.ran_out |= !self.samples.absorb(row, samples);
    }
}
