//! The function or file that is being compiled, and what each pass has taken for it.
//!
//! While it is open, it keeps the bytes that each row took by itself. When it ends, those are added up
//! the tree. So it does not matter whether it was opened around its passes or inside them, or in which
//! order their guards were dropped.

use std::cmp::Reverse;
use std::mem;
use std::sync::{Arc, Weak};

use regionscope_tally::Block;
use regionscope_tally::lock::InnerLock;

use super::details::Details;
use super::part::{Part, join};
use super::replacements::{Replacements, unseen_replacing};
use super::rows::{NodeKind, OUTSIDE, RowId, Rows};
use super::stacks::{NO_STACK, StackId};
use super::{Recording, Room, sort_by_key};
use crate::ENABLED;
use crate::flow::unsigned;

/// How many of a unit's largest stacks a row keeps, beside the sum of the others.
const KEPT_STACKS: usize = 4;

/// It ends when nothing refers to it any more. So it must be dropped under a thread's lock, and not
/// under that of the rows.
pub(crate) struct Unit {
    recording: Arc<Recording>,
    pub(crate) name: String,
    /// The depth of the row in which it opened.
    depth: u16,
    outer: Weak<Unit>,
    pub(crate) state: InnerLock<UnitState>,
}

#[derive(Clone, Default)]
pub(crate) struct UnitState {
    /// Zero if it is not known.
    pub(crate) size: u64,
    pub(crate) is_closed: bool,
    /// Whether reports can find it without a thread.
    pub(crate) is_listed: bool,
    /// How many units its thread had opened before it.
    before: u8,
    replacements: Replacements,
    /// A row may come more than once.
    parts: Vec<Part>,
    /// Sampled bytes, by stack and by the row of that stack.
    pub(crate) stacks: Vec<((StackId, RowId), u64)>,
}

impl Unit {
    /// Opens a unit, in the memory of a `spare` one if there is one.
    #[inline]
    pub(crate) fn new(
        recording: &Arc<Recording>,
        spare: Option<Arc<Self>>,
        (name, size, before): (&str, u64, u8),
        depth: u16,
        outer: Option<&Arc<Self>>,
    ) -> Option<Arc<Self>> {
        let mut shared = spare.or_else(|| {
            let (name, outer, state) = Default::default();
            recording.room.share(Self { recording: recording.clone(), name, depth, outer, state })
        })?;
        let unit = Arc::get_mut(&mut shared)?;
        recording.room.copy_into(name, &mut unit.name)?;
        (unit.depth, unit.outer) = (depth, outer.map_or(Weak::new(), Arc::downgrade));
        let state = unit.state.get_mut();
        (state.size, state.is_closed, state.before) = (size, false, before);
        Some(shared)
    }

    /// Another reference to it, for a holder that a report cannot see.
    pub(crate) fn share(self: &Arc<Self>) -> Arc<Self> {
        if !mem::replace(&mut self.state.lock().is_listed, true) {
            self.recording.units.add(self, &self.recording.room);
        }
        Arc::clone(self)
    }

    /// Closes the unit. If nothing else refers to it, it ends now, and is returned for reuse.
    #[inline]
    pub(crate) fn close(mut self: Arc<Self>) -> Option<Arc<Self>> {
        let Some(unit) = Arc::get_mut(&mut self) else {
            self.state.lock().is_closed = true;
            return None;
        };
        unit.end();
        Some(self)
    }

    /// Adds what some rows took by themselves.
    #[inline(never)]
    pub(crate) fn add_parts(&self, more: &[Part]) {
        if !ENABLED {
            return;
        }
        let parts = &mut self.state.lock().parts;
        if parts.capacity() - parts.len() < more.len() {
            join(parts);
            if self.recording.room.note(parts.try_reserve(parts.len() + more.len())).is_none() {
                return;
            }
        }
        parts.extend_from_slice(more);
    }

    /// Notes that `row` has just been charged `cost` for putting a block at a new address in the place
    /// of an old one.
    pub(crate) fn note_replacement(&self, row: RowId, blocks: (Block, usize), cost: i64) {
        let UnitState { parts, replacements, .. } = &mut *self.state.lock();
        let bytes: i64 = parts.iter().filter(|part| part.row == row).map(|part| part.bytes).sum();
        replacements.add(row, bytes - cost, blocks, cost, &self.recording.room);
    }

    pub(crate) fn note_freed(&self, address: usize) {
        self.state.lock().replacements.remove(address);
    }

    pub(crate) fn add_sample(&self, stack: StackId, row: RowId, bytes: u64) {
        let stacks = &mut self.state.lock().stacks;
        if stacks.len() == stacks.capacity() {
            join_stacks(stacks);
            _ = stacks.try_reserve(stacks.len());
        }
        self.recording.room.push(stacks, ((stack, row), bytes));
    }

    #[inline(never)]
    fn end(&mut self) {
        if !ENABLED {
            return;
        }
        let state = self.state.get_mut();
        state.is_closed = true;
        let outer =
            mem::take(&mut self.outer).upgrade().filter(|outer| !outer.state.lock().is_closed);
        if !state.parts.is_empty() {
            let Recording { rows, room, .. } = &*self.recording;
            state.record((&self.name, self.depth), outer.as_deref(), &mut rows.lock(), room);
        }
        state.clear();
    }

    /// Adds the unit to its rows as it is now, with `more` parts that it has not been given yet.
    pub(crate) fn record_so_far(&self, more: &[Part], rows: &mut Rows) {
        let mut state = self.state.lock().clone();
        state.parts.extend(more);
        state.record((&self.name, self.depth), None, rows, &self.recording.room);
    }
}

impl UnitState {
    /// Adds a unit of this name and depth to its rows, and tells the `outer` unit what each of them took.
    fn record(
        &mut self,
        (name, depth): (&str, u16),
        outer: Option<&Unit>,
        rows: &mut Rows,
        room: &Room,
    ) {
        for (row, replacing) in self.replacements.drain() {
            if let Some(part) = self.parts.iter_mut().find(|it| it.row == row && it.bytes > 0) {
                part.replacing += replacing;
            }
        }
        if !self.stacks.is_empty() {
            join_stacks(&mut self.stacks);
            sort_by_key(&mut self.stacks, |&(key, bytes)| (Reverse(bytes), key));
        }
        let mut next = add_up(&self.parts, rows);
        while next != END {
            let (row, node) = (next, &mut rows[next]);
            let (is_inside, details) = (node.depth <= depth, &mut node.details);
            let sum = mem::take(&mut details.in_unit);
            next = sum.row;
            if let Some(outer) = outer {
                outer.add_parts(&[Part { row, inner: sum.bytes + sum.inner, ..Part::default() }]);
            }
            // Where units inside this one took most of the bytes, those stand for the row.
            if sum.bytes > sum.inner {
                self.record_row(name, &sum, is_inside, details, room);
                if !self.stacks.is_empty() {
                    self.record_stacks(name, row, rows, room);
                }
            }
        }
    }

    /// The unit `is_inside` a call of the row, or else has whole calls of it.
    #[inline(always)]
    fn record_row(&self, name: &str, sum: &Part, is_inside: bool, row: &mut Details, room: &Room) {
        let Part { bytes, retained, replacing, largest_call, .. } = *sum;
        row.in_units += bytes;
        row.has_units_inside |= is_inside;
        let of_call = if largest_call > 0 && !is_inside { largest_call } else { bytes };
        row.offer_unit(name, of_call.cast_unsigned(), room);
        if self.is_closed && !row.growth.add_ordinary(name, self.size, bytes.cast_unsigned()) {
            let before = if row.growth.is_empty() { 0 } else { self.before };
            let shared = bytes.min(replacing + unseen_replacing(before, bytes, retained));
            let has_room = |more| room.probe(more).is_some();
            row.growth.record_if_room(name, self.size, [bytes, shared].map(unsigned), has_room);
        }
    }

    #[cold]
    fn record_stacks(&self, name: &str, row: RowId, rows: &mut Rows, room: &Room) {
        if rows[row].details.names_unit(name, Some(self.size)) {
            let mut kept = Vec::new();
            let mut inside =
                self.stacks.iter().filter(|it| rows.lineage(it.0.1).any(|it| it == row));
            inside
                .by_ref()
                .take(KEPT_STACKS)
                .for_each(|it| _ = room.push(&mut kept, (it.0.0, it.1)));
            if let remainder @ 1.. = inside.map(|it| it.1).sum() {
                room.push(&mut kept, (NO_STACK, remainder));
            }
            rows[row].details.keep_stacks(name, kept, room);
        }
    }
}

/// Ends a list of rows.
const END: RowId = RowId::MAX;

/// Leaves in each row's details the sum of its parts and of those nested in it. The `row` of each sum is
/// the next one that has a sum, and the first is returned.
#[inline(never)]
fn add_up(parts: &[Part], rows: &mut Rows) -> RowId {
    let mut first = END;
    let mut sum_of = |row: RowId, sum: &mut Part| {
        if sum.row == OUTSIDE {
            sum.row = mem::replace(&mut first, row);
        }
    };
    for part in parts.iter().filter(|part| part.row != OUTSIDE) {
        let mut node = &mut rows[part.row];
        sum_of(part.row, &mut node.details.in_unit);
        node.details.in_unit.add(part);
        // A node is one deeper than its parent, except that one for other threads' work is not.
        while u32::from(node.depth) > part.floor + 1
            && node.kind != NodeKind::Meanwhile
            && part.bytes != 0
        {
            let row = node.parent;
            node = &mut rows[row];
            sum_of(row, &mut node.details.in_unit);
            node.details.in_unit.add_nested(part);
        }
    }
    first
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.end();
    }
}

impl UnitState {
    pub(crate) fn clear(&mut self) {
        self.parts.clear();
        self.replacements.drain().for_each(drop);
        self.stacks.clear();
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = RowId> {
        self.parts.iter().map(|part| part.row)
    }
}

fn join_stacks(stacks: &mut Vec<((StackId, RowId), u64)>) {
    sort_by_key(stacks, |sum| sum.0);
    stacks.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
}
