//! The unit being compiled, and what each pass has taken for it.

use super::Recorder;
use super::room::Room;
use super::tree::RowId;

/// Past this many nested units, the outermost is ended. Only forgotten guards get that far.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Default)]
pub(crate) struct Unit {
    name: String,
    size: Option<u64>,
    /// The count of changes at which it became the current one. No other unit has the same.
    id: u64,
    /// What rows have allocated for it, if it has a size. A row may be here more than once.
    bytes: Vec<(RowId, u64)>,
}

#[derive(Clone, Default)]
pub(super) struct Units {
    /// The last is the current one.
    nested: Vec<Unit>,
    /// One that has ended, whose buffers the next can use.
    spare: Unit,
    changes: u64,
}

impl Units {
    #[inline]
    pub(super) fn changes(&self) -> u64 {
        self.changes
    }

    /// The unit of a scope that opened after this many `changes`. A scope may name its own unit,
    /// but one that spans several belongs to none.
    #[inline]
    pub(super) fn since(&self, changes: u64) -> Option<&str> {
        let unit = self.nested.last()?;
        (unit.id <= changes || self.changes - changes <= 1).then_some(&unit.name)
    }

    /// Adds a call to the current unit. `place` is where the row was last put in a unit's list.
    #[inline]
    pub(super) fn add_bytes(&mut self, row: RowId, place: &mut usize, bytes: u64, room: &mut Room) {
        let Some(unit) = self.nested.last_mut().filter(|unit| unit.size.is_some()) else { return };
        if let Some((_, sum)) = unit.bytes.get_mut(*place).filter(|(known, _)| *known == row) {
            *sum = sum.saturating_add(bytes);
        } else if bytes > 0 && room.for_one_more(&mut unit.bytes).is_some() {
            *place = unit.bytes.len();
            unit.bytes.push((row, bytes));
        }
    }

    /// Forgets the rows of a tree that has been reported and replaced.
    pub(super) fn forget_bytes(&mut self) {
        self.nested.iter_mut().for_each(|unit| unit.bytes.clear());
    }
}

impl Recorder {
    /// Makes a unit the current one until it is ended, and returns its id.
    pub(crate) fn begin_unit(&mut self, name: &str, size: Option<u64>) -> u64 {
        let mut unit = Unit { size, ..std::mem::take(&mut self.units.spare) };
        self.room.copy(name, &mut unit.name);
        self.resume_unit(unit)
    }

    pub(crate) fn resume_unit(&mut self, unit: Unit) -> u64 {
        if self.units.nested.len() == MAX_DEPTH {
            self.end_unit(self.units.nested[0].id);
        }
        self.units.changes += 1;
        if self.room.for_one_more(&mut self.units.nested).is_some() {
            self.units.nested.push(Unit { id: self.units.changes, ..unit });
        }
        self.units.changes
    }

    /// Takes a unit out, to be resumed or finished later.
    pub(crate) fn suspend_unit(&mut self, id: u64) -> Option<Unit> {
        let index = self.units.nested.iter().rposition(|unit| unit.id == id)?;
        self.units.changes += 1;
        Some(self.units.nested.remove(index))
    }

    pub(crate) fn end_unit(&mut self, id: u64) {
        if let Some(unit) = self.suspend_unit(id) {
            self.finish_unit(unit);
        }
    }

    pub(super) fn end_all_units(&mut self) {
        while let Some(unit) = self.units.nested.pop() {
            self.finish_unit(unit);
        }
    }

    /// Ends the current unit and begins the next, as one change.
    pub(crate) fn replace_unit(&mut self, next: Option<(&str, Option<u64>)>) {
        self.end_all_units();
        match next {
            Some((name, size)) => _ = self.begin_unit(name, size),
            None => self.units.changes += 1,
        }
    }

    /// Adds what each row took for `unit` to the row's growth.
    pub(crate) fn finish_unit(&mut self, mut unit: Unit) {
        if let Some(size) = unit.size.filter(|&size| size > 0) {
            unit.bytes.sort_unstable();
            for calls in unit.bytes.chunk_by(|a, b| a.0 == b.0) {
                let bytes = calls.iter().fold(0, |sum: u64, call| sum.saturating_add(call.1));
                self.record_growth(calls[0].0, &unit.name, size, bytes);
            }
        }
        unit.bytes.clear();
        self.units.spare = unit;
    }

    fn record_growth(&mut self, row: RowId, unit: &str, size: u64, bytes: u64) -> Option<()> {
        let detail = &mut self.tree[row].figures.detail;
        // The detail is itself allocated when it is first written to.
        if detail.growth.is_empty() {
            self.room.for_bytes(0)?;
        }
        detail.growth.record_if_room(unit, size, bytes, |more| self.room.for_bytes(more).is_some())
    }
}

/// What all threads took for a unit that they shared, by the path of each row.
#[cfg(feature = "tracing")]
pub(crate) type SharedBytes = std::collections::BTreeMap<super::tree::Path, u64>;

#[cfg(feature = "tracing")]
impl Recorder {
    /// Adds this thread's part of a unit to the sums of all its parts.
    pub(crate) fn add_part_of_unit(&self, part: &Unit, sums: &mut SharedBytes) {
        for &(row, bytes) in &part.bytes {
            *sums.entry(self.tree.path(row)).or_default() += bytes;
        }
    }

    /// Finishes this thread's part of a unit. Each sum goes to the first thread that has its row.
    pub(crate) fn finish_part_of_unit(&mut self, part: Unit, size: u64, sums: &mut SharedBytes) {
        let take_sum = |&(row, _): &(RowId, u64)| Some((row, sums.remove(&self.tree.path(row))?));
        let bytes = part.bytes.iter().filter_map(take_sum).collect();
        self.finish_unit(Unit { size: Some(size), bytes, ..part });
    }
}
