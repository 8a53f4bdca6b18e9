//! The leases that a thread has open, and the region bytes that holders have.

use regionscope_region::accounting::{Lease, LeaseUse};

use crate::flow::Flow;
use crate::shared::{Holder, push_within};
use crate::thread::record::Record;
use crate::thread::state::ThreadState;

/// A thread ends all its leases before it has more than this many open.
const MAX_LEASES: usize = 64;

#[derive(Default)]
pub(crate) struct Leases {
    pub(crate) open: Vec<OpenLease>,
    /// The length of all those, and the most that it has been.
    bytes: usize,
    pub(crate) most_bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct OpenLease {
    pub(crate) lease: &'static Lease,
    pub(crate) holder: Holder,
    /// The bytes at its start that were charged when it opened.
    pub(super) charged: i64,
    pub(super) length: usize,
}

impl OpenLease {
    /// Adds what has been done with the lease to a flow. Returns the most bytes that have been live
    /// beyond those that were charged, and how many are now.
    #[inline(always)]
    pub(crate) fn add_to(&self, flow: &mut Flow, used: LeaseUse) -> (i64, i64) {
        let (most, live) = (used.most as i64 - self.charged, used.live as i64 - self.charged);
        flow.move_regions(most, live);
        flow.sums.regions += live + used.released as i64;
        (most, live)
    }
}

impl Leases {
    /// There must be room.
    #[inline(always)]
    pub(super) fn list(&mut self, lease: OpenLease) {
        push_within(&mut self.open, lease);
        self.bytes += lease.length;
        self.most_bytes = self.most_bytes.max(self.bytes);
    }
}

impl ThreadState {
    /// Says whether there is room to list one more lease.
    #[inline(always)]
    pub(super) fn make_room_for_lease(&mut self) -> bool {
        #[cold]
        fn make_room(state: &mut ThreadState) -> bool {
            state.read_all();
            state.leases.open.try_reserve_exact(MAX_LEASES).is_ok()
        }
        self.leases.open.len() < self.leases.open.capacity() || make_room(self)
    }

    /// Ends all leases but the first `kept`. The heap must have been read.
    #[inline(never)]
    pub(crate) fn end_leases(&mut self, kept: usize) {
        while self.leases.open.len() > kept
            && let Some(open) = self.leases.open.pop()
        {
            let (most, live) = open.add_to(&mut self.pending, open.lease.end());
            (self.leases.bytes, self.has_pending) = (self.leases.bytes - open.length, true);
            self.hold_in_region(open.holder, most, live);
        }
    }

    /// Ends one lease, if this thread has it listed.
    #[inline(always)]
    pub(super) fn end_lease(&mut self, lease: &Lease) {
        self.read_heap();
        let open = &mut self.leases.open;
        if let Some(index) = open.iter().rposition(|open| std::ptr::eq(open.lease, lease)) {
            let last = open.len() - 1;
            if index != last {
                open.swap(index, last);
            }
            self.end_leases(last);
        }
    }

    /// Charges the innermost scope for region bytes that are handed out, or if negative, released.
    #[inline(always)]
    pub(super) fn charge_region_bytes(&mut self, bytes: i64) {
        self.pending.move_regions(bytes.max(0), bytes);
        self.pending.sums.regions += bytes.max(0);
        self.has_pending = true;
    }

    /// The region bytes that a holder has rise by `most`, and then end `live` from where they were. So
    /// do the levels of its profile and of the process's.
    #[inline(always)]
    pub(super) fn hold_in_region(&mut self, holder: Holder, most: i64, live: i64) {
        if most != 0 {
            self.move_level(
                holder.profile,
                #[inline(always)]
                |record| record.hold_in_region(holder, most),
            );
        }
        if live != most {
            self.move_level(
                holder.profile,
                #[inline(always)]
                |record| record.hold_in_region(holder, live - most),
            );
        }
        self.lend_to_process(holder.profile, move |it| {
            it.unpublished.flow.move_regions(most, live)
        });
    }
}

impl Record {
    #[inline(always)]
    fn hold_in_region(&mut self, holder: Holder, bytes: i64) {
        self.hold(holder, [bytes, 0]);
        self.change_regions(holder.region, [bytes, 0, 0, 0, 0]);
        self.unpublished.flow.move_regions(bytes, bytes);
    }
}
