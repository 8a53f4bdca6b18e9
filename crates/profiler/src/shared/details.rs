//! The figures of a row that are too large for each thread to have its own: the distribution of bytes
//! over calls, the worst units, and growth.

use std::cmp::Reverse;
use std::mem;

use regionscope_report::internal::{Growth, Marks, Recorder};

use super::part::Part;
use super::room::Room;
use super::stacks::StackId;
use crate::flow::Peaks;

/// How many units a row keeps.
const WORST: usize = 5;

/// What the calls of one row add up to.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallTotals {
    pub(crate) calls: u64,
    pub(crate) nanos: u64,
    pub(crate) marks: Marks,
    /// The highest of any call.
    pub(crate) peaks: Peaks,
}

impl CallTotals {
    pub(crate) fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.nanos += more.nanos;
        self.marks = self.marks.union(more.marks);
        self.peaks.raise(&more.peaks);
    }
}

#[derive(Clone, Default)]
pub(crate) struct Details {
    /// The bytes of each call that had any, and how many those calls are.
    pub(crate) per_call: Recorder,
    pub(crate) recorded_calls: u64,
    /// What is known of shared calls only once all their threads have left.
    pub(crate) of_shared_calls: CallTotals,
    /// The highest peak of a call that several threads worked for.
    pub(crate) shared_peak: i64,
    /// The most that the process's level rose during a shared call, over all the frames that led for it.
    pub(crate) rise: Peaks,
    /// Worst first. Ties break by name, so the order in which units come does not matter.
    pub(crate) worst: Vec<(Reverse<u64>, String)>,
    pub(crate) growth: Growth,
    /// The bytes that it took for some unit, and whether any such unit opened inside one of its calls.
    pub(crate) in_units: i64,
    pub(crate) has_units_inside: bool,
    /// The largest stacks of the units that the row names, with their bytes.
    pub(crate) unit_stacks: Vec<(String, Vec<(StackId, u64)>)>,
    /// While a unit is being added up, what this row took for it.
    pub(super) in_unit: Part,
}

impl Details {
    #[inline(always)]
    pub(crate) fn add_calls(&mut self, bytes: u64, calls: u64, room: &Room) {
        if self.per_call.record_if_room(bytes, calls, |more| room.probe(more).is_some()) {
            self.recorded_calls += calls;
        }
    }

    /// Keeps a unit if it is one of the worst.
    #[inline(always)]
    pub(super) fn offer_unit(&mut self, unit: &str, bytes: u64, room: &Room) {
        if self.worst.get(WORST - 1).is_none_or(|last| (Reverse(bytes), unit) < (last.0, &last.1)) {
            self.admit(Reverse(bytes), unit, room);
        }
    }

    #[cold]
    fn admit(&mut self, bytes: Reverse<u64>, unit: &str, room: &Room) -> Option<()> {
        let unit = match self.worst.iter().position(|(_, known)| known == unit) {
            Some(index) if self.worst[index].0 <= bytes => return Some(()),
            Some(index) => (bytes, self.worst.remove(index).1),
            None => (bytes, room.copy(unit)?),
        };
        room.note(self.worst.try_reserve(1))?;
        self.worst.insert(self.worst.partition_point(|known| *known < unit), unit);
        self.worst.truncate(WORST);
        Some(())
    }

    pub(crate) fn names_unit(&self, unit: &str, size: Option<u64>) -> bool {
        self.worst.iter().any(|(_, named)| named == unit)
            || self.growth.units(size).any(|it| it == unit)
    }

    /// Keeps the `stacks` of a unit, and now and then drops those of the units that the row no longer names.
    pub(super) fn keep_stacks(&mut self, unit: &str, stacks: Vec<(StackId, u64)>, room: &Room) {
        let mut all = mem::take(&mut self.unit_stacks);
        if all.len() == all.capacity() {
            all.retain(|(name, _)| self.names_unit(name, None));
            _ = all.try_reserve(all.len());
        }
        let bytes = |stacks: &[(StackId, u64)]| stacks.iter().map(|it| it.1).sum::<u64>();
        // A unit's name can come again, and its largest call is the one that the row shows.
        if let Some((_, earlier)) = all.iter_mut().find(|(name, _)| name == unit) {
            if bytes(&stacks) > bytes(earlier) {
                *earlier = stacks;
            }
        } else if let Some(name) = room.copy(unit) {
            room.push(&mut all, (name, stacks));
        }
        self.unit_stacks = all;
    }

    /// About how much of the heap it takes.
    pub(super) fn heap_bytes(&self) -> usize {
        self.per_call.heap_bytes() + 64 * self.worst.capacity() + size_of_val(self.growth.classes())
    }
}
