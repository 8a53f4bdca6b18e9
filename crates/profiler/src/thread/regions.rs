//! The thread's side of regions: the leases that it has open, and the bytes that holders have.

use regionscope_region::accounting::{Lease, LeaseUse};

use super::runs::Holding;
use super::state::ThreadState;
use crate::flow::Flow;
use crate::shared::ProfileId;

/// A thread ends all its leases before it has more than this many open.
const MAX_LEASES: usize = 64;

pub(crate) struct OpenLease {
    pub(crate) lease: &'static Lease,
    pub(crate) holding: Holding,
    /// The bytes at its start that were charged when it opened.
    pub(crate) charged: i64,
    pub(super) length: usize,
}

impl OpenLease {
    /// The most bytes that have been live beyond those that are charged, and how many are now.
    #[inline(always)]
    pub(crate) fn levels(&self, used: LeaseUse) -> (i64, i64) {
        (used.most as i64 - self.charged, used.live as i64 - self.charged)
    }

    /// Adds what has been done with the lease to a flow.
    #[inline(always)]
    pub(crate) fn add_to(&self, flow: &mut Flow, used: LeaseUse) {
        let (most, live) = self.levels(used);
        flow.move_regions(most, live);
        flow.sums.regions += live + used.released as i64;
    }
}

impl ThreadState {
    /// Says whether there is room to list one more lease.
    #[inline(always)]
    pub(super) fn make_room_for_lease(&mut self) -> bool {
        #[cold]
        fn make_room(state: &mut ThreadState) -> bool {
            state.read_all();
            state.leases.try_reserve_exact(MAX_LEASES).is_ok()
        }
        self.leases.len() < self.leases.capacity() || make_room(self)
    }

    /// The heap must have been read.
    #[inline(never)]
    pub(super) fn end_leases(&mut self) {
        while let Some(open) = self.leases.pop() {
            self.charge_lease(&open);
        }
    }

    /// Ends one lease, if this thread has it listed.
    #[inline(never)]
    pub(super) fn end_lease(&mut self, lease: &Lease) {
        self.read_heap();
        if let Some(index) = self.leases.iter().rposition(|open| std::ptr::eq(open.lease, lease)) {
            let open = self.leases.swap_remove(index);
            self.charge_lease(&open);
        }
    }

    #[inline(always)]
    fn charge_lease(&mut self, open: &OpenLease) {
        let used = open.lease.end();
        let (most, live) = open.levels(used);
        self.leased -= open.length;
        open.add_to(&mut self.pending, used);
        self.has_pending = true;
        let most = most.max(0);
        self.hold_in_region(&open.holding, most);
        if live != most {
            self.hold_more_or_less(&open.holding, live - most);
        }
    }

    /// Charges the innermost scope for region bytes that are handed out, or if negative, released.
    #[inline(always)]
    pub(super) fn charge_region_bytes(&mut self, bytes: i64) {
        self.pending.move_regions(bytes.max(0), bytes);
        self.pending.sums.regions += bytes.max(0);
        self.has_pending = true;
    }

    #[inline(never)]
    pub(super) fn hold_more_or_less(&mut self, holding: &Holding, bytes: i64) {
        self.hold_in_region(holding, bytes);
    }

    /// Changes the region bytes that a holder has, and with them the level of its profile.
    #[inline(always)]
    pub(super) fn hold_in_region(&mut self, holding: &Holding, bytes: i64) {
        if let Some(index) = self.record_of(holding.holder.profile) {
            let record = &mut self.records[index];
            record.hold(holding.holder, [bytes, 0]);
            let peak = record.recording.level.peak_number();
            if let Some(region) = record.region(holding.region) {
                region.allocated.add(peak, [bytes]);
            }
            record.unpublished.flow.move_regions(bytes.max(0), bytes);
            if record.must_publish() {
                self.publish(index);
            }
        }
        if holding.process != 0 {
            self.lend(holding.process, bytes);
        }
    }

    /// Moves the level of the process's profile for bytes that another profile holds.
    #[cold]
    fn lend(&mut self, process: ProfileId, bytes: i64) {
        if let Some(index) = self.record_of(process) {
            self.records[index].has_lent = true;
            self.move_region_level(index, bytes);
        }
    }

    pub(super) fn move_region_level(&mut self, index: usize, bytes: i64) {
        let record = &mut self.records[index];
        record.unpublished.flow.move_regions(bytes.max(0), bytes);
        if record.must_publish() {
            self.publish(index);
        }
    }
}
