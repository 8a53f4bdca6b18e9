//! Who filled each part of one region.

use crate::shared::samples::Weight;
use crate::shared::{Holder, Room, sort_by_key};

/// A region keeps this many of its newest runs in order. Older ones with the same holder are joined, so
/// a long-lived region takes no more room for each scope. Only a release that reaches back past all
/// these can be taken from the wrong holder.
const IN_ORDER: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// The bytes were there before the region was counted.
    Unknown,
    /// They were cut from the current segment, and are released from the end.
    Chained,
    /// They start at this address, in a block that has a segment of its own.
    Apart(usize),
}

/// Some bytes that one holder asked for, one after another.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) holder: Holder,
    pub(super) place: Place,
    pub(super) bytes: usize,
    /// What it stands for in its holder's stack, if that has one.
    pub(super) weight: Weight,
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Runs {
    pub(super) list: Vec<Run>,
    /// The bytes of them all.
    bytes: usize,
    /// All the bytes that have ever been added, which is the scale for sampling.
    pub(super) position: i64,
}

impl Run {
    #[inline(always)]
    pub(super) fn new(holder: Holder, place: Place, bytes: usize) -> Self {
        Self { holder, place, bytes, weight: Weight::default() }
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) -> bool {
        let key = |run: &Self| (run.holder, run.place, run.weight.is_estimate);
        let is_alike = key(self) == key(other);
        if is_alike {
            self.bytes += other.bytes;
            self.weight.bytes += other.weight.bytes;
            self.weight.blocks += other.weight.blocks;
        }
        is_alike
    }

    /// Splits off its last `bytes`.
    fn split_off(&mut self, bytes: usize) -> Self {
        let mut weight = self.weight.scaled(self.bytes, bytes);
        weight.blocks = (u128::from(weight.blocks) * bytes as u128 / self.bytes as u128) as u32;
        self.bytes -= bytes;
        self.weight.bytes -= weight.bytes;
        self.weight.blocks -= weight.blocks;
        Self { bytes, weight, ..*self }
    }
}

impl Runs {
    /// An account must always have room for one run. Bytes that were in none could never be released.
    pub(super) fn new(room: &Room) -> Option<Self> {
        let mut runs = Self::default();
        room.note(runs.list.try_reserve_exact(1)).map(|()| runs)
    }

    #[cold]
    fn join_and_grow(&mut self) -> bool {
        if let Some(older) = self.list.len().checked_sub(IN_ORDER) {
            sort_by_key(&mut self.list[..older], |run| (run.place, run.holder));
            let mut index = 0;
            self.list.dedup_by(|next, kept| {
                index += 1;
                index < older && kept.absorb(next)
            });
        }
        self.list.try_reserve(self.list.len() / 2 + 2).is_ok()
    }

    /// If there is no room, the bytes join the last run, whoever's that is.
    pub(super) fn push(&mut self, run: Run) {
        self.bytes += run.bytes;
        self.position += run.bytes as i64;
        if self.list.last_mut().is_some_and(|last| last.absorb(&run)) {
        } else if self.list.len() < self.list.capacity() || self.join_and_grow() {
            self.list.push(run);
        } else if let Some(last) = self.list.last_mut() {
            last.bytes += run.bytes;
        }
    }

    /// Takes out `bytes` that start at `address`, or with `None` the last before the cursor, and gives
    /// each part to `release`.
    pub(super) fn take(
        &mut self,
        address: Option<usize>,
        bytes: usize,
        mut release: impl FnMut(&Run),
    ) {
        if bytes >= self.bytes {
            self.bytes = 0;
            return self.list.drain(..).for_each(|run| release(&run));
        }
        let is_there = |run: &Run| match (run.place, address) {
            (Place::Apart(start), Some(address)) => {
                start < address + bytes && address < start + run.bytes
            }
            (place, _) => place == Place::Unknown || (place == Place::Chained && address.is_none()),
        };
        let mut left = bytes;
        self.bytes -= bytes;
        while left > 0 {
            // Bytes for which there was no room have joined some other run.
            let last = self.list.len().checked_sub(1);
            let Some(index) = self.list.iter().rposition(is_there).or(last) else { return };
            let run = &mut self.list[index];
            let part = if left < run.bytes { run.split_off(left) } else { self.list.remove(index) };
            left -= part.bytes;
            release(&part);
        }
    }

    /// Follows a block of `size` bytes to its new address.
    pub(super) fn follow(&mut self, size: usize, from: usize, to: usize) {
        for run in &mut self.list {
            if let Place::Apart(start) = &mut run.place
                && start.wrapping_sub(from) < size
            {
                *start = *start - from + to;
            }
        }
    }
}
