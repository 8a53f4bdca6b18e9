//! How a thread counts what regions do.
//!
//! Each counted region has one of the `accounts` of the thread that used it last. That remembers the `runs`
//! of bytes that each holder has in it, and one of the `leases` through which the fast path runs uncounted.
//! With `sites` or `types`, an account also keeps some `detail`, which has the `census`.

mod accounts;
mod census;
mod detail;
mod growth;
mod leases;
mod release;
mod runs;
mod serving;
mod usual;

use regionscope_region::accounting::{AccountId, Event, Growth, Observer, RegionView};
use regionscope_report::internal::Mark;
use regionscope_tally::{Block, is_counting};

pub(crate) use self::accounts::Accounts;
use self::accounts::Index;
pub(crate) use self::census::TypeCounts;
use self::growth::space_of;
use self::runs::Runs;
use super::state::{ThreadState, need};
use super::{Thread, alarm, if_usual, with};
use crate::shared::{LARGE, Room};

pub(super) const OBSERVER: Observer = Observer {
    is_recording,
    open_account,
    grew,
    renew_lease,
    hear,
    close_account,
    before_segment: |size| alarm::before_request(size, size),
    hit_limit: || _ = is_recording().then(|| with(|state| state.mark(Mark::HitLimit))),
};

#[inline(always)]
fn is_recording() -> bool {
    is_counting() && with(|state| state.records.current.is_some()) == Some(true)
}

fn open_account(region: RegionView<'_>, growth: Option<&Growth>) {
    #[cold]
    fn in_any_way(region: RegionView<'_>, growth: Option<&Growth>) {
        if !region.is_counted() {
            with(|state| state.open_account(region, growth.is_some()));
        }
        growth.filter(|_| region.is_counted()).inspect(|growth| grew_in_any_way(region, growth));
    }
    if is_counting() && if_usual(|usual| usual.open_account(region, growth?)).is_none() {
        in_any_way(region, growth);
    }
}

fn grew(region: RegionView<'_>, growth: &Growth) {
    if if_usual(|usual| usual.grew(index_on(*usual.number, region)?, region, growth)).is_none() {
        grew_in_any_way(region, growth);
    }
}

#[cold]
fn grew_in_any_way(region: RegionView<'_>, growth: &Growth) {
    with_account(region, |state, index| state.grew(index, region, growth));
}

fn renew_lease(region: RegionView<'_>) {
    #[cold]
    fn after_the_open_one(region: RegionView<'_>) -> Option<()> {
        with(|state| {
            let index = index_on(state.number, region)?;
            let used_up = state.end_lease(index);
            state.usual()?.renew_lease(index, region, used_up)
        })?
    }
    let mut is_open = false;
    if_usual(|usual| {
        let index = index_on(*usual.number, region)?;
        let is_renewed = usual.renew_lease(index, region, 0);
        is_open = is_renewed.is_none() && usual.awaits_end_of_lease(index);
        is_renewed
    });
    if is_open {
        after_the_open_one(region);
    }
}

fn hear(region: RegionView<'_>, event: Event) {
    // Without lines, only a large block that is left behind matters, since it may have been replaced.
    if let Event::LeftBehind { size: ..LARGE, .. } = event
        && if_usual(|usual| need(!usual.record.has_detail)).is_some()
    {
        return region.report_left_behind_after(LARGE - 1);
    }
    with_account(region, |state, index| state.hear(index, region, event));
}

fn close_account(region: RegionView<'_>, bytes: usize) {
    if if_usual(|usual| usual.close_account(index_on(*usual.number, region)?, bytes)).is_none() {
        with_account(region, move |state, index| state.close_account(index, region, bytes));
    }
}

/// The place of a region's account, if the thread with this number has it.
#[inline(always)]
fn index_on(number: u64, region: RegionView<'_>) -> Option<Index> {
    let AccountId { thread, index } = region.account();
    (thread == number as u32).then_some(index)
}

/// Runs `work` on the region's account, once the calling thread has that. A thread that cannot take its
/// lock does nothing, and what it misses is charged at the region's next visit.
#[cold]
#[inline(never)]
fn with_account(region: RegionView<'_>, work: impl Fn(&mut ThreadState, Index)) {
    let try_here =
        |state: &mut ThreadState| index_on(state.number, region).map(|it| work(state, it));
    while with(try_here) == Some(None) && fetch_account(region).is_some() {}
}

/// Takes the account of a region that has moved to the calling thread. The other thread gets a blank one
/// in its place, since no lease is ever freed.
fn fetch_account(region: RegionView<'_>) -> Option<()> {
    let old = region.account();
    let other = Thread::with_number(old.thread.into())?;
    let (index, lease, runs) = with(|state| {
        let runs = Runs::new(&Room::default())?;
        let index = state.accounts.take_spare(&Room::default())?;
        Some((index, state.accounts[index].lease, runs))
    })??;
    // An errand may end the process, which must not happen while the region points to a spare account.
    let account = other.visit_and(drop, |state| {
        state.read_all();
        state.accounts.post(&mut state.records);
        state.accounts.give_up(old.index, lease, runs)
    })?;
    with(|state| {
        // The blank one may still be listed as changed.
        state.accounts.post(&mut state.records);
        state.accounts[index] = account;
        region.set_account(AccountId { thread: state.number as u32, index });
        region.forget_naming();
    })
}

impl ThreadState {
    fn hear(&mut self, index: Index, region: RegionView<'_>, event: Event) {
        match event {
            Event::Changed => self.update(index, region),
            Event::WillRelease(release) => {
                let account = &mut self.accounts[index];
                if account.leased > 0 {
                    account.cut_short = (self.last_ticket, account.leased);
                }
                self.update(index, region);
                self.release_block(index, region, &release);
            }
            Event::LeftBehind { address, size } => {
                self.read_heap();
                self.note_freed(Block { address, size }, false);
                let all = region.space().left_behind;
                let stop = self.with_detail(index, |it, state| it.strand(state, size, all));
                region.report_left_behind_after(
                    stop.flatten().map_or(LARGE - 1, |it| it.saturating_sub(all)),
                );
            }
            Event::WillMove { address, old, new } => {
                self.accounts.moving = (new >= LARGE).then_some(Block { address, size: old });
            }
            Event::Moved { size, from, to } => self.accounts[index].runs.follow(size, from, to),
        }
    }

    /// Brings an account up to date with its region.
    fn update(&mut self, index: Index, region: RegionView<'_>) {
        self.end_lease(index);
        self.catch_up(index, region, region.space().allocated);
        self.set_space(index, space_of(region));
    }
}
