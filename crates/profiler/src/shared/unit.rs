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

use super::Recording;
use super::replacements::{Replacements, unseen_replacing};
use super::rows::{NodeKind, OUTSIDE, RowId, Rows};
use super::stacks::StackId;
use crate::flow::{raise, unsigned};

/// How many of a unit's largest stacks a row keeps.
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

#[derive(Clone, Copy, Default)]
struct Part {
    row: RowId,
    /// The bytes count for the rows around this one that are deeper than this. The others are another
    /// thread's, and only a context carries a unit to those.
    floor: u16,
    bytes: i64,
    retained: i64,
    /// What went to replacing older blocks. It is known when the unit ends.
    replacing: i64,
    /// What units inside this one took.
    inner: i64,
    largest_call: i64,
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
        self.state.lock().is_closed = true;
        Arc::get_mut(&mut self)?.end();
        Some(self)
    }

    /// `hint` is where the calling thread last found the row's part.
    #[inline(always)]
    fn change_part(&self, row: RowId, hint: &mut u32, change: impl FnOnce(&mut Part)) {
        let parts = &mut self.state.lock().parts;
        if parts.get(*hint as usize).is_none_or(|part| part.row != row) {
            if parts.len() == parts.capacity() {
                join(parts);
            }
            *hint = parts.len() as u32;
            self.recording.room.push(parts, Part { row, ..Part::default() });
        }
        if let Some(part) = parts.get_mut(*hint as usize) {
            change(part);
        }
    }

    /// Adds the bytes that `row` allocated and retained by itself, on a thread whose own rows are those
    /// deeper than `floor`. If a `call` of the row has ended, it had that many bytes in all.
    #[inline(always)]
    pub(crate) fn add_bytes(
        &self,
        (row, floor): (RowId, u16),
        (bytes, retained): (i64, i64),
        call: i64,
        hint: &mut u32,
    ) {
        if bytes | call != 0 {
            self.change_part(
                row,
                hint,
                #[inline(always)]
                |part| {
                    if bytes != 0 {
                        (part.floor, part.bytes, part.retained) =
                            (floor, part.bytes + bytes, part.retained + retained);
                    }
                    raise(&mut part.largest_call, call);
                },
            );
        }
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

    fn end(&mut self) {
        let (mut state, outer) = (mem::take(self.state.get_mut()), mem::take(&mut self.outer));
        if !state.parts.is_empty() {
            let own_parts = self.record(&mut state, &mut self.recording.rows.lock());
            if let Some(outer) = outer.upgrade().filter(|outer| !outer.state.lock().is_closed) {
                for Part { row, bytes, inner, .. } in &state.parts[own_parts..] {
                    outer.change_part(*row, &mut 0, |part| part.inner += bytes + inner);
                }
            }
        }
        state.clear();
        *self.state.get_mut() = state;
    }

    /// Adds the unit, as `state` has it, to its rows. It appends one part for each of those, nested
    /// rows included, and returns where they start.
    pub(crate) fn record(&self, state: &mut UnitState, rows: &mut Rows) -> usize {
        let (room, &UnitState { size, is_closed, before, .. }) = (&self.recording.room, &*state);
        let UnitState { replacements, parts, stacks, .. } = state;
        for (row, bytes) in replacements.drain() {
            if let Some(part) = parts.iter_mut().find(|part| part.row == row && part.bytes > 0) {
                part.replacing += bytes;
            }
        }
        let own_parts = parts.len();
        for index in 0..own_parts {
            let (part, mut row) = (parts[index], parts[index].row);
            while row != OUTSIDE {
                let (node, is_own) = (&mut rows[row], row == part.row);
                let place = &mut node.details.place_in_unit;
                if !is_own && (node.depth <= part.floor || part.bytes == 0) {
                    break;
                }
                if *place == 0 && room.push(parts, Part { row, ..Part::default() }).is_some() {
                    *place = parts.len();
                }
                if let Some(sum) = parts.get_mut(place.wrapping_sub(1)) {
                    sum.bytes += part.bytes;
                    sum.retained += part.retained;
                    sum.replacing += part.replacing;
                    if is_own {
                        sum.inner += part.inner;
                        raise(&mut sum.largest_call, part.largest_call);
                    }
                }
                row = if node.kind == NodeKind::Meanwhile { OUTSIDE } else { node.parent };
            }
        }
        join_stacks(stacks);
        stacks.sort_unstable_by_key(|&(key, bytes)| (Reverse(bytes), key));
        for &Part { row, bytes, retained, replacing, inner, largest_call, .. } in
            &parts[own_parts..]
        {
            let is_inside = rows[row].depth <= self.depth;
            let details = &mut rows[row].details;
            details.place_in_unit = 0;
            // Where units inside this one took most of the bytes, those stand for the row.
            if bytes <= inner {
                continue;
            }
            details.in_units += bytes;
            details.has_units_inside |= is_inside;
            let of_call = if largest_call > 0 && !is_inside { largest_call } else { bytes };
            details.offer_unit(&self.name, unsigned(of_call), room);
            if is_closed {
                let has_room = |more| room.probe(more).is_some();
                let before = if details.growth.is_empty() { 0 } else { before };
                let shared = bytes.min(replacing + unseen_replacing(before, bytes, retained));
                details.growth.record_if_room(
                    &self.name,
                    size,
                    [bytes, shared].map(unsigned),
                    has_room,
                );
            }
            if !stacks.is_empty() && details.names_unit(&self.name) {
                let mut kept = Vec::new();
                let inside = stacks.iter().filter(|it| rows.lineage(it.0.1).any(|it| it == row));
                inside.take(KEPT_STACKS).for_each(|it| _ = room.push(&mut kept, (it.0.0, it.1)));
                rows[row].details.keep_stacks(&self.name, kept, room);
            }
        }
        own_parts
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.state.get_mut().is_closed = true;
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

/// Leaves one part for each row, and room for as many again.
#[cold]
fn join(parts: &mut Vec<Part>) {
    parts.sort_unstable_by_key(|part| (part.row, Reverse(part.bytes)));
    parts.dedup_by(|next, kept| {
        if next.row == kept.row {
            (kept.bytes, kept.inner) = (kept.bytes + next.bytes, kept.inner + next.inner);
            kept.retained += next.retained;
            raise(&mut kept.largest_call, next.largest_call);
        }
        next.row == kept.row
    });
    _ = parts.try_reserve(parts.len());
}

fn join_stacks(stacks: &mut Vec<((StackId, RowId), u64)>) {
    stacks.sort_unstable_by_key(|sum| sum.0);
    stacks.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
}
