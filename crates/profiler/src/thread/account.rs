//! What the profiler remembers of one region. The region owns it, so it moves between threads with it.

use std::mem;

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
const LONGEST_LEASE: usize = 16 << 10;

/// A request of up to this many bytes is charged only when its lease ends.
const SMALL: usize = 256;

/// How many accounts a thread keeps for its next regions, and how many runs each may have room for.
const SPARE_ACCOUNTS: usize = 32;
const SPARE_RUNS: usize = 64;

/// The leases of accounts that are gone. A lease is never freed, since a thread may still have it listed.
static SPARE_LEASES: InnerLock<Vec<&'static Lease>> = InnerLock::new(Vec::new());

pub(super) static OBSERVER: Observer = Observer {
    is_recording: || is_counting() && with(|state| state.current != NONE) == Some(true),
    open_account,
    before_segment: |size| alarm::before_request(size, size),
};

pub(crate) struct RegionAccount {
    lease: &'static Lease,
    /// The thread that has listed the latest lease, and who holds what is allocated in that.
    lessee: Option<&'static Thread>,
    leased_to: Holding,
    next_length: usize,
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

fn open_account(region: RegionView<'_>) -> Option<Box<dyn Account>> {
    let open = |state: &mut ThreadState| {
        let room = &state.records.get(state.current)?.recording.room;
        let mut account = state.spare_accounts.pop().or_else(|| RegionAccount::new(room))?;
        let Space { allocated, segments, .. } = region.space();
        account.segments = segments;
        if allocated > 0 {
            account.runs.push(Run::new(Holding::default(), Place::Unknown, allocated));
        }
        Some(account as Box<dyn Account>)
    };
    is_counting().then(|| with(open))??
}

impl RegionAccount {
    #[cold]
    fn new(room: &Room) -> Option<Box<Self>> {
        let lease = SPARE_LEASES.lock().pop();
        let lease = lease.or_else(|| Some(Box::leak(room.boxed(Lease::default())?)))?;
        let (leased_to, mut runs, posted, window) = <(_, Runs, _, _)>::default();
        room.note(runs.list.try_reserve(2))?;
        room.boxed(Self {
            lease,
            lessee: None,
            leased_to,
            next_length: FIRST_LEASE,
            runs,
            profile: 0,
            region: 0,
            posted,
            segments: 0,
            position: 0,
            window,
            stranded: Stranded::default(),
            census: None,
        })
    }

    /// Brings the runs up to date with a region that has `allocated` bytes, and starts to serve the
    /// profile that the thread records for. Returns the bytes that the last lease has charged.
    #[inline(always)]
    fn catch_up(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        allocated: usize,
    ) -> usize {
        state.read_heap();
        let charged = self.lease.take_charged().unwrap_or(0);
        if charged > 0 {
            self.runs.push(Run::new(self.leased_to, Place::Chained, charged));
            self.position += charged as i64;
        }
        if state.records.get(state.current).map_or(0, |record| record.id) != self.profile {
            self.change_profile(state, region);
        }
        if allocated != self.runs.bytes {
            self.charge_stragglers(state, allocated);
        }
        charged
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
        let Some(record) = state.records.get_mut(state.current) else { return };
        (self.profile, self.region) = (record.id, region.with_name(|name| record.region_id(name)));
        self.census = record.recording.options.census.then(|| Census::new(self.runs.bytes));
        if self.runs.list.is_empty() {
            return;
        }
        let holder = record.holder(OUTSIDE);
        let holding = Holding { holder, ..self.holding(state, 0) };
        let (mut found, mut unseen) = (0, 0);
        for run in mem::take(&mut self.runs.list) {
            self.runs.bytes -= run.bytes;
            if state.record_of(run.holding.holder.profile).is_some() {
                self.runs.push(run);
            } else {
                // The process's profile may have them in its level already.
                state.hold_more_or_less(&run.holding, -(run.bytes as i64));
                self.runs.push(Run::new(holding, run.place, run.bytes));
                found += run.bytes as i64;
                // A later profile's scopes were inside this one's, which have retained the bytes.
                unseen +=
                    if run.holding.holder.profile < self.profile { run.bytes as i64 } else { 0 };
            }
        }
        state.records[state.current].entry(OUTSIDE).own.regions_live += unseen;
        self.post_space(state, region.space());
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
    fn post_space(&mut self, state: &mut ThreadState, space: Space) {
        let Space { segments, allocated, free, headers, left_behind } = space;
        if segments != self.segments {
            state.pending.move_segments(segments as i64 - self.segments as i64);
            (state.has_pending, self.segments) = (true, segments);
        }
        if [segments as i64, left_behind as i64] != [self.posted[0], self.posted[3]] {
            let tails = segments.saturating_sub(allocated + free + headers);
            self.post(state, [segments, tails, headers, left_behind].map(|bytes| bytes as i64));
        }
    }

    #[inline(always)]
    fn post(&mut self, state: &mut ThreadState, space: [i64; 4]) {
        let before = mem::replace(&mut self.posted, space);
        if space != before
            && let Some(index) = state.record_of(self.profile)
        {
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
        if !state.leases.is_empty() {
            state.end_leases();
        }
        state.charge_region_bytes(-(bytes as i64));
        self.runs.take(address, bytes, |Run { holding, bytes, weight, .. }| {
            if holding.holder.stack != NO_STACK
                && let Some(index) = state.record_of(holding.holder.profile)
            {
                state.records[index].hold_in_stack(holding.holder, weight, -1);
            }
            state.hold_more_or_less(&holding, -(bytes as i64));
        });
    }

    #[inline(always)]
    fn grow(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        growth: &Resize,
        blocks: u64,
    ) {
        let (space, bytes) = (region.space(), growth.bytes);
        let charged = self.catch_up(state, region, space.allocated - bytes);
        self.post_space(state, space);
        let has_room = state.make_room_for_lease();
        let mut length = mem::replace(&mut self.next_length, FIRST_LEASE);
        let holding = self.holding(state, bytes + if length == FIRST_LEASE { 0 } else { charged });
        let is_last = region.is_last(growth);
        let run = Run::new(
            holding,
            if is_last { Place::Chained } else { Place::Apart(growth.address) },
            bytes,
        );
        let options = state.records.get(state.current).map(|record| &record.recording.options);
        let has_detail = options.is_some_and(|options| options.census || options.sites.is_some());
        state.request = growth.size;

        // The block is the start of the next lease, so that it can be taken back without a word.
        let taken =
            if is_last && has_room && !has_detail && bytes <= LONGEST_LEASE { bytes } else { 0 };
        let charged = if taken > SMALL { taken as i64 } else { 0 };
        if has_detail {
            length = length.min(self.add_in_detail(state, run, growth, blocks));
        } else if taken != bytes {
            self.add(state, run);
        } else if charged > 0 {
            state.charge_region_bytes(charged);
            state.hold_more_or_less(&holding, charged);
        }
        if bytes >= LARGE / 2 {
            // A block that grows where it is, and so is no new one, is taken to double.
            let (old, new) =
                [bytes, 2 * bytes].map(|size| Block { address: growth.address, size }).into();
            if blocks == 0 {
                state.note_resize(old, new, bytes)
            } else {
                state.note_block(old, false)
            }
        }
        if has_room && length > 0 {
            (self.lessee, self.leased_to) = (state.thread, holding);
            let length = region.open_lease(taken, length, !has_detail);
            state.list_lease(OpenLease { lease: self.lease, holding, charged }, length);
        }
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
            for change in census.add(label, blocks, growth.size, growth.bytes) {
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

    /// Runs `work` unless the lease is still open, as it is if the thread could not take a lock to end it.
    /// What is missed then is charged the next time, as a straggler.
    #[inline(always)]
    fn with_state(&mut self, work: impl FnOnce(&mut Self, &mut ThreadState)) -> Option<()> {
        if self.lease.is_open() { None } else { with(|state| work(self, state)) }
    }
}

impl Account for RegionAccount {
    fn lease(&self) -> &'static Lease {
        self.lease
    }

    fn end_lease(&mut self) {
        let (lease, lessee) = (self.lease, self.lessee);
        let end_if_own = |state: &mut ThreadState| {
            let is_own = state.thread.map(std::ptr::from_ref) == lessee.map(std::ptr::from_ref);
            if is_own {
                state.end_lease(lease);
            }
            is_own
        };
        if with(end_if_own) == Some(false)
            && let Some(lessee) = lessee
        {
            lessee.visit(|state| state.end_lease(lease));
        }
        // A lease that no change of scope has ended is used up, or nearly.
        self.next_length = LONGEST_LEASE;
    }

    fn grew(&mut self, region: RegionView<'_>, growth: &Resize, blocks: u64) {
        self.with_state(|account, state| account.grow(state, region, growth, blocks));
    }

    fn will_release(&mut self, region: RegionView<'_>, release: &Resize) {
        self.with_state(|account, state| {
            let space = region.space();
            account.catch_up(state, region, space.allocated);
            account.post_space(state, space);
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
        self.with_state(|account, state| {
            let space = region.space();
            account.catch_up(state, region, space.allocated);
            account.post_space(state, space);
        });
    }

    fn hit_limit(&mut self) {
        with(|state| state.mark(Mark::HitLimit));
    }

    fn close(self: Box<Self>, region: RegionView<'_>) {
        // If the thread cannot take its lock, the account is leaked.
        let mut account = Some(self);
        let close = |state: &mut ThreadState| {
            let mut own = account.take_if(|account| !account.lease.is_open())?;
            let space @ Space { allocated: bytes, .. } = region.space();
            own.catch_up(state, region, bytes);
            own.post_space(state, space);
            own.release_types(state, &Resize { address: 0, bytes, label: None, size: bytes });
            own.release(state, None, bytes);
            own.stranded.release(state);
            own.post_space(state, Space::default());
            state.keep_account(own);
            Some(())
        };
        with(close);
        mem::forget(account);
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
            (account.profile, account.next_length, account.window) =
                (0, FIRST_LEASE, Window::default());
            spare.push(account);
        } else {
            Room::default().push(&mut SPARE_LEASES.lock(), account.lease);
        }
    }
}
