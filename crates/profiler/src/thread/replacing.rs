//! Seeing that a large block takes the place of another, inside a unit.
//!
//! A vector is resized. A hash table allocates its new block, and frees the old one before it asks for
//! anything else.

use regionscope_tally::Block;

use super::state::ThreadState;
use crate::shared::LARGE;

impl ThreadState {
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
        self.charge_pending();
        if let Some(frame) = self.stack.frames.last()
            && let Some(unit) = self.stack.unit(frame.profile)
        {
            unit.note_replacement(frame.row, (old, new.address), cost as i64);
        }
    }
}
