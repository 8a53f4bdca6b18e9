//! What the profiler remembers of one region. The region owns it, so it moves between threads with it.

mod growth;
mod release;
mod serving;
mod space;
mod spare;

use std::mem::ManuallyDrop;
use std::ptr;

use regionscope_region::accounting::{Account, Growth, Lease, RegionView, Resize};
use regionscope_tally::{Block, is_counting};

use super::detail::Detail;
use super::runs::Runs;
use crate::shared::{LARGE, ProfileId, RegionId};
use crate::thread::state::ThreadState;
use crate::thread::{Thread, if_ready, with, with_either};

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
    /// Whether it may have runs that are not of that profile and name.
    is_mixed: bool,
    detail: Option<Detail>,
    /// A block that is being released only so that the next request, a large one, takes its place.
    moving: Option<Block>,
}

/// An account for a region that has had no bytes until this `growth`, or with `None` for any region.
pub(super) fn open(region: RegionView<'_>, growth: Option<&Growth>) -> Option<Box<dyn Account>> {
    is_counting().then_some(())?;
    let account = with_either(
        #[inline(always)]
        |state| RegionAccount::open(state, region, Some(growth?)).map(Some),
        move |state| RegionAccount::open(state, region, growth),
    );
    Some(account??)
}

impl RegionAccount {
    #[inline(always)]
    fn open(
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: Option<&Growth>,
    ) -> Option<Box<Self>> {
        let room = &state.records.current.as_ref()?.recording.room;
        let mut account = state.spare_accounts.pop().or_else(|| Self::new(room))?;
        region.count_in(account.lease);
        if let Some(growth) = growth {
            (account.process, account.is_mixed) = (state.process, false);
            account.serve(state, region);
            account.post_space(state, region);
            account.grow(state, region, growth, 0);
        } else {
            account.start_from(region.space());
        }
        Some(account)
    }

    /// Whether no other thread has the lease listed.
    #[inline(always)]
    fn is_with(&self, state: &ThreadState) -> bool {
        self.lessee.map(ptr::from_ref) == state.thread.map(ptr::from_ref) || !self.lease.is_open()
    }

    /// Ends the lease if another thread has it listed.
    fn leave_other_thread(&self) -> Option<()> {
        if self.lease.is_open()
            && Thread::current().map(ptr::from_ref) != self.lessee.map(ptr::from_ref)
        {
            self.lessee?.visit(|state| state.end_lease(self.lease))?;
        }
        Some(())
    }

    /// A thread that cannot take its lock does nothing. What it misses is charged later, as a straggler.
    #[inline(never)]
    fn with_thread(&mut self, work: impl FnOnce(&mut Self, &mut ThreadState)) {
        self.leave_other_thread().and_then(|()| with(|state| work(self, state)));
    }

    /// Runs `work` once the account is up to date with its region.
    fn update(&mut self, region: RegionView<'_>, work: impl FnOnce(&mut Self, &mut ThreadState)) {
        self.with_thread(|account, state| {
            state.end_lease(account.lease);
            account.take_lease(state, region, region.space().allocated);
            account.post_space(state, region);
            work(account, state);
        });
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
        if self.profile != state.usual || allocated != self.runs.bytes {
            self.catch_up(state, region, allocated);
        }
        charged
    }
}

impl Account for RegionAccount {
    fn grew(&mut self, region: RegionView<'_>, growth: &Growth) {
        let is_done = if_ready(
            #[inline(always)]
            |state| self.is_with(state).then(|| self.grew_here(state, region, growth)),
        );
        if is_done.is_none() {
            self.with_thread(|account, state| account.grew_here(state, region, growth));
        }
    }

    fn will_release(&mut self, region: RegionView<'_>, release: &Resize) {
        self.update(region, |account, state| {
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
        self.update(region, |_, _| ());
    }

    fn close(self: Box<Self>, region: RegionView<'_>, allocated: usize) {
        // An account that cannot be closed is leaked, since its memory was never counted.
        let mut account = ManuallyDrop::new(Some(self));
        let is_done = if_ready(
            #[inline(always)]
            |state| {
                account
                    .take_if(|it| it.is_with(state))
                    .map(|it| it.close_here(state, region, allocated))
            },
        );
        if is_done.is_none() && account.as_ref().is_some_and(|it| it.leave_other_thread().is_some())
        {
            with(|state| account.take().map(|it| it.close_here(state, region, allocated)));
        }
    }
}
