//! Opening and closing units, and seeing that a large block takes the place of another inside one.
//!
//! That can happen in two ways. A vector is resized. A hash table allocates its new block, and frees
//! the old one before it asks for anything else.

use std::sync::Arc;

use regionscope_tally::Block;

use super::Ticket;
use super::record::Record;
use super::stack::OpenUnit;
use super::state::ThreadState;
use crate::shared::{LARGE, Part, ProfileId, RowId, Unit};

/// The latest large block inside a unit, with the tally's position just after, and whether it is on the heap.
pub(crate) type LargeBlock = (Block, (i64, bool));

impl Record {
    /// A unit that opens in `row`, and inside the unit `outer`.
    #[inline(always)]
    pub(super) fn new_unit(
        &mut self,
        name: &str,
        size: u64,
        row: RowId,
        outer: Option<&Arc<Unit>>,
    ) -> Option<Arc<Unit>> {
        let (depth, before) = (self.entry(row).depth, self.units);
        self.units = before.saturating_add(1);
        Unit::new(&self.recording, self.spare_unit.take(), (name, size, before), depth, outer)
    }
}

impl ThreadState {
    /// Opens a unit, and returns its ticket.
    #[inline(always)]
    pub(crate) fn open_unit(
        &mut self,
        profile: ProfileId,
        name: &str,
        size: u64,
    ) -> Option<Ticket> {
        self.prepare_for(profile)?;
        let (ticket, record, stack) =
            (self.next_ticket(), self.records.of(profile)?, &mut self.stack);
        let unit = record.new_unit(name, size, stack.place(profile).0, stack.unit(profile))?;
        record.recording.room.push(&mut stack.units, OpenUnit { ticket, profile, unit })?;
        Ticket::new(ticket)
    }

    /// Closes the unit with this ticket, and says whether this thread has it.
    pub(crate) fn close_unit(&mut self, ticket: u64) -> bool {
        self.settle();
        let take = |units: &mut Vec<OpenUnit>| {
            units.iter().rposition(|open| open.ticket == ticket).map(|index| units.remove(index))
        };
        let open = self.stack.units.pop_if(|open| open.ticket == ticket);
        let open = open.or_else(|| self.stacks_mut().find_map(|stack| take(&mut stack.units)));
        let Some(OpenUnit { profile, unit, .. }) = open else { return false };
        // The passes that began in the unit and outlast it have this much in their calls.
        let (later, mut bytes) =
            (self.stack.frames.iter().rev().take_while(|it| it.ticket > ticket), 0);
        for frame in later.filter(|it| it.profile == profile) {
            bytes += frame.allocated();
            unit.add_parts(&[Part { row: frame.row, largest_call: bytes, ..Part::default() }]);
        }
        if let Some(record) = self.records.of(profile) {
            record.spare_unit = unit.close();
        }
        true
    }

    /// Gives each profile's innermost unit what its rows have taken for it.
    pub(super) fn settle_units(&mut self) {
        for record in self.records.iter_mut().filter(|record| !record.in_unit.is_empty()) {
            self.stack.unit(record.id()).inspect(|unit| unit.add_parts(&record.in_unit));
            record.in_unit.clear();
        }
    }

    /// Hears of a new block that has been counted, on the heap or in a region.
    #[inline(always)]
    pub(super) fn note_block(&mut self, block: Block, is_heap: bool) {
        if block.size >= LARGE && !self.stack.units.is_empty() {
            self.last_large = Some((block, (self.tally.position(), is_heap)));
            self.tally.stop_fall_at(0);
        }
    }

    /// Hears that a block has grown by `cost` bytes where it is, or by a `realloc`.
    #[inline(always)]
    pub(super) fn note_resize(&mut self, old: Block, new: Block, cost: usize) {
        if new.size >= LARGE && cost > 0 && !self.stack.units.is_empty() {
            self.note_replacement(old, new, cost);
        }
    }

    /// Hears of a block that is freed or left behind.
    #[inline(always)]
    pub(super) fn note_freed(&mut self, old: Block, is_heap: bool) {
        if !self.stack.units.is_empty() && (old.size >= LARGE || self.last_large.is_some()) {
            self.note_freed_in_unit(old, is_heap);
        }
    }

    #[cold]
    fn note_freed_in_unit(&mut self, old: Block, is_heap: bool) {
        match self.last_large.take() {
            Some((new, when))
                if when == (self.tally.position(), is_heap) && old.size < new.size =>
            {
                self.note_replacement(old, new, new.size);
            }
            _ => self.stack.units.iter().for_each(|open| open.unit.note_freed(old.address)),
        }
    }

    /// Hears that `cost` bytes have just been counted for putting `new` in the place of `old`.
    #[cold]
    fn note_replacement(&mut self, old: Block, new: Block, cost: usize) {
        self.read_heap();
        self.charge_pending();
        self.settle_units();
        if let Some(frame) = self.stack.frames.last()
            && let Some(unit) = self.stack.unit(frame.profile)
        {
            unit.note_replacement(frame.row, (old, new.address), cost as i64);
        }
    }
}
