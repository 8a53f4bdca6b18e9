//! Opening and ending a thread's leases, and moving the level by what was done with them.

use std::mem;

use regionscope_region::accounting::{LeaseUse, RegionView};

use super::accounts::{Account, Accounts, Index, Lists};
use crate::shared::{ProfileId, Room, RowId};
use crate::thread::state::ThreadState;

/// A thread ends all its leases before it opens one more beyond this many bytes.
const MOST_LEASED: usize = 256 << 10;

impl Account {
    /// The most bytes that have been live in the lease beyond those that were charged, and how many are now.
    #[inline(always)]
    pub(crate) fn beyond_charged(&self, used: LeaseUse) -> (i64, i64) {
        (used.most as i64 - self.charged, used.live as i64 - self.charged)
    }
}

impl Lists {
    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.all_leased < MOST_LEASED
    }

    /// Leases some `bytes` before a region's cursor and after it, as [`RegionView::open`] does. They must not come to
    /// nothing.
    #[inline(always)]
    pub(super) fn lease(
        &mut self,
        account: &mut Account,
        index: Index,
        region: RegionView<'_>,
        bytes: [usize; 2],
        allows_releases: bool,
    ) {
        account.leased = region.open(account.lease, bytes, allows_releases, self.ties_leases);
        (account.charged, account.next) = (0, mem::replace(&mut self.leased, index));
        self.all_leased += account.leased;
        if self.all_leased > self.most_leased {
            self.most_leased = self.all_leased;
        }
    }

    /// Takes the first account off the list of those with a lease.
    #[inline(always)]
    pub(super) fn unlist_first(&mut self, first: &mut Account) {
        self.leased = first.next;
        self.all_leased -= mem::take(&mut first.leased);
    }
}

impl Accounts {
    /// Lets no other thread fill this one's leases, from now on. That slows each request a little, so it waits until
    /// another thread's bytes could belong elsewhere: until a second thread has come to the recorder, or there is a plain
    /// profile, which does not adopt the others.
    pub(crate) fn tie_leases(&mut self) {
        self.lists.ties_leases = true;
        self.close_fast_paths();
    }

    /// Sends the next request of each leased region to the slow path. Any thread may call this.
    pub(crate) fn close_fast_paths(&self) {
        self.leased().for_each(|account| account.lease.close_fast_path());
    }

    /// Moves an account with an open lease to the start of their list.
    #[inline(always)]
    pub(super) fn put_first(&mut self, index: Index) -> Option<()> {
        let (after, mut before) = (self.all.get(index as usize)?.next, self.lists.leased);
        while before != index {
            let next = &mut self.all.get_mut(before as usize)?.next;
            before = *next;
            if before == index {
                *next = after;
                self.all.get_mut(index as usize)?.next =
                    mem::replace(&mut self.lists.leased, index);
            }
        }
        Some(())
    }
}

impl ThreadState {
    /// Leases the last bytes of a region to a row, and some more after them, as [`Lists::lease`] does.
    pub(super) fn lease(
        &mut self,
        index: Index,
        region: RegionView<'_>,
        row: RowId,
        bytes: [usize; 2],
    ) {
        if !self.accounts.lists.has_room() {
            self.read_all();
        }
        self.accounts.go_on_with(index, row, &mut self.records);
        let account = &mut self.accounts.all[index as usize];
        self.accounts.lists.lease(account, index, region, bytes, account.detail.is_none());
    }

    /// Ends an account's lease if that is open, and returns its live bytes.
    pub(super) fn end_lease(&mut self, index: Index) -> usize {
        self.read_heap();
        if self.accounts[index].leased == 0 {
            return 0;
        }
        self.accounts.put_first(index);
        self.end_first_lease()
    }

    /// Ends the newest lease, and returns its live bytes. The heap must have been read.
    pub(crate) fn end_first_lease(&mut self) -> usize {
        let index = self.accounts.lists.leased;
        let account = &mut self.accounts.all[index as usize];
        self.accounts.lists.unlist_first(account);
        let used = account.lease.end();
        let (most, live) = account.beyond_charged(used);
        self.pending.use_regions(most, live, used.released);
        self.has_pending = true;
        // The rise and the fall are apart, since the rise may make a new peak.
        self.add_to_account(index, most);
        self.add_to_account(index, live - most);
        if self.is_visited {
            Room::default().push(&mut self.accounts.interrupted, (index, used));
        }
        used.live
    }

    /// Charges the requests that were under way when a visitor ended their lease. If they waited for the region's
    /// next request, they could go to a later scope. Only the thread itself knows that no more will come.
    pub(crate) fn finish_interrupted_leases(&mut self) {
        let mut leases = mem::take(&mut self.accounts.interrupted);
        for &mut (index, ref mut charged) in &mut leases {
            let Account { lease, profile, process, .. } = self.accounts[index];
            let used = lease.peek();
            if used != *charged && (profile, process) == (self.records.current_id(), self.process) {
                let live = used.live as i64 - charged.live as i64;
                self.read_heap();
                self.pending.use_regions(live.max(0), live, used.released - charged.released);
                (self.has_pending, *charged) = (true, used);
                self.accounts.go_on_with(index, self.stack.place(profile).0, &mut self.records);
                self.add_to_account(index, live);
            }
        }
        if self.is_visited {
            self.accounts.interrupted = leases;
        }
    }

    /// The row of an account's latest lease gains or loses bytes, and the levels with it.
    pub(super) fn add_to_account(&mut self, index: Index, bytes: i64) {
        if bytes != 0 {
            self.accounts.change(index).add(bytes);
            self.move_region_levels(self.accounts[index].profile, bytes);
        }
    }

    /// Charges the innermost scope for region bytes that are handed out, or if negative, released.
    pub(super) fn charge_region_bytes(&mut self, bytes: i64) {
        self.pending.allocate_in_regions(bytes);
        self.has_pending = true;
    }

    /// Moves the levels of a profile and of the process's by some region bytes that their holders have.
    pub(super) fn move_region_levels(&mut self, profile: ProfileId, bytes: i64) {
        self.move_levels(profile, |record| record.unpublished.flow.move_regions(bytes, bytes));
    }
}
