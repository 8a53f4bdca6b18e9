//! What the profiler remembers of one region. The region owns it, so it moves between threads with it.

mod serving;
mod space;
mod spare;

use std::mem::ManuallyDrop;

use regionscope_region::accounting::{Account, Growth, Lease, RegionView, Resize};
use regionscope_tally::Block;

use super::detail::Detail;
use super::is_recording;
use super::leases::OpenLease;
use super::runs::{Place, Run, Runs};
use crate::shared::{Holder, LARGE, NO_STACK, ProfileId, RegionId};
use crate::thread::state::ThreadState;
use crate::thread::{Thread, with};

/// A region's first lease in a scope is short, so that the peak of a small pass is off by little. Each
/// one that is used up is followed by a longer one.
const FIRST_LEASE: usize = 1 << 10;
const LEASE_GROWTH: usize = 8;
const LONGEST_LEASE: usize = 32 << 10;

/// A request of up to this many bytes is charged only when its lease ends.
const SMALL: usize = 256;

pub(crate) struct RegionAccount {
    lease: &'static Lease,
    /// The thread that has listed the latest lease. What is allocated in that goes to the last run.
    lessee: Option<&'static Thread>,
    runs: Runs,
    /// The profile that has last recorded the region, and its id for the region's name.
    profile: ProfileId,
    region: RegionId,
    /// The process's profile that has the region in its level.
    process: ProfileId,
    /// The space that these know of: segments, tails, headers and the bytes left behind.
    posted: [i64; 4],
    detail: Option<Detail>,
    /// A block that is being released only so that the next request, a large one, takes its place.
    moving: Option<Block>,
}

/// An account for a region that has had no bytes until this `growth`, or with `None` for any region.
pub(super) fn open(region: RegionView<'_>, growth: Option<&Growth>) -> Option<Box<dyn Account>> {
    is_recording().then_some(())?;
    with(
        #[inline(always)]
        |state| {
            let room = &state.records.current.as_ref()?.recording.room;
            let spare = state.spare_accounts.pop();
            let mut account = spare.or_else(|| RegionAccount::new(room))?;
            region.count_in(account.lease);
            if let Some(growth) = growth {
                account.process = state.process;
                account.serve(state, region);
                account.grow(state, region, growth, None);
            } else {
                account.start_from(region.space());
            }
            Some(account as Box<dyn Account>)
        },
    )?
}

impl RegionAccount {
    /// Runs `work` once the account is up to date with a region that had `allocated` bytes. It is told how
    /// many bytes the last lease had, if that had to be ended for this.
    ///
    /// A thread that cannot take its lock does nothing. What it misses is charged later, as a straggler.
    #[inline(always)]
    fn update(
        &mut self,
        region: RegionView<'_>,
        allocated: usize,
        work: impl FnOnce(&mut Self, &mut ThreadState, Option<usize>),
    ) -> Option<()> {
        let was_open = self.leave_other_thread()?;
        with(
            #[inline(always)]
            |state| {
                if was_open {
                    state.end_lease(self.lease);
                }
                let charged = self.take_lease(state, region, allocated);
                work(self, state, was_open.then_some(charged));
            },
        )
    }

    /// Ends the lease if another thread has it open, and says whether any had.
    #[inline(always)]
    fn leave_other_thread(&self) -> Option<bool> {
        #[cold]
        fn visit(account: &RegionAccount) -> Option<()> {
            account.lessee?.visit(|state| state.end_lease(account.lease))
        }
        let is_open = self.lease.is_open();
        if is_open && !Thread::is_current(self.lessee) {
            visit(self)?;
        }
        Some(is_open)
    }

    /// Adds the bytes of the lease, which has ended, to the last run and returns them. The account then
    /// serves the profile that the thread records for.
    #[inline(always)]
    fn take_lease(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        allocated: usize,
    ) -> usize {
        let charged = self.lease.take_charged();
        self.runs.extend(charged);
        let is_same = self.profile == state.records.current_id() && self.process >= state.process;
        if !is_same || allocated != self.runs.bytes {
            self.catch_up(state, region, allocated);
        }
        charged
    }

    #[inline(always)]
    fn holder(&self, state: &mut ThreadState, bytes: usize) -> Holder {
        Holder { region: self.region, ..state.holder(bytes as i64) }
    }

    /// Charges a run that is not in a lease.
    #[inline(never)]
    fn add(&mut self, state: &mut ThreadState, run: Run) {
        self.runs.push(run);
        state.charge_region_bytes(run.bytes as i64);
        state.hold_in_region(run.holder, run.bytes as i64, run.bytes as i64);
    }

    /// Levels are about to fall, so every lease must be in them first.
    #[inline(never)]
    fn release(&mut self, state: &mut ThreadState, address: Option<usize>, bytes: usize) {
        state.read_all();
        state.charge_region_bytes(-(bytes as i64));
        self.runs.take(address, bytes, |run| release_run(state, run));
    }

    /// Charges a request, and opens the next lease. `used_up` is what the last one had, if no change of
    /// scope has ended it.
    ///
    /// A lease starts with the block that it follows, so that this can be taken back without a word.
    #[inline(always)]
    fn grow(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: &Growth,
        used_up: Option<usize>,
    ) {
        self.post_space(state, region);
        let (mut taken, mut charged) = (growth.part.bytes, 0);
        let has_room = state.make_room_for_lease();
        let holder = self.holder(state, taken + used_up.unwrap_or(0));
        let mut more = used_up.map_or(FIRST_LEASE, |bytes| {
            (LEASE_GROWTH * (bytes + taken.min(LARGE))).clamp(FIRST_LEASE, LONGEST_LEASE)
        });
        let is_leased = has_room && self.detail.is_none() && region.is_last(&growth.part);
        if !is_leased || taken > SMALL {
            let is_leased = is_leased && taken <= LARGE;
            more = more.min(self.charge_at_once(state, region, growth, is_leased));
            taken = if is_leased { taken } else { 0 };
            charged = taken as i64;
            if !has_room || more == 0 {
                return;
            }
        }
        self.lessee = state.thread;
        self.runs.go_on_with(holder);
        let length = region.open_lease(taken, more, self.detail.is_none());
        state.leases.list(OpenLease { lease: self.lease, holder, charged, length });
    }

    /// Charges a request that cannot wait for the end of the next lease, even if it `is_leased` as the
    /// start of that. Returns how long the lease may be.
    #[inline(never)]
    fn charge_at_once(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: &Growth,
        is_leased: bool,
    ) -> usize {
        state.read_heap();
        let (Resize { address, bytes, size, .. }, mut length) = (growth.part, usize::MAX);
        let place =
            if region.is_last(&growth.part) { Place::Chained } else { Place::Apart(address) };
        let mut run = Run::new(self.holder(state, 0), place, bytes);
        state.request = size;
        if is_leased {
            state.charge_region_bytes(bytes as i64);
            state.hold_in_region(run.holder, bytes as i64, bytes as i64);
        } else {
            if let Some(detail) = &mut self.detail {
                length = detail.add(state, &mut run, growth, self.runs.position);
            }
            self.add(state, run);
        }
        let new = Block { address: address - growth.earlier, size: growth.earlier + bytes };
        match self.moving.take().unwrap_or(Block { size: growth.earlier, ..new }) {
            Block { size: 0, .. } => state.note_block(new, false),
            old => state.note_resize(old, new, bytes),
        }
        length
    }

    #[cold]
    fn end_detail(&mut self, state: &mut ThreadState) {
        self.detail.take().into_iter().for_each(|detail| detail.release_stranded(state));
    }

    fn release_types(&mut self, state: &mut ThreadState, release: &Resize) {
        if let Some(detail) = &mut self.detail {
            detail.release(state, self.region, release);
        }
    }
}

#[inline(always)]
fn release_run(state: &mut ThreadState, &Run { holder, bytes, weight, .. }: &Run) {
    if holder.stack != NO_STACK
        && let Some(record) = state.records.of(holder.profile)
    {
        record.hold_in_stack(holder, weight, -1);
    }
    state.hold_in_region(holder, 0, -(bytes as i64));
}

impl Account for RegionAccount {
    fn grew(&mut self, region: RegionView<'_>, growth: &Growth) {
        self.update(
            region,
            region.space().allocated - growth.part.bytes,
            #[inline(always)]
            |account, state, used_up| account.grow(state, region, growth, used_up),
        );
    }

    fn will_release(&mut self, region: RegionView<'_>, release: &Resize) {
        self.update(region, region.space().allocated, |account, state, _| {
            account.post_space(state, region);
            account.release_types(state, release);
            if account.moving.is_none() {
                state.note_freed(Block { address: release.address, size: release.bytes }, false);
            }
            let address = Some(release.address).filter(|_| !region.is_last(release));
            account.release(state, address, release.bytes);
        });
    }

    fn left_behind(&mut self, address: usize, size: usize, all: usize) -> usize {
        let add = |state: &mut ThreadState| {
            state.read_heap();
            state.note_freed(Block { address, size }, false);
            self.detail.as_mut()?.strand(state, size as i64, all as i64)
        };
        with(add).flatten().unwrap_or(all + LARGE - 1)
    }

    fn will_move(&mut self, address: usize, old: usize, new: usize) {
        self.moving = (new >= LARGE).then_some(Block { address, size: old });
    }

    fn moved(&mut self, size: usize, from: usize, to: usize) {
        self.runs.follow(size, from, to);
    }

    fn look(&mut self, region: RegionView<'_>) {
        self.update(region, region.space().allocated, |it, state, _| it.post_space(state, region));
    }

    fn close(self: Box<Self>, region: RegionView<'_>) {
        let (bytes, is_ready) = (region.space().allocated, self.leave_other_thread().is_some());
        // An account that cannot be closed is leaked, since its memory was never counted.
        let account = ManuallyDrop::new(self);
        is_ready.then(|| {
            with(
                #[inline(always)]
                |state| {
                    let mut account = ManuallyDrop::into_inner(account);
                    state.read_all();
                    account.take_lease(state, region, bytes);
                    if account.detail.is_some() {
                        let all = Resize { address: 0, bytes, label: None, size: bytes };
                        account.release_types(state, &all);
                        account.end_detail(state);
                    }
                    state.charge_region_bytes(-(bytes as i64));
                    account.runs.take_all(
                        #[inline(always)]
                        |run| release_run(state, run),
                    );
                    account.post(state, [0; 4]);
                    account.keep_for(state);
                },
            )
        });
    }
}
