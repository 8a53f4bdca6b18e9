//! The leases that a thread has open, and the region bytes that holders have.

use regionscope_region::accounting::{Lease, LeaseUse};

use crate::flow::Flow;
use crate::shared::{Holder, push_within};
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
    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.open.len() < self.open.capacity()
    }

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
    pub(super) fn make_room_for_lease(&mut self) -> bool {
        self.leases.has_room() || {
            self.read_all();
            self.leases.open.try_reserve_exact(MAX_LEASES).is_ok()
        }
    }

    /// Charges the block at the start of the newest lease now, and not when that ends.
    #[inline(never)]
    pub(super) fn charge_start_of_lease(&mut self, bytes: usize) {
        self.read_heap();
        self.charge_region_bytes(bytes as i64);
        if let [.., open] = &mut self.leases.open[..] {
            open.charged = bytes as i64;
            let holder = open.holder;
            self.hold_in_region(holder, bytes as i64, bytes as i64);
        }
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

    /// The region bytes that a holder of this epoch has rise by `most`, and then end `live` from where they
    /// were. So do the levels of its profile and of the process's.
    #[inline(always)]
    pub(super) fn hold_in_region(&mut self, holder: Holder, most: i64, live: i64) {
        // Nearly always the profile is a usual one, and no other thread need know.
        if holder.profile == self.usual
            && let Some(record) = &mut self.records.current
            && record.is_quiet_after(most, live)
            && let Some(Some(entry)) = record.entries.get_mut(holder.row as usize)
            && let Some(regions) = record.regions.get_mut(usize::from(holder.region))
        {
            let peak = record.recording.level.peak_number();
            entry.held.add(peak, [live, 0]);
            regions.add(peak, [live, 0, 0, 0, 0]);
            record.unpublished.flow.move_regions(most, live);
            if holder.thread != 0 {
                record.by_thread.hold(holder.thread, peak, [live, 0], &record.recording.room);
            }
        } else {
            // The copy keeps the holder out of memory on the way above.
            self.hold_and_publish(&{ holder }, most, live);
        }
    }

    /// The same for any holder. The rise and the fall are apart here, since the rise may make a new peak.
    #[cold]
    pub(super) fn hold_and_publish(&mut self, &holder: &Holder, most: i64, live: i64) {
        for bytes in [most, live - most].into_iter().filter(|&bytes| bytes != 0) {
            self.move_level(holder.profile, |record| {
                record.hold(holder, [bytes, 0]);
                record.change_regions(holder.region, [bytes, 0, 0, 0, 0]);
                record.unpublished.flow.move_regions(bytes, bytes);
            });
        }
        self.lend_to_process(holder.profile, |it| it.unpublished.flow.move_regions(most, live));
    }
}
