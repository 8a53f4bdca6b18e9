//! The few things that regions do often, in the [usual](Usual) case.

use std::mem;

use regionscope_region::accounting::{AccountId, Growth, RegionView, SMALL};

use super::accounts::{Account, Index};
use super::growth::{FIRST_LEASE, space_of};
use crate::shared::{LARGE, ProfileId};
use crate::thread::state::{Usual, need};

impl Account {
    /// Whether it serves this profile without detail, and has been charged all of a region's `allocated` bytes.
    #[inline(always)]
    fn is_up_to_date(&self, profile: ProfileId, allocated: usize) -> bool {
        self.profile == profile && self.bytes as usize == allocated && self.detail.is_none()
    }
}

impl Usual<'_> {
    /// Opens an account for a region that has had no bytes until this `growth`.
    #[inline(always)]
    pub(super) fn open_account(&mut self, region: RegionView<'_>, growth: &Growth) -> Option<()> {
        self.read_heap()?;
        let (record, lists) = (&*self.record, &mut self.accounts.lists);
        let name = region.with_name(
            #[inline(always)]
            |name| record.known_region(name),
        )?;
        need(!record.has_detail)?;
        let account = self.accounts.all.get_mut(lists.spare as usize)?;
        let index = mem::replace(&mut lists.spare, account.next);
        (account.profile, account.region, account.process) = (record.id(), name, *self.process);
        region.count_in(account.lease);
        region.set_account(AccountId { thread: *self.number as u32, index });
        region.report_left_behind_after(LARGE - 1);
        self.lease_next(index, region, growth, FIRST_LEASE)
    }

    #[inline(always)]
    pub(super) fn grew(
        &mut self,
        index: Index,
        region: RegionView<'_>,
        growth: &Growth,
    ) -> Option<()> {
        self.read_heap()?;
        let mut used_up = 0;
        if self.accounts.all.get(index as usize)?.leased > 0 {
            self.accounts.put_first(index)?;
            used_up = self.end_first_lease()?;
        }
        let more = self.accounts.all.get(index as usize)?.next_lease(used_up, *self.last_ticket);
        self.go_on(index, region, growth, more)
    }

    /// Leases what follows the cursor, if the account is up to date and its last lease was `used_up` with so many bytes.
    /// Nothing is charged, so the heap need not be read.
    #[inline(always)]
    pub(super) fn renew_lease(
        &mut self,
        index: Index,
        region: RegionView<'_>,
        used_up: usize,
    ) -> Option<()> {
        let (row, space) = (self.row()?, region.space());
        let (account, lists) =
            (self.accounts.all.get_mut(index as usize)?, &mut self.accounts.lists);
        need(account.leased == 0 && lists.has_room())?;
        need(account.is_up_to_date(self.record.id(), space.allocated))?;
        account.go_on_with(row)?;
        lists.note_change(account, index);
        account.space[3] = space.left_behind as i64;
        let more = account.next_lease(used_up, *self.last_ticket);
        lists.lease(account, index, region, [0, more], true);
        Some(())
    }

    /// Whether the open lease of an account is all that keeps it from getting the next.
    pub(super) fn awaits_end_of_lease(&self, index: Index) -> bool {
        let account = self.accounts.all.get(index as usize);
        self.row().is_some() && account.is_some_and(|it| it.leased > 0 && it.detail.is_none())
    }

    /// The rest of [`grew`](Self::grew), once the account has no open lease. The next may be `more` bytes longer
    /// than the request.
    #[inline(always)]
    pub(super) fn go_on(
        &mut self,
        index: Index,
        region: RegionView<'_>,
        growth: &Growth,
        more: usize,
    ) -> Option<()> {
        let account = self.accounts.all.get(index as usize)?;
        let before = region.space().allocated.wrapping_sub(growth.part.bytes);
        need(account.is_up_to_date(self.record.id(), before))?;
        self.lease_next(index, region, growth, more)
    }

    /// Opens the lease that starts with a small request, for an account that is otherwise up to date.
    #[inline(always)]
    fn lease_next(
        &mut self,
        index: Index,
        region: RegionView<'_>,
        growth: &Growth,
        more: usize,
    ) -> Option<()> {
        let (taken, row) = (growth.part.bytes, self.row()?);
        let (account, lists) =
            (self.accounts.all.get_mut(index as usize)?, &mut self.accounts.lists);
        need(taken > 0 && growth.earlier + taken < LARGE && region.is_last(&growth.part))?;
        need(lists.has_room())?;
        account.go_on_with(row)?;
        lists.note_change(account, index);
        // Tails and headers change only as a segment is started.
        let segments = region.space().segments as i64 - account.space[0];
        if segments == 0 {
            account.space[3] = region.space().left_behind as i64;
        } else {
            need(segments > 0 && self.record.by_thread.is_name_current())?;
            account.space = space_of(region);
            self.pending.move_segments(segments);
            self.record.unpublished.flow.move_segments(segments);
            *self.has_pending = true;
            need(!self.record.have_segments_moved_far())?;
        }
        need(taken <= SMALL || self.record.has_room_for(taken as i64))?;
        lists.lease(account, index, region, [taken, more], true);
        if taken > SMALL {
            let taken = taken as i64;
            account.charged = taken;
            account.add(taken);
            self.pending.allocate_in_regions(taken);
            self.record.unpublished.flow.move_regions(taken, taken);
            *self.has_pending = true;
        }
        Some(())
    }

    /// Ends the newest lease, and returns its live bytes. The heap must have been read.
    #[inline(always)]
    pub(crate) fn end_first_lease(&mut self) -> Option<usize> {
        let (index, lists) = (self.accounts.lists.leased, &mut self.accounts.lists);
        let account = self.accounts.all.get_mut(index as usize)?;
        let used = account.lease.end();
        let (most, live) = account.beyond_charged(used);
        need(self.record.has_room_for(most))?;
        self.record.unpublished.flow.move_regions(most, live);
        self.pending.use_regions(most, live, used.released);
        *self.has_pending = true;
        account.add(live);
        lists.unlist_first(account);
        lists.note_change(account, index);
        Some(used.live)
    }

    /// Closes the account of a region with `allocated` bytes, of which nothing has been posted.
    #[inline(always)]
    pub(super) fn close_account(&mut self, index: Index, allocated: usize) -> Option<()> {
        self.read_all()?;
        let (record, account) = (&mut *self.record, self.accounts.all.get_mut(index as usize)?);
        let (bytes, segments) = (account.bytes, account.space[0]);
        need(!account.is_posted && account.profile == record.id() && bytes == allocated as i64)?;
        for sums in [&mut self.pending.sums, &mut record.unpublished.flow.sums] {
            sums.regions_live -= bytes;
            sums.segments_live -= segments;
        }
        *self.has_pending = true;
        account.clear();
        account.next = mem::replace(&mut self.accounts.lists.spare, index);
        if record.has_fallen_far() {
            *self.has_errands = true;
        }
        Some(())
    }
}
