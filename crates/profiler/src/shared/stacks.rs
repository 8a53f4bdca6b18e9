//! The sampled call stacks of one profile, in bounded memory.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::internal::SiteFigures;

use super::room::Room;
use super::rows::RowId;
use crate::flow::Balance;

/// Up to this many stacks, each new one gets an entry.
const FREELY_LISTED: usize = 20_000;

/// Past that, a stack gets one each time this part of all bytes, or 64 kB, has gone unlisted.
const PARTS: u64 = 4096;

/// One more than a stack's index in its table.
pub(crate) type StackId = u32;
pub(crate) const NO_STACK: StackId = 0;

/// One stack of one row.
#[derive(Clone)]
pub(crate) struct StackEntry {
    pub(crate) row: RowId,
    /// Return addresses, innermost first. The empty stack stands for those that have no entry.
    pub(crate) addresses: Vec<usize>,
    /// Its held bytes are not kept here, but in `held`.
    pub(crate) figures: SiteFigures,
    /// The bytes that are certain, those that are estimated, and the number of blocks.
    pub(crate) held: Balance<3>,
    /// The bytes that it has left behind in regions.
    pub(crate) stranded: Balance<1>,
}

#[derive(Default)]
pub(crate) struct StackTable {
    pub(crate) entries: Vec<StackEntry>,
    by_addresses: HashTable<(u64, StackId)>,
    bytes: u64,
    /// The bytes that have gone to empty stacks since the last entry was made.
    unlisted: u64,
}

impl StackTable {
    /// The entry for a sample of `bytes`.
    ///
    /// When the table is full, a stack's chance of an entry is in proportion to its bytes. So a large
    /// one gets it after losing a small part of them, and the table grows with only their logarithm.
    pub(crate) fn find_or_add(
        &mut self,
        row: RowId,
        addresses: &[usize],
        bytes: u64,
        room: &Room,
    ) -> Option<StackId> {
        self.bytes += bytes;
        let hash = FixedState::default().hash_one((row, addresses));
        let is_same = |&(_, id): &(u64, StackId)| {
            let entry = &self.entries[id as usize - 1];
            entry.row == row && entry.addresses == addresses
        };
        if let Some(&(_, id)) = self.by_addresses.find(hash, is_same) {
            return Some(id);
        }
        if self.entries.len() >= FREELY_LISTED && !addresses.is_empty() {
            self.unlisted += bytes;
            if self.unlisted < (self.bytes / PARTS).max(64 << 10) {
                return self.find_or_add(row, &[], 0, room);
            }
            self.unlisted = 0;
        }
        let (mut copy, (figures, held, stranded)) = (Vec::new(), Default::default());
        room.note(copy.try_reserve_exact(addresses.len()))?;
        copy.extend_from_slice(addresses);
        room.push(&mut self.entries, StackEntry { row, addresses: copy, figures, held, stranded })?;
        let id = self.entries.len() as StackId;
        room.insert(&mut self.by_addresses, (hash, id), |known| known.0).map(|_| id)
    }

    pub(crate) fn get_mut(&mut self, id: StackId) -> Option<&mut StackEntry> {
        self.entries.get_mut((id as usize).wrapping_sub(1))
    }

    /// About how much of the heap it takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        self.entries.iter().map(|entry| size_of_val(entry) + size_of_val(&*entry.addresses)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_stack_gets_an_entry_however_many_came_before_it() {
        let (mut table, room) = (StackTable::default(), Room::default());
        let mut is_listed = |address, bytes| {
            let id = table.find_or_add(0, &[address], bytes, &room).unwrap();
            !table.get_mut(id).unwrap().addresses.is_empty()
        };
        let listed = (0..1_000_000).filter(|&address| is_listed(address, 64)).count();
        assert!((FREELY_LISTED..FREELY_LISTED + 1000).contains(&listed), "{listed}");
        let lost = (0..1_000_000).filter(|_| !is_listed(usize::MAX, 4096)).count();
        assert!(lost <= 16, "{lost}");
    }
}
