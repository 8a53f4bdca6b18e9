//! The blocks with which a unit has replaced older ones.
//!
//! A table that all units add to doubles now and then, in whichever unit happens to fill it. That is
//! told from a unit's own growth by its cause: the new block replaces one that the unit cannot have
//! made, and is still there when the unit ends.

use regionscope_tally::Block;

use super::room::Room;
use super::rows::RowId;

/// Every block of this size leaves the short path when it is allocated, resized or freed.
pub(crate) const LARGE: usize = 16 << 10;

/// A unit follows this many at once, which bounds the search at each large free.
const MOST: usize = 64;

/// A thread's buffers are still small during this many units, and then look like a unit's own.
const WARM_UP: u8 = 8;

/// How many of a unit's `bytes` in some row may have gone to shared blocks without that being seen, if
/// this many units came `before` it on its thread.
#[inline(always)]
pub(super) fn unseen_replacing(before: u8, bytes: i64, retained: i64) -> i64 {
    // At least half of what a doubling table allocates is retained.
    match before {
        0 => bytes,
        1..WARM_UP => 2 * retained.max(0),
        _ => 2 * retained.clamp(0, LARGE as i64),
    }
}

#[derive(Clone, Default)]
pub(super) struct Replacements(Vec<Replacement>);

#[derive(Clone, Copy)]
struct Replacement {
    address: usize,
    row: RowId,
    /// What it has cost the row, with the blocks that came between it and the older one.
    bytes: i64,
}

impl Replacements {
    /// Notes that `row`, which had allocated `earlier` bytes for the unit, has paid `cost` to put the
    /// block at `address` in the place of `old`.
    pub(super) fn add(
        &mut self,
        row: RowId,
        earlier: i64,
        (old, address): (Block, usize),
        cost: i64,
        room: &Room,
    ) {
        let of_row = self.0.iter().filter(|it| it.row == row).map(|it| it.bytes).sum::<i64>();
        let is_older = old.size as i64 > earlier - of_row;
        let mut is_known = false;
        for known in self.0.iter_mut().filter(|it| it.address == old.address) {
            (known.address, is_known) = (address, true);
        }
        if let Some(known) = self.0.iter_mut().find(|it| (it.address, it.row) == (address, row)) {
            known.bytes += cost;
        } else if (is_known || is_older) && self.0.len() < MOST {
            room.push(&mut self.0, Replacement { address, row, bytes: cost });
        }
    }

    /// The block at `address` has not outlived the unit.
    pub(super) fn remove(&mut self, address: usize) {
        self.0.retain(|it| it.address != address);
    }

    /// Takes out the cost of each block that is left, with its row.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (RowId, i64)> {
        self.0.drain(..).map(|it| (it.row, it.bytes))
    }
}
