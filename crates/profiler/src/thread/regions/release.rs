//! Taking a region's bytes from their holders.

use std::mem;

use regionscope_region::accounting::{RegionView, Resize};
use regionscope_tally::Block;

use super::accounts::Index;
use super::runs::Runs;
use crate::shared::Room;
use crate::thread::state::ThreadState;

/// A spare account keeps room for at most this many runs.
const SPARE_RUNS: usize = 64;

impl ThreadState {
    /// Releases all the `allocated` bytes of a region and all its space, and keeps the account for another.
    pub(super) fn close_account(&mut self, index: Index, region: RegionView<'_>, allocated: usize) {
        self.read_all();
        self.catch_up(index, region, allocated);
        self.release(index, None, allocated);
        self.set_space(index, [0; 4]);
        self.put_detail_aside(index);
        let all = Resize { address: 0, bytes: usize::MAX, label: None, size: usize::MAX };
        while let Some(mut detail) = self.accounts[index].earlier_details.pop() {
            detail.release(self, &all);
        }
        let account = &mut self.accounts.all[index as usize];
        (account.is_posted, account.next) =
            (false, mem::replace(&mut self.accounts.lists.spare, index));
        if account.runs.list.capacity() > SPARE_RUNS
            && let Some(runs) = Runs::new(&Room::default())
        {
            account.runs = runs;
        }
    }

    /// Releases one block, or its end. The account must be up to date.
    pub(super) fn release_block(&mut self, index: Index, region: RegionView<'_>, block: &Resize) {
        self.with_detail(index, |detail, state| detail.release(state, block));
        let account = &mut self.accounts[index];
        let live = (account.bytes as usize).saturating_sub(block.bytes);
        let mut earlier = mem::take(&mut account.earlier_details);
        earlier.iter_mut().for_each(|detail| detail.release_aside(self, block, live));
        self.accounts[index].earlier_details = earlier;
        if self.accounts.moving.is_none() {
            self.note_freed(Block { address: block.address, size: block.bytes }, false);
        }
        self.release(index, Some(block.address).filter(|_| !region.is_last(block)), block.bytes);
    }

    /// Levels are about to fall, so every lease must be in them first.
    pub(super) fn release(&mut self, index: Index, address: Option<usize>, bytes: usize) {
        self.read_all();
        self.charge_region_bytes(-(bytes as i64));
        self.accounts.post(&mut self.records);
        let mut runs = mem::take(&mut self.accounts[index].runs);
        runs.take(address, bytes, |run| self.hold_run(run, -1));
        let account = &mut self.accounts[index];
        (account.runs, account.bytes) = (runs, account.bytes - bytes as i64);
    }
}
