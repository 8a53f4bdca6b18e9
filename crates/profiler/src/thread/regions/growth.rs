//! Charging a region's request, and leasing what follows it to the thread.

use regionscope_region::accounting::{AccountId, Growth, LONGEST_LEASE, RegionView, Resize, SMALL};
use regionscope_tally::Block;

use super::accounts::{Account, Index};
use super::runs::{Place, Run};
use crate::shared::{Holder, LARGE, NO_STACK};
use crate::thread::state::ThreadState;

/// A region's first lease in a scope is short, so that the peak of a small pass is off by little. Each
/// one that is used up is followed by a longer one.
pub(super) const FIRST_LEASE: usize = 1 << 10;
const LEASE_GROWTH: usize = 8;

impl Account {
    /// How long the next lease may be, if the last was `used_up` with so many bytes, and the thread's latest
    /// scope has this `ticket`. One that follows a release is as long as the one that this cut short.
    #[inline(always)]
    pub(super) fn next_lease(&self, used_up: usize, ticket: u64) -> usize {
        let wanted = match used_up {
            0 if self.cut_short.0 != ticket => return FIRST_LEASE,
            0 => self.cut_short.1,
            _ => LEASE_GROWTH * used_up,
        };
        wanted.clamp(FIRST_LEASE, LONGEST_LEASE)
    }
}

/// What an account keeps of a region's space.
#[inline(always)]
pub(super) fn space_of(region: RegionView<'_>) -> [i64; 4] {
    region.waste().map(|bytes| bytes as i64)
}

impl ThreadState {
    /// Opens an account for a region. If that `is_new`, it has had no bytes until the growth that comes next.
    pub(super) fn open_account(&mut self, region: RegionView<'_>, is_new: bool) -> Option<()> {
        let index = self.accounts.take_spare(&self.records.current.as_ref()?.recording.room)?;
        region.count_in(self.accounts[index].lease);
        region.set_account(AccountId { thread: self.number as u32, index });
        if is_new {
            self.accounts[index].process = self.process;
            self.serve(index, region);
        } else {
            self.start_from(index, region);
        }
        Some(())
    }

    /// Tells the scope and the levels of a change in a region's space. The heap must have been read.
    pub(super) fn set_space(&mut self, index: Index, space: [i64; 4]) {
        let account = self.accounts.change(index);
        let (profile, segments) = (account.profile, space[0] - account.space[0]);
        if segments >= 0 {
            account.space = space;
        }
        if segments != 0 {
            self.pending.move_segments(segments);
            self.has_pending = true;
            self.move_levels(profile, |record| record.unpublished.flow.move_segments(segments));
            // The thread may use nothing but regions, and so take no samples.
            self.records.current.iter_mut().for_each(|record| record.keep_name_current());
        }
        // Publishing the fall may make a peak of an earlier rise, at which the region still had its segments.
        if segments < 0 {
            self.accounts.change(index).space = space;
            self.accounts.post(&mut self.records);
        }
    }

    /// Charges a request, and opens the next lease. That starts with the block that it follows, so that this
    /// can be taken back without a word.
    pub(super) fn grew(&mut self, index: Index, region: RegionView<'_>, growth: &Growth) {
        let (Resize { address, bytes, size, .. }, used_up) = (growth.part, self.end_lease(index));
        let mut more = self.accounts[index].next_lease(used_up, self.last_ticket);
        self.request = size;
        // Most that get here had only a level to publish.
        if self.usual().and_then(|mut usual| usual.go_on(index, region, growth, more)).is_some() {
            return;
        }
        self.catch_up(index, region, region.space().allocated - bytes);
        self.set_space(index, space_of(region));
        let (holder, is_last) =
            (self.holder_in(index, bytes + used_up), region.is_last(&growth.part));
        if is_last && self.accounts[index].detail.is_none() && (1..=LARGE).contains(&bytes) {
            self.lease(index, region, holder.row, [bytes, more]);
            if bytes > SMALL {
                self.accounts[index].charged = bytes as i64;
                self.charge_region_bytes(bytes as i64);
                self.add_to_account(index, bytes as i64);
            }
        } else {
            self.accounts.post(&mut self.records);
            let place = if is_last { Place::Chained } else { Place::Apart(address) };
            let (mut run, position) =
                (Run::new(holder, place, bytes), self.accounts[index].runs.position);
            let most =
                self.with_detail(index, |it, state| it.add(state, &mut run, growth, position));
            more = more.min(most.unwrap_or(more)).min(region.space().free);
            self.add_run(index, run);
            if more > 0 {
                self.lease(index, region, holder.row, [0, more]);
            }
        }
        let new = Block { address: address - growth.earlier, size: growth.earlier + bytes };
        match self.accounts.moving.take().unwrap_or(Block { size: growth.earlier, ..new }) {
            Block { size: 0, .. } => self.note_block(new, false),
            old => self.note_resize(old, new, bytes),
        }
    }

    /// Who holds the `bytes` that the thread is asking a region for.
    pub(super) fn holder_in(&mut self, index: Index, bytes: usize) -> Holder {
        Holder { region: self.accounts[index].region, ..self.holder(bytes as i64) }
    }

    /// Charges a run that is not in a lease. The account must have been posted.
    pub(super) fn add_run(&mut self, index: Index, run: Run) {
        let (account, bytes) = (&mut self.accounts[index], run.bytes as i64);
        account.runs.push(run);
        (account.bytes, account.is_posted) = (account.bytes + bytes, true);
        self.charge_region_bytes(bytes);
        self.hold_run(&run, 1);
    }

    /// Gives a run's bytes to its holder, or with a `sign` of -1 takes them away. The levels move with them, and
    /// each peak has both changes or neither.
    pub(super) fn hold_run(&mut self, &Run { holder, bytes, weight, .. }: &Run, sign: i64) {
        let bytes = sign * bytes as i64;
        if let Some(record) = self.records.of(holder.profile) {
            record.begin_move();
        }
        self.move_region_levels(holder.profile, bytes);
        let Some(record) = self.records.of(holder.profile) else { return };
        let peak = record.peak_before_move(sign > 0);
        record.hold_after(peak, holder, [bytes, 0]);
        record.change_regions_after(peak, holder.region, [bytes, 0, 0, 0, 0]);
        if holder.stack != NO_STACK {
            record.hold_in_stack(peak, holder, weight, sign);
        }
    }
}
