//! The sampled call stacks of one profile, in bounded memory.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use regionscope_report::internal::SiteFigures;

use super::room::Room;

/// Up to this many stacks, each new one gets an entry.
const FREELY_LISTED: usize = 20_000;

/// Past that, a stack gets one each time this part of all bytes, or 64 kB, has gone unlisted.
const PARTS: u64 = 4096;

/// One stack of one row.
pub(crate) struct StackEntry {
    pub(crate) row: u64,
    /// Return addresses, innermost first. The empty stack stands for those that have no entry.
    pub(crate) addresses: Vec<usize>,
    /// Its held bytes are not kept here: a report works them out from the live samples.
    pub(crate) figures: Mutex<SiteFigures>,
}

#[derive(Default)]
pub(crate) struct StackTable {
    entries: HashTable<Arc<StackEntry>>,
    bytes: u64,
    /// The bytes that have gone to empty stacks since the last entry was made.
    unlisted: u64,
}

fn hash(row: u64, addresses: &[usize]) -> u64 {
    FixedState::default().hash_one((row, addresses))
}

impl StackTable {
    /// The entry for a sample of `bytes`.
    ///
    /// When the table is full, a stack's chance of an entry is in proportion to its bytes. So a large
    /// one gets it after losing a small part of them, and the table grows with only their logarithm.
    pub(crate) fn entry(
        &mut self,
        row: u64,
        addresses: &[usize],
        bytes: u64,
        room: &Room,
    ) -> Option<Arc<StackEntry>> {
        self.bytes += bytes;
        let is_same = |entry: &Arc<StackEntry>| entry.row == row && entry.addresses == addresses;
        if let Some(entry) = self.entries.find(hash(row, addresses), is_same) {
            return Some(Arc::clone(entry));
        }
        if self.entries.len() >= FREELY_LISTED && !addresses.is_empty() {
            self.unlisted += bytes;
            if self.unlisted < (self.bytes / PARTS).max(64 << 10) {
                return self.entry(row, &[], 0, room);
            }
            self.unlisted = 0;
        }
        let mut copy = Vec::new();
        room.note(copy.try_reserve_exact(addresses.len()))?;
        copy.extend_from_slice(addresses);
        let entry = room.share(StackEntry { row, addresses: copy, figures: Mutex::default() })?;
        room.insert(&mut self.entries, entry, |entry| hash(entry.row, &entry.addresses)).cloned()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<StackEntry>> {
        self.entries.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_stack_gets_an_entry_however_many_came_before_it() {
        let (mut table, room) = (StackTable::default(), Room::default());
        let mut is_listed = |address, bytes| {
            !table.entry(0, &[address], bytes, &room).unwrap().addresses.is_empty()
        };
        let listed = (0..1_000_000).filter(|&address| is_listed(address, 64)).count();
        assert!((FREELY_LISTED..FREELY_LISTED + 1000).contains(&listed), "{listed}");
        let lost = (0..1_000_000).filter(|_| !is_listed(usize::MAX, 4096)).count();
        assert!(lost <= 16, "{lost}");
    }
}
