//! Charging a region's request, and leasing what follows it to the thread.

use regionscope_region::accounting::{Growth, RegionView, Resize};
use regionscope_tally::Block;

use super::RegionAccount;
use crate::shared::{Holder, LARGE, NO_STACK};
use crate::thread::regions::leases::OpenLease;
use crate::thread::regions::runs::{Place, Run};
use crate::thread::state::ThreadState;

/// A region's first lease in a scope is short, so that the peak of a small pass is off by little. Each
/// one that is used up is followed by a longer one.
const FIRST_LEASE: usize = 1 << 10;
const LEASE_GROWTH: usize = 8;
const LONGEST_LEASE: usize = 32 << 10;

/// A request of up to this many bytes is charged only when its lease ends.
const SMALL: usize = 256;

/// How much more than the `taken` bytes a lease may have, after one that was `used_up`.
#[inline(always)]
fn lease_after(used_up: usize, taken: usize) -> usize {
    match used_up {
        0 => FIRST_LEASE,
        _ => (LEASE_GROWTH * (used_up + taken.min(LARGE))).clamp(FIRST_LEASE, LONGEST_LEASE),
    }
}

impl RegionAccount {
    /// No other thread may have the lease listed.
    #[inline(always)]
    pub(super) fn grew_here(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: &Growth,
    ) {
        let was_open = self.lease.is_open();
        if was_open {
            state.end_lease(self.lease);
        }
        let charged = self.take_lease(state, region, region.space().allocated - growth.part.bytes);
        if self.has_other_space(region) {
            self.post_space(state, region);
            // The thread may use nothing but regions, and so take no samples.
            state.records.current.iter_mut().for_each(|record| record.keep_name_current());
        }
        self.grow(state, region, growth, if was_open { charged } else { 0 });
    }

    /// Charges a request, and opens the next lease. The last one was `used_up` with this many bytes, or with
    /// 0 was ended by a change of scope.
    ///
    /// A lease starts with the block that it follows, so that this can be taken back without a word.
    #[inline(always)]
    pub(super) fn grow(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: &Growth,
        used_up: usize,
    ) {
        let taken = growth.part.bytes;
        if self.profile == state.usual
            && growth.earlier + taken < LARGE
            && region.is_last(&growth.part)
            && state.leases.has_room()
            && self.runs.has_room()
            && let Some(row) = state.usual_row()
            && let Some(record) = &state.records.current
        {
            let holder = Holder { row, region: self.region, stack: NO_STACK, ..record.holder };
            self.lease_to(state, region, holder, taken, lease_after(used_up, taken));
            if taken > SMALL {
                state.request = growth.part.size;
                state.charge_start_of_lease(taken);
            }
        } else {
            self.grow_in_any_way(state, region, growth, used_up);
        }
    }

    #[inline(always)]
    fn lease_to(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        holder: Holder,
        taken: usize,
        more: usize,
    ) {
        self.lessee = state.thread;
        self.runs.go_on_with(holder);
        let length = region.open_lease(taken, more, self.detail.is_none());
        state.leases.list(OpenLease { lease: self.lease, holder, charged: 0, length });
    }

    #[cold]
    fn grow_in_any_way(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: &Growth,
        used_up: usize,
    ) {
        state.read_heap();
        let Resize { address, bytes, size, .. } = growth.part;
        let has_room = state.make_room_for_lease() && self.runs.make_room();
        let (holder, mut more) = (self.holder(state, bytes + used_up), lease_after(used_up, bytes));
        let is_last = region.is_last(&growth.part);
        state.request = size;
        if has_room && is_last && self.detail.is_none() && bytes <= LARGE {
            self.lease_to(state, region, holder, bytes, more);
            state.charge_start_of_lease(bytes);
        } else {
            let place = if is_last { Place::Chained } else { Place::Apart(address) };
            let mut run = Run::new(holder, place, bytes);
            if let Some(detail) = &mut self.detail {
                more = more.min(detail.add(state, &mut run, growth, self.runs.position));
            }
            self.add(state, run);
            if has_room && more > 0 && self.runs.make_room() {
                self.lease_to(state, region, holder, 0, more);
            }
        }
        let new = Block { address: address - growth.earlier, size: growth.earlier + bytes };
        match self.moving.take().unwrap_or(Block { size: growth.earlier, ..new }) {
            Block { size: 0, .. } => state.note_block(new, false),
            old => state.note_resize(old, new, bytes),
        }
    }

    pub(super) fn holder(&self, state: &mut ThreadState, bytes: usize) -> Holder {
        Holder { region: self.region, ..state.holder(bytes as i64) }
    }

    /// Charges a run that is not in a lease.
    pub(super) fn add(&mut self, state: &mut ThreadState, run: Run) {
        self.runs.push(run);
        state.charge_region_bytes(run.bytes as i64);
        state.hold_and_publish(&run.holder, run.bytes as i64, run.bytes as i64);
    }
}
