//! The figures of a row that come from whole calls: peaks, the spread of bytes, and the worst units.

use std::cmp::Reverse;

use regionscope_report::internal::{Figures, Recorder};
use regionscope_tally::Flow;

use super::room::Room;

/// How many units a row keeps.
const WORST: usize = 5;

/// The highest peak of any call.
#[derive(Clone, Copy, Default)]
pub(crate) struct Peaks {
    pub(crate) heap: i64,
    pub(crate) regions: i64,
    pub(crate) both: i64,
    pub(crate) segments: i64,
}

impl Peaks {
    #[inline]
    pub(crate) fn raise(&mut self, other: Self) {
        self.heap = self.heap.max(other.heap);
        self.regions = self.regions.max(other.regions);
        self.both = self.both.max(other.both);
        self.segments = self.segments.max(other.segments);
    }
}

impl From<&Flow> for Peaks {
    #[inline]
    fn from(flow: &Flow) -> Self {
        let (heap, regions, segments) = (flow.heap.peak, flow.regions.peak, flow.segments.peak);
        Self { heap, regions, both: flow.peak, segments }
    }
}

#[derive(Clone, Default)]
pub(crate) struct CallFigures {
    pub(crate) peaks: Peaks,
    heap: Spread,
    regions: Spread,
    /// Heap and regions together. While only one of them has had bytes, that one serves.
    both: Option<Spread>,
}

impl CallFigures {
    /// Adds the bytes of each of so many `calls`, or with none, those of a unit inside a call.
    #[inline(always)]
    pub(super) fn add(&mut self, flow: &Flow, calls: u64, unit: Option<&str>, room: &Room) {
        let (heap, regions) = (flow.heap.allocated, flow.regions.allocated);
        let has_both = (self.heap.has_bytes || heap > 0) && (self.regions.has_bytes || regions > 0);
        if has_both && self.both.is_none() {
            self.start_both(room);
        }
        if let Some(both) = &mut self.both {
            both.add(flow.allocated(), calls, unit, room);
        }
        self.heap.add(heap, calls, unit, room);
        self.regions.add(regions, calls, unit, room);
    }

    #[cold]
    fn start_both(&mut self, room: &Room) {
        self.both = room.probe(self.heap_bytes()).map(|()| self.together().clone());
    }

    fn together(&self) -> &Spread {
        self.both.as_ref().unwrap_or(if self.heap.has_bytes { &self.heap } else { &self.regions })
    }

    pub(super) fn worst_units(&self) -> impl Iterator<Item = &str> {
        self.together().worst.iter().map(|(_, unit)| unit.as_str())
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        let spreads = [&self.heap, &self.regions].into_iter().chain(&self.both);
        spreads.map(|spread| spread.per_call.heap_bytes() + 64 * spread.worst.capacity()).sum()
    }

    /// Fills in the figures that it has. Those of the heap are left out if `figures` has none.
    pub(crate) fn write_to(&self, figures: &mut Figures) {
        let Spread { per_call, worst, .. } = self.together();
        (figures.peak, figures.per_call) = (self.peaks.both.cast_unsigned(), per_call.snapshot());
        figures.worst_units = worst.iter().map(|(bytes, unit)| (unit.clone(), bytes.0)).collect();
        figures.segment_peak = Some(self.peaks.segments.cast_unsigned());
        figures.regions.peak = self.peaks.regions.cast_unsigned();
        if let Some(heap) = &mut figures.heap {
            heap.peak = self.peaks.heap.cast_unsigned();
        }
    }
}

/// How the bytes of one kind of memory are spread over calls, and which units had the most.
#[derive(Clone, Default)]
struct Spread {
    has_bytes: bool,
    per_call: Recorder,
    /// Worst first. Ties break by name, so the order in which units come does not matter.
    worst: Vec<(Reverse<u64>, String)>,
}

impl Spread {
    #[inline(always)]
    fn add(&mut self, bytes: i64, calls: u64, unit: Option<&str>, room: &Room) {
        let bytes = bytes.max(0).cast_unsigned();
        self.has_bytes |= bytes > 0;
        if calls > 0 {
            self.per_call.record_if_room(bytes, calls, |more| room.probe(more).is_some());
        }
        if let Some(unit) = unit.filter(|_| bytes > 0)
            && self
                .worst
                .get(WORST - 1)
                .is_none_or(|last| (Reverse(bytes), unit) < (last.0, &last.1))
        {
            self.admit(Reverse(bytes), unit, room);
        }
    }

    #[cold]
    fn admit(&mut self, bytes: Reverse<u64>, unit: &str, room: &Room) -> Option<()> {
        match self.worst.iter_mut().find(|(_, known)| known == unit) {
            Some((known, _)) => *known = bytes.min(*known),
            None => room.push(&mut self.worst, (bytes, room.copy(unit)?))?,
        }
        self.worst.sort_unstable();
        self.worst.truncate(WORST);
        Some(())
    }
}
