//! The ledger itself.

use alloc::{string::String, sync::Arc, vec, vec::Vec};
use core::mem;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use regionscope_segment::SegmentSize;

use super::census::{Census, Entry, Kind};
use super::hooks::{Growth, Release};
use super::watcher::{Interval, Moment, Names, Page, Space, Totals, Watcher};
use crate::family::{Family, ROOT};
use crate::{AllocErr, Region};

/// The most names of children that one family tells apart.
const MAX_NAMES: usize = 256;

/// How many polls in a row may find a child unchanged before it is parked.
const PATIENCE: u32 = 16;

pub(crate) struct Ledger {
    id: usize,
    /// By slot.
    accounts: Vec<Account>,
    /// The slots of the children that are not parked. The root never is.
    polled: Vec<usize>,
    /// The sum of the accounts.
    now: Moment,
    totals: Totals,
    names: Names,
    holders: HashMap<String, usize, FixedState>,
    pages: Vec<Page>,
    census: Option<Census>,
}

#[derive(Clone, Default)]
struct Account {
    /// As last posted.
    space: Space,
    holder: usize,
    /// Polls left before the child is parked; 0 if it is.
    patience: u32,
}

impl Ledger {
    /// Opens the books of a family that may already have children.
    #[cold]
    pub(super) fn new(member: &Region) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut ledger = Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            accounts: vec![Account::default()],
            polled: Vec::new(),
            now: Moment { space: Space::default(), holders: vec![0; Interval::NAMED] },
            totals: Totals::default(),
            names: Names::default(),
            holders: HashMap::default(),
            pages: Vec::new(),
            census: None,
        };
        ledger.post(ROOT, member.root().space());
        for slot in 1..member.family().slots() {
            let node = member.family().node(slot);
            ledger.open(slot, &node.name.borrow());
            ledger.post(slot, node.region.space());
        }
        ledger
    }

    /// Gives the empty account in `slot` to a child called `name`.
    pub(crate) fn open(&mut self, slot: usize, name: &str) {
        if self.accounts.len() <= slot {
            self.accounts.resize(slot + 1, Account::default());
        }
        let last_name = self.names.get(self.accounts[slot].holder.wrapping_sub(Interval::NAMED));
        if last_name.is_none_or(|last| last != name) {
            self.accounts[slot].holder = self.holder_for(name);
        }
        self.wake(slot);
    }

    fn holder_for(&mut self, name: &str) -> usize {
        match self.holders.get(name) {
            Some(&holder) => holder,
            None if self.names.len() == MAX_NAMES => Interval::OTHER,
            None => {
                let holder = self.now.holders.len();
                self.now.holders.push(0);
                self.holders.insert(name.into(), holder);
                Arc::make_mut(&mut self.names).push(name.into());
                holder
            }
        }
    }

    #[inline]
    fn wake(&mut self, slot: usize) {
        if mem::replace(&mut self.accounts[slot].patience, PATIENCE) == 0 && slot != ROOT {
            self.polled.push(slot);
        }
    }

    /// Brings the account of `region` up to date, and says whether it had changed. A region's
    /// segments never change without its allocated bytes changing too, or a release.
    #[inline(always)]
    fn poll(&mut self, slot: usize, region: &Region) -> bool {
        let posted = &self.accounts[slot].space;
        let changed = posted.allocated != region.bytes_allocated()
            || posted.left_behind != region.left_behind.get();
        if changed {
            self.post(slot, region.space());
        }
        changed
    }

    #[inline]
    fn post(&mut self, slot: usize, space: Space) {
        let account = &mut self.accounts[slot];
        let old = mem::replace(&mut account.space, space);
        self.now.space.replace_term(old, space);
        let held = &mut self.now.holders[account.holder];
        *held = *held - old.allocated + space.allocated;
    }

    /// Brings every account up to date. `member` is any usable region of the family.
    #[inline(always)]
    fn poll_all(&mut self, member: &Region) {
        self.poll(ROOT, member.root());
        if !self.polled.is_empty() {
            self.poll_children(member.family());
        }
    }

    fn poll_children(&mut self, family: &Family) {
        for index in (0..self.polled.len()).rev() {
            let slot = self.polled[index];
            let child = &family.node(slot).region;
            let changed = self.poll(slot, child);
            let patience = &mut self.accounts[slot].patience;
            *patience = if changed { PATIENCE } else { *patience - 1 };
            if *patience == 0 {
                child.limit.set(0);
                self.polled.swap_remove(index);
            }
        }
    }

    /// Notes the answer to a request for a segment.
    pub(crate) fn note_request(&mut self, answer: Result<SegmentSize, &AllocErr>) {
        match answer {
            Ok(size) => self.totals.acquired += size.bytes() as u64,
            Err(error) => self.totals.refusals += u64::from(error.allowed().is_some()),
        }
    }

    /// Notes a request on the slow path, and says whether the fast path may open again.
    pub(super) fn note_growth(&mut self, slot: usize, growth: Growth) -> bool {
        self.wake(slot);
        if self.census.is_some() {
            self.drop_unwanted_pages();
        }
        let Some((census, mut entry)) = self.census_entry(slot) else { return true };
        let size = growth.size.min(growth.taken);
        census.add(&mut entry, growth.label.into(), growth.blocks, size);
        census.add(&mut entry, Kind::Padding, 0, growth.taken - size);
        false
    }

    /// Samples the peak, just before `region` releases bytes.
    pub(super) fn before_release(&mut self, region: &Region) {
        self.poll_all(region);
        for page in &mut self.pages {
            if self.now.space.allocated > page.peak.space.allocated {
                page.peak.copy_from(&self.now);
            }
        }
    }

    pub(super) fn after_release(&mut self, region: &Region, release: Release) {
        let slot = region.ties.slot;
        let released = self.accounts[slot].space.allocated - region.bytes_allocated();
        self.totals.released += released as u64;
        self.post(slot, region.space());
        if let Some((census, mut entry)) = self.census_entry(slot) {
            let (kind, size) = match release {
                Release::Part(label, size) => (label.into(), size.min(released)),
                Release::Everything => (Kind::Other, released),
            };
            census.remove(&mut entry, kind, size);
            census.remove(&mut entry, Kind::Padding, released - size);
        }
    }

    #[inline]
    fn census_entry(&mut self, slot: usize) -> Option<(&mut Census, Entry<'_>)> {
        let census = self.census.as_mut()?;
        Some((census, Entry { slot, holder: self.accounts[slot].holder, pages: &mut self.pages }))
    }

    /// Shows `reader` what has happened since `watcher` last looked, and starts a new interval.
    #[inline(always)]
    pub(super) fn read<R>(
        &mut self,
        member: &Region,
        watcher: &Watcher,
        reader: impl FnOnce(&Interval<'_>) -> R,
    ) -> R {
        self.poll_all(member);
        let found = self.pages.iter().position(|page| page.is_for(watcher));
        let index = found.unwrap_or_else(|| self.add_page(member, watcher));
        let (page, live) = (&mut self.pages[index], self.now.space.allocated);
        let now = Totals { live: live as u64, ..self.totals };
        let seen = mem::replace(&mut page.seen, now);
        let sampled = page.peak.space.allocated >= live.max(1);
        let result = reader(&Interval {
            family: self.id,
            allocated: (now.live + now.released) - (seen.live + seen.released),
            segment_bytes: now.acquired.wrapping_sub(seen.acquired),
            live_before: seen.live,
            live: now.live,
            hit_limit: now.refusals > seen.refusals,
            peak: if sampled { &page.peak } else { &self.now },
            names: &self.names,
            types: page.types.as_ref(),
        });
        page.peak.space.allocated = 0;
        if let Some(types) = &mut page.types {
            types.clear();
        }
        result
    }

    #[cold]
    fn add_page(&mut self, member: &Region, watcher: &Watcher) -> usize {
        self.drop_unwanted_pages();
        let acquired = self.totals.acquired.wrapping_sub(self.now.space.segments as u64);
        let page = Page::new(watcher, Totals { live: 0, acquired, ..self.totals });
        let starts_census = page.types.is_some() && self.census.is_none();
        self.pages.push(page);
        if starts_census {
            self.start_census(member);
        }
        self.pages.len() - 1
    }

    /// Closes every fast path, and enters the bytes already live, whose types are not known.
    fn start_census(&mut self, member: &Region) {
        self.census = Some(Census::default());
        for slot in 0..self.accounts.len() {
            let region =
                if slot == ROOT { member.root() } else { &member.family().node(slot).region };
            region.limit.set(0);
            if let Some((census, mut entry)) = self.census_entry(slot) {
                census.add(&mut entry, Kind::Other, 0, region.bytes_allocated());
            }
        }
    }

    fn drop_unwanted_pages(&mut self) {
        self.pages.retain(Page::is_wanted);
        if self.pages.iter().all(|page| page.types.is_none()) {
            self.census = None;
        }
    }
}
