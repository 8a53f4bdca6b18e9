//! What the profiler remembers of one region. The region owns it, so it moves between threads with it.

use std::mem::{self, ManuallyDrop};

use regionscope_region::accounting::{Account, Lease, Observer, RegionView, Resize, Space};
use regionscope_report::internal::Mark;
use regionscope_tally::lock::InnerLock;
use regionscope_tally::{Block, is_counting};

use super::census::Census;
use super::regions::OpenLease;
use super::runs::{Holding, Place, Run, Runs};
use super::sampler::Window;
use super::state::{NONE, ThreadState};
use super::stranded::Stranded;
use super::{Thread, alarm, with};
use crate::shared::samples::Weight;
use crate::shared::{LARGE, NO_STACK, OUTSIDE, ProfileId, RegionId, Room};

/// A region's first lease in a scope is short, so that the peak of a small pass is off by little. Each
/// one that is used up is followed by a longer one.
const FIRST_LEASE: usize = 1 << 10;
const LEASE_GROWTH: usize = 8;
const LONGEST_LEASE: usize = 32 << 10;

/// A request of up to this many bytes is charged only when its lease ends.
const SMALL: usize = 256;

/// How many accounts a thread keeps for its next regions, and how many runs each may have room for.
const SPARE_ACCOUNTS: usize = 32;
const SPARE_RUNS: usize = 64;

/// The leases that no account has, and how many there are in all. A lease is never freed, since a thread
/// may still have it listed. The list has room for every one, so giving one back needs no memory.
static LEASES: InnerLock<(Vec<&'static Lease>, usize)> = InnerLock::new((Vec::new(), 0));

pub(super) static OBSERVER: Observer = Observer {
    is_recording: || is_counting() && with(|state| state.current != NONE) == Some(true),
    open_account,
    before_segment: |size| alarm::before_request(size, size),
};

pub(crate) struct RegionAccount {
    lease: &'static Lease,
    /// The thread that has listed the latest lease. What is allocated in that goes to the last run.
    lessee: Option<&'static Thread>,
    runs: Runs,
    /// The profile that has last recorded the region, and its id for the region's name.
    profile: ProfileId,
    region: RegionId,
    /// The space that this profile knows of: segments, tails, headers and the bytes left behind.
    posted: [i64; 4],
    /// The segment bytes that scopes have been charged for, or that were there before.
    segments: usize,
    /// For `sites`: all bytes so far, and the next of them to be sampled.
    position: i64,
    window: Window,
    stranded: Stranded,
    census: Option<Census>,
}

/// A lease starts with the block that it follows, so that this can be taken back without a word.
struct NextLease {
    /// The bytes of that block, and how many of them have been charged.
    taken: usize,
    charged: i64,
    /// The most bytes after it.
    more: usize,
}

fn open_account(region: RegionView<'_>) -> Option<Box<dyn Account>> {
    let open = |state: &mut ThreadState| {
        let room = &state.records.get(state.current)?.recording.room;
        let mut account = state.spare_accounts.pop().or_else(|| RegionAccount::new(room))?;
        let Space { allocated, segments, .. } = region.space();
        account.segments = segments;
        if allocated > 0 {
            account.runs.push(Run::new(Holding::default(), Place::Unknown, allocated));
        } else {
            account.serve(state, region);
        }
        Some(account as Box<dyn Account>)
    };
    is_counting().then(|| with(open))??
}

impl RegionAccount {
    #[cold]
    fn new(room: &Room) -> Option<Box<Self>> {
        let (spare, count) = &mut *LEASES.lock();
        if spare.is_empty() {
            room.note(spare.try_reserve(*count + 1))?;
            spare.push(Box::leak(room.boxed(Lease::default())?));
            *count += 1;
        }
        let (mut runs, posted, window) = <(Runs, _, _)>::default();
        room.note(runs.list.try_reserve(2))?;
        let account = room.boxed(Self {
            lease: spare.last()?,
            lessee: None,
            runs,
            profile: 0,
            region: 0,
            posted,
            segments: 0,
            position: 0,
            window,
            stranded: Stranded::default(),
            census: None,
        })?;
        spare.pop();
        Some(account)
    }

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
        let was_open = self.lease.is_open();
        self.leave_other_thread()?;
        with(
            #[inline(always)]
            |state| {
                let charged = self.take_lease(state, region, allocated);
                work(self, state, was_open.then_some(charged));
            },
        )
    }

    /// Ends the lease if another thread has it open.
    #[inline(always)]
    fn leave_other_thread(&self) -> Option<()> {
        #[cold]
        fn visit(account: &RegionAccount) -> Option<()> {
            account.lessee?.visit(|state| state.end_lease(account.lease))
        }
        if self.lease.is_open() && !Thread::is_current(self.lessee) {
            visit(self)
        } else {
            Some(())
        }
    }

    /// Ends the lease, adds its bytes to the last run and returns them. The account then serves the
    /// profile that the thread records for.
    #[inline(always)]
    fn take_lease(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        allocated: usize,
    ) -> usize {
        if self.lease.is_open() {
            state.end_lease(self.lease);
        }
        let charged = self.lease.take_charged();
        self.runs.extend(charged);
        self.position += charged as i64;
        let profile = state.records.get(state.current).map_or(0, |record| record.id);
        if profile != self.profile || allocated != self.runs.bytes {
            self.catch_up(state, region, allocated, profile);
        }
        charged
    }

    #[cold]
    fn catch_up(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        allocated: usize,
        profile: ProfileId,
    ) {
        state.read_heap();
        if profile != self.profile {
            self.change_profile(state, region);
        }
        if allocated != self.runs.bytes {
            self.charge_stragglers(state, allocated);
        }
    }

    /// Starts to serve the profile that the thread records for, if there is one.
    #[inline(always)]
    fn serve(&mut self, state: &mut ThreadState, region: RegionView<'_>) {
        if let Some(record) = state.records.get_mut(state.current) {
            (self.profile, self.region) =
                (record.id, region.with_name(|name| record.region_id(name)));
            if record.recording.options.census {
                self.census = Some(Census::new(self.runs.bytes));
            }
        }
    }

    /// Charges what this thread did on the fast path just as another was ending the lease.
    #[cold]
    fn charge_stragglers(&mut self, state: &mut ThreadState, allocated: usize) {
        match allocated.checked_sub(self.runs.bytes) {
            Some(bytes) => {
                let run = Run::new(self.holding(state, bytes), Place::Chained, bytes);
                self.add(state, run);
            }
            None => self.release(state, None, self.runs.bytes - allocated),
        }
    }

    /// Bytes that no running profile holds are older than this one. They are in its level, and held by
    /// its outside row, but no row has allocated them.
    #[inline(never)]
    fn change_profile(&mut self, state: &mut ThreadState, region: RegionView<'_>) {
        self.post(state, [0; 4]);
        (self.profile, self.census) = (0, None);
        self.serve(state, region);
        let Some(record) = state.records.get_mut(state.current) else { return };
        let holder = record.holder(OUTSIDE);
        let holding = Holding { holder, ..self.holding(state, 0) };
        let (mut found, mut unseen) = (0, 0);
        // The runs change where they are, since there may be no memory for another list.
        for run in &mut self.runs.list {
            let (owner, bytes) = (run.holding.holder.profile, run.bytes as i64);
            if state.record_of(owner).is_none() {
                // The process's profile may have them in its level already.
                state.hold_more_or_less(&run.holding, -bytes);
                *run = Run::new(holding, run.place, run.bytes);
                found += bytes;
                // A later profile's scopes were inside this one's, which have retained the bytes.
                unseen += if owner < self.profile { bytes } else { 0 };
            }
        }
        state.records[state.current].entry(OUTSIDE).own.regions_live += unseen;
        self.post_space(state, region);
        state.hold_more_or_less(&holding, found);
    }

    /// Where the `bytes` that the thread is asking for are counted.
    #[inline(always)]
    fn holding(&self, state: &mut ThreadState, bytes: usize) -> Holding {
        if state.current == NONE {
            return Holding::default();
        }
        let process =
            state.process().filter(|_| state.process != state.current).map_or(0, |it| it.id);
        Holding { holder: state.holder(bytes as i64), region: self.region, process }
    }

    #[inline(always)]
    fn post_space(&mut self, state: &mut ThreadState, region: RegionView<'_>) {
        #[inline(never)]
        fn post_change(
            account: &mut RegionAccount,
            state: &mut ThreadState,
            region: RegionView<'_>,
        ) {
            let Space { segments, allocated, free, headers, left_behind } = region.space();
            state.read_heap();
            account.charge_segments(state, segments);
            let tails = segments.saturating_sub(allocated + free + headers);
            account.post(state, [segments, tails, headers, left_behind].map(|bytes| bytes as i64));
        }
        let Space { segments, left_behind, .. } = region.space();
        if segments as i64 != self.posted[0]
            || left_behind as i64 != self.posted[3]
            || segments != self.segments
        {
            post_change(self, state, region);
        }
    }

    #[inline(always)]
    fn charge_segments(&mut self, state: &mut ThreadState, segments: usize) {
        state
            .pending
            .move_segments(segments as i64 - mem::replace(&mut self.segments, segments) as i64);
        state.has_pending = true;
    }

    #[inline(always)]
    fn post(&mut self, state: &mut ThreadState, space: [i64; 4]) {
        let before = mem::replace(&mut self.posted, space);
        if let Some(index) = state.record_of(self.profile) {
            let (record, change) =
                (&mut state.records[index], [0, 1, 2, 3].map(|it| space[it] - before[it]));
            record.unpublished.flow.move_segments(change[0]);
            let peak = record.recording.level.peak_number();
            if let Some(region) = record.region(self.region) {
                region.space.add(peak, change);
            }
        }
    }

    /// Charges a run that is not in a lease.
    #[inline(never)]
    fn add(&mut self, state: &mut ThreadState, run: Run) {
        self.runs.push(run);
        self.position += run.bytes as i64;
        state.charge_region_bytes(run.bytes as i64);
        state.hold_more_or_less(&run.holding, run.bytes as i64);
    }

    /// Levels are about to fall, so every lease must be in them first.
    #[inline(always)]
    fn release(&mut self, state: &mut ThreadState, address: Option<usize>, bytes: usize) {
        state.read_all();
        state.charge_region_bytes(-(bytes as i64));
        self.runs.take(address, bytes, |&Run { ref holding, bytes, weight, .. }| {
            if holding.holder.stack != NO_STACK
                && let Some(index) = state.record_of(holding.holder.profile)
            {
                state.records[index].hold_in_stack(holding.holder, weight, -1);
            }
            state.hold_in_region(holding, -(bytes as i64));
        });
    }

    /// Charges a request, and opens the next lease. `used_up` is what the last one had, if no change of
    /// scope has ended it.
    #[inline(always)]
    fn grow(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        (growth, blocks): (&Resize, u64),
        used_up: Option<usize>,
    ) {
        self.post_space(state, region);
        let has_room = state.make_room_for_lease();
        let holding = self.holding(state, growth.bytes + used_up.unwrap_or(0));
        let has_detail = state.records.get(state.current).is_some_and(|record| record.has_detail);
        let mut next = NextLease {
            taken: growth.bytes,
            charged: 0,
            more: (LEASE_GROWTH * used_up.map_or(0, |bytes| bytes + growth.bytes.min(LARGE)))
                .clamp(FIRST_LEASE, LONGEST_LEASE),
        };
        if growth.bytes > SMALL || has_detail || !has_room || !region.is_last(growth) {
            let is_leasable = has_room && !has_detail;
            next = self.charge_at_once(state, region, (growth, blocks), next.more, is_leasable);
        }
        if has_room && next.more > 0 {
            self.lessee = state.thread;
            self.runs.go_on_with(&holding);
            let length = region.open_lease(next.taken, next.more, !has_detail);
            state.leases.push(OpenLease {
                lease: self.lease,
                holding,
                charged: next.charged,
                length,
            });
            state.leased += length;
            while let Some(record) =
                state.records.iter_mut().find(|it| it.most_leased < state.leased)
            {
                record.most_leased = state.leased;
            }
        }
    }

    /// Charges a request that cannot wait for the end of the next lease.
    #[inline(never)]
    fn charge_at_once(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        (growth, blocks): (&Resize, u64),
        more: usize,
        is_leasable: bool,
    ) -> NextLease {
        state.read_heap();
        let (bytes, holding, is_last) =
            (growth.bytes, self.holding(state, 0), region.is_last(growth));
        let run = Run::new(
            holding,
            if is_last { Place::Chained } else { Place::Apart(growth.address) },
            bytes,
        );
        let mut next = NextLease { taken: 0, charged: 0, more };
        state.request = growth.size;
        if is_last && is_leasable && bytes <= LARGE {
            (next.taken, next.charged) = (bytes, bytes as i64);
            state.charge_region_bytes(next.charged);
            state.hold_in_region(&holding, next.charged);
        } else if state.records.get(state.current).is_some_and(|record| record.has_detail) {
            next.more = more.min(self.add_in_detail(state, run, growth, blocks));
        } else {
            self.add(state, run);
        }
        if bytes >= LARGE / 2 {
            // A block that grows where it is, and so is no new one, is taken to double.
            let [old, new] = [bytes, 2 * bytes].map(|size| Block { address: growth.address, size });
            if blocks == 0 {
                state.note_resize(old, new, bytes)
            } else {
                state.note_block(old, false)
            }
        }
        next
    }

    /// Charges a request for a profile with `types` or `sites`. Returns how long the next lease may be.
    #[inline(never)]
    fn add_in_detail(
        &mut self,
        state: &mut ThreadState,
        mut run: Run,
        growth: &Resize,
        blocks: u64,
    ) -> usize {
        let (record, bytes) = (&mut state.records[state.current], run.bytes as i64);
        let mut length = LONGEST_LEASE;
        if record.recording.options.sites.is_some() {
            let (weight, stop) =
                record.sampler.weigh(&mut self.window, self.position, bytes, bytes);
            length = usize::try_from(stop - self.position - bytes).unwrap_or(0);
            if let Some(weight) = weight {
                // Estimates are scaled to the heap's total, which says nothing of regions.
                let weight = Weight { is_estimate: false, ..weight };
                state.add_stack(&mut run.holding.holder, weight, false);
                state.records[state.current].hold_in_stack(run.holding.holder, weight, 1);
                run.weight = weight;
            }
        }
        if let Some(census) = &mut self.census {
            let record = &mut state.records[state.current];
            let label = growth.label.filter(|_| census.make_room());
            // A block may fill only its own row's padding, or the row's types would not add up.
            let mut size = growth.size;
            if size > growth.bytes {
                size = size.min(growth.bytes + record.padding(run.holding.holder.row, self.region));
            }
            for change in census.add(label, blocks, size, growth.bytes) {
                record.change_type(run.holding.holder.row, self.region, change);
            }
            state.pending.sums.region_requests += 1;
            length = 0;
        }
        self.add(state, run);
        length
    }

    fn release_types(&mut self, state: &mut ThreadState, release: &Resize) {
        if let Some(census) = &mut self.census {
            let (row, record) = (state.holder(0).row, &mut state.records[state.current]);
            let tell = |change| record.change_type(row, self.region, change);
            census.remove(release.label, release.size, release.bytes, tell);
        }
    }
}

impl Account for RegionAccount {
    fn lease(&self) -> &'static Lease {
        self.lease
    }

    fn grew(&mut self, region: RegionView<'_>, growth: &Resize, blocks: u64) {
        self.update(
            region,
            region.space().allocated - growth.bytes,
            #[inline(always)]
            |account, state, used_up| account.grow(state, region, (growth, blocks), used_up),
        );
    }

    fn will_release(&mut self, region: RegionView<'_>, release: &Resize) {
        self.update(region, region.space().allocated, |account, state, _| {
            account.post_space(state, region);
            account.release_types(state, release);
            state.note_freed(Block { address: release.address, size: release.bytes }, false);
            let address = Some(release.address).filter(|_| !region.is_last(release));
            account.release(state, address, release.bytes);
        });
    }

    fn left_behind(&mut self, address: usize, size: usize, all: usize) -> usize {
        let add = |state: &mut ThreadState| {
            state.read_heap();
            state.note_freed(Block { address, size }, false);
            self.stranded.add(state, size as i64, all as i64) as usize
        };
        with(add).unwrap_or(all)
    }

    fn moved(&mut self, size: usize, from: usize, to: usize) {
        self.runs.follow(size, from, to);
    }

    fn look(&mut self, region: RegionView<'_>) {
        self.update(region, region.space().allocated, |account, state, _| {
            account.post_space(state, region)
        });
    }

    fn hit_limit(&mut self) {
        with(|state| state.mark(Mark::HitLimit));
    }

    fn close(self: Box<Self>, region: RegionView<'_>) {
        let (bytes, is_ready) = (region.space().allocated, self.leave_other_thread().is_some());
        // An account that cannot be closed is leaked, since its memory was never counted.
        let mut slot = ManuallyDrop::new(Some(self));
        with(|state| {
            let Some(mut account) = slot.take_if(|_| is_ready) else { return };
            account.take_lease(state, region, bytes);
            account.post_space(state, region);
            account.release_types(state, &Resize { address: 0, bytes, label: None, size: bytes });
            account.release(state, None, bytes);
            account.stranded.release(state);
            account.charge_segments(state, 0);
            account.post(state, [0; 4]);
            state.keep_account(account);
        });
    }
}

impl ThreadState {
    /// Keeps an account that has no runs for the thread's next region.
    #[inline(always)]
    fn keep_account(&mut self, mut account: Box<RegionAccount>) {
        let spare = &mut self.spare_accounts;
        if spare.len() < SPARE_ACCOUNTS
            && account.runs.list.capacity() <= SPARE_RUNS
            && spare.try_reserve(1).is_ok()
        {
            account.runs.list.clear();
            (account.profile, account.census, account.window) = (0, None, Window::default());
            spare.push(account);
        } else {
            LEASES.lock().0.push(account.lease);
        }
    }
}
