//! What a thread remembers of the regions that it has used last.
//!
//! Most regions are small and die young, and no peak ever sees them. So a change in a region goes only to its
//! account and to the level. Its holders and its space are *posted* to the thread's record later: at the latest when
//! the thread next publishes its level, which is the only way to a new peak. A region that is gone by then has
//! cost the record nothing.

use std::ops::{self, IndexMut};
use std::{array, iter, mem};

use regionscope_region::accounting::{Lease, LeaseUse};
use regionscope_tally::Block;

use super::detail::Detail;
use super::runs::{Place, Run, Runs};
use crate::shared::{Holder, OUTSIDE, ProfileId, RegionId, Room, RowId, push_within};
use crate::thread::record::Record;
use crate::thread::records::Records;

/// An account's place among those of its thread.
pub(super) type Index = u32;
/// This ends a list.
pub(super) const NONE: Index = Index::MAX;

/// How many rows can take turns in a region before it must be posted.
const TURNS: usize = 16;

pub(crate) struct Account {
    pub(crate) lease: &'static Lease,
    /// The length of the lease, which is 0 unless that is open, and the bytes at its start that were charged
    /// when it opened.
    pub(super) leased: usize,
    pub(super) charged: i64,
    /// The thread's latest ticket when a release last ended the lease, and the length of that lease.
    pub(super) cut_short: (u64, usize),
    /// All the region's bytes that have been charged.
    pub(super) bytes: i64,
    /// What rows have added since it was posted: the row of the latest lease, and those before, oldest first. A
    /// row that took back a block from before has less than nothing.
    latest: (RowId, i64),
    earlier: Vec<(RowId, i64)>,
    /// The bytes that have been posted.
    pub(super) runs: Runs,
    /// The profile that has last recorded the region, and its id for the region's name.
    pub(crate) profile: ProfileId,
    pub(super) region: RegionId,
    /// The process's profile that has the region in its level.
    pub(super) process: ProfileId,
    /// The region's segments, tails, headers and bytes left behind, and those as they were last posted.
    pub(super) space: [i64; 4],
    pub(super) posted_space: [i64; 4],
    /// Whether some record may have a part of it.
    pub(super) is_posted: bool,
    pub(super) detail: Option<Box<Detail>>,
    /// Those of the running profiles that it has served before, whose types it may still hold.
    #[expect(clippy::vec_box, reason = "each may become the current one")]
    pub(super) earlier_details: Vec<Box<Detail>>,
    /// The next one that has an open lease, or that is spare.
    pub(super) next: Index,
    /// Whether it is listed as changed, and the next one that is.
    is_changed: bool,
    next_changed: Index,
}

impl Account {
    fn new(lease: &'static Lease, runs: Runs) -> Self {
        Self {
            lease,
            leased: 0,
            charged: 0,
            cut_short: (0, 0),
            bytes: 0,
            latest: (0, 0),
            earlier: Vec::new(),
            runs,
            profile: 0,
            region: 0,
            process: 0,
            space: [0; 4],
            posted_space: [0; 4],
            is_posted: false,
            detail: None,
            earlier_details: Vec::new(),
            next: NONE,
            is_changed: false,
            next_changed: NONE,
        }
    }

    /// Has `row` get what is [added](Self::add) from now on, unless the account must be posted first.
    #[inline(always)]
    pub(super) fn go_on_with(&mut self, row: RowId) -> Option<()> {
        if self.latest.1 != 0 && self.latest.0 != row {
            push_within(&mut self.earlier, self.latest)?;
            self.latest.1 = 0;
        }
        self.latest.0 = row;
        Some(())
    }

    #[inline(always)]
    pub(super) fn add(&mut self, bytes: i64) {
        self.bytes += bytes;
        self.latest.1 += bytes;
    }

    /// Forgets a region of which nothing has been posted.
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.earlier.clear();
        (self.bytes, self.latest.1, self.space) = (0, 0, [0; 4]);
    }

    /// Who holds the bytes of a row that have not been posted. `record` is that of its profile.
    fn holder(&self, row: RowId, record: Option<&Record>) -> Holder {
        let base = record.map(|record| record.holder).unwrap_or_default();
        Holder { row, region: self.region, profile: self.profile, ..base }
    }

    /// What the record lacks, as changes of [`Record::regions`] with their holders, if the lease has `more` live bytes.
    fn unposted(&self, record: &Record, more: i64) -> impl Iterator<Item = (Holder, [i64; 5])> {
        let [segments, tails, headers, left] = self.unposted_space();
        let turns = self.earlier.iter().copied().chain([(self.latest.0, self.latest.1 + more)]);
        // A row without bytes may be that of an earlier profile.
        let turns = turns.filter(|turn| turn.1 != 0).map(|(row, bytes)| (row, [bytes, 0, 0, 0, 0]));
        let all = turns.chain([(OUTSIDE, [0, segments, tails, headers, left])]);
        all.map(|(row, change)| (self.holder(row, Some(record)), change))
    }

    fn unposted_space(&self) -> [i64; 4] {
        array::from_fn(|part| self.space[part] - self.posted_space[part])
    }

    fn post(&mut self, records: &mut Records) {
        let mut record = records.of(self.profile);
        let (holder, mut all) = (self.holder(OUTSIDE, record.as_deref()), 0);
        let mut hold = |holder: Holder, bytes: i64| {
            all += bytes;
            record.iter_mut().for_each(|record| record.hold(holder, [bytes, 0]));
        };
        for &(row, bytes) in self.earlier.iter().chain([&self.latest]) {
            if bytes > 0 {
                self.runs.push(Run::new(Holder { row, ..holder }, Place::Chained, bytes as usize));
                hold(Holder { row, ..holder }, bytes);
            } else if bytes < 0 {
                self.runs.take(None, -bytes as usize, |run| hold(run.holder, -(run.bytes as i64)));
            }
        }
        if let Some(record) = record {
            let [segments, tails, headers, left] = self.unposted_space();
            record.change_regions(self.region, [all, segments, tails, headers, left]);
        }
        self.earlier.clear();
        (self.latest.1, self.posted_space, self.is_posted) = (0, self.space, true);
    }
}

/// The first account of each of a thread's lists.
pub(crate) struct Lists {
    pub(super) leased: Index,
    changed: Index,
    pub(super) spare: Index,
    /// The length of all open leases, and the most that it has been.
    pub(super) all_leased: usize,
    pub(crate) most_leased: usize,
    /// See [`Accounts::tie_leases`].
    pub(super) ties_leases: bool,
}

impl Lists {
    /// Must come with any change in the bytes or the space of the account at `index`.
    #[inline(always)]
    pub(super) fn note_change(&mut self, account: &mut Account, index: Index) {
        if !account.is_changed {
            account.is_changed = true;
            account.next_changed = mem::replace(&mut self.changed, index);
        }
    }
}

/// No account is ever freed, since its lease is not: a region that was forgotten may still point to that. So a
/// thread keeps as many as it has ever had counted regions at once.
pub(crate) struct Accounts {
    pub(super) all: Vec<Account>,
    pub(crate) lists: Lists,
    /// A block that is being released only so that the next request, a large one, takes its place.
    pub(super) moving: Option<Block>,
    /// The leases that visitors have ended since the thread's last event, with what has been charged of each.
    pub(super) interrupted: Vec<(Index, LeaseUse)>,
}

impl Accounts {
    pub(crate) fn new() -> Self {
        let lists = Lists {
            leased: NONE,
            changed: NONE,
            spare: NONE,
            all_leased: 0,
            most_leased: 0,
            ties_leases: false,
        };
        Self { all: Vec::new(), lists, moving: None, interrupted: Vec::new() }
    }

    /// A blank account, unless there is no room for one.
    pub(super) fn take_spare(&mut self, room: &Room) -> Option<Index> {
        if let Some(spare) = self.all.get(self.lists.spare as usize) {
            return Some(mem::replace(&mut self.lists.spare, spare.next));
        }
        room.note(self.all.try_reserve(1))?;
        let runs = Runs::new(room)?;
        self.all.push(Account::new(Box::leak(room.boxed(Lease::default())?), runs));
        Some(self.all.len() as Index - 1)
    }

    /// Takes out an account that has no open lease, and leaves a spare one with this `lease` and these
    /// `runs` in its place. All must have been posted.
    pub(super) fn give_up(&mut self, index: Index, lease: &'static Lease, runs: Runs) -> Account {
        self.interrupted.retain(|lease| lease.0 != index);
        let next = mem::replace(&mut self.lists.spare, index);
        mem::replace(&mut self[index], Account { next, ..Account::new(lease, runs) })
    }

    /// An account whose bytes or space are about to change.
    pub(super) fn change(&mut self, index: Index) -> &mut Account {
        let account = &mut self.all[index as usize];
        self.lists.note_change(account, index);
        account
    }

    /// Gives the records all that has changed in the thread's regions, but for their open leases.
    pub(crate) fn post(&mut self, records: &mut Records) {
        while let Some(account) = self.all.get_mut(self.lists.changed as usize) {
            (self.lists.changed, account.is_changed) = (account.next_changed, false);
            // A spare one stays blank.
            if account.is_posted || account.bytes != 0 || account.space[0] != 0 {
                account.post(records);
            }
        }
    }

    /// Has a row get what is added to an account from now on.
    pub(super) fn go_on_with(&mut self, index: Index, row: RowId, records: &mut Records) {
        let account = &mut self[index];
        if account.go_on_with(row).is_none()
            && (!account.earlier.is_empty() || account.earlier.try_reserve(TURNS).is_err())
        {
            account.post(records);
        }
        account.go_on_with(row);
    }

    /// What a record lacks: all that [`post`](Self::post) would give it, and the live bytes of the open leases.
    pub(crate) fn unposted(&self, record: &Record) -> Vec<(Holder, [i64; 5])> {
        let changed = self.list(self.lists.changed, |account| account.next_changed);
        let all = changed.chain(self.leased().filter(|account| !account.is_changed));
        let of_account = |account: &Account| {
            let live = account.lease.peek().live as i64 - account.charged;
            Vec::from_iter(account.unposted(record, if account.leased > 0 { live } else { 0 }))
        };
        all.filter(|account| account.profile == record.id()).flat_map(of_account).collect()
    }

    /// The accounts that have an open lease.
    pub(crate) fn leased(&self) -> impl Iterator<Item = &Account> {
        self.list(self.lists.leased, |account| account.next)
    }

    fn list(&self, first: Index, next: fn(&Account) -> Index) -> impl Iterator<Item = &Account> {
        iter::successors(self.all.get(first as usize), move |&it| self.all.get(next(it) as usize))
    }

    #[inline(always)]
    pub(crate) fn has_leases(&self) -> bool {
        self.lists.leased != NONE
    }

    /// About how much of the heap they take.
    pub(crate) fn heap_bytes(&self) -> usize {
        let of_account = |account: &Account| {
            let details = account.detail.iter().chain(&account.earlier_details);
            size_of::<Lease>()
                + details.map(|detail| detail.heap_bytes()).sum::<usize>()
                + account.earlier.capacity() * size_of::<(RowId, i64)>()
                + account.runs.list.capacity() * size_of::<Run>()
        };
        self.all.capacity() * size_of::<Account>() + self.all.iter().map(of_account).sum::<usize>()
    }
}

impl ops::Index<Index> for Accounts {
    type Output = Account;

    #[inline(always)]
    fn index(&self, index: Index) -> &Account {
        &self.all[index as usize]
    }
}

impl IndexMut<Index> for Accounts {
    #[inline(always)]
    fn index_mut(&mut self, index: Index) -> &mut Account {
        &mut self.all[index as usize]
    }
}
