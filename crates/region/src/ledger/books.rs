//! The ledger itself.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::census::{Census, Entry, Kind};
use super::hooks::Change;
use super::roll::Roll;
use super::watcher::{Interval, Page, Totals, Watcher};
use crate::Region;
use crate::family::Family;

pub(crate) struct Ledger {
    id: usize,
    pub(super) totals: Totals,
    roll: Roll,
    pages: Vec<Page>,
    census: Option<Census>,
}

impl Ledger {
    /// Opens the books of a family that may already have children.
    #[cold]
    pub(super) fn new(family: &Family) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut roll = Roll::default();
        family.children().for_each(|child| roll.wake(child));
        let (id, pages) = (NEXT_ID.fetch_add(1, Relaxed), Vec::with_capacity(1));
        Self { id, totals: Totals::default(), roll, pages, census: None }
    }

    /// Notes a request on the slow path, and says whether the fast path may open again.
    #[inline(always)]
    pub(super) fn note_growth(&mut self, region: &Region, change: Change) -> bool {
        self.roll.wake(region);
        self.census.is_none() || self.count_growth(region, change)
    }

    #[cold]
    fn count_growth(&mut self, region: &Region, change: Change) -> bool {
        self.drop_unwanted_pages();
        let Some((census, mut entry)) = self.census_entry(region) else { return true };
        let size = change.size.min(change.bytes);
        census.add(&mut entry, change.label.into(), change.blocks, size);
        census.add(&mut entry, Kind::Padding, 0, change.bytes - size);
        false
    }

    /// Samples the peak and counts a release, just before it happens.
    #[inline]
    pub(super) fn note_release(&mut self, region: &Region, change: Change) {
        let live = self.roll.live(region, region.family());
        self.pages.iter_mut().for_each(|page| sample(page, &mut self.roll, region, live));
        // Only now, since polling may park it.
        self.roll.wake(region);
        self.totals.released += change.bytes as u64;
        if self.census.is_some() {
            self.count_release(region, change);
        }
    }

    #[cold]
    fn count_release(&mut self, region: &Region, change: Change) {
        let Some((census, mut entry)) = self.census_entry(region) else { return };
        let size = change.size.min(change.bytes);
        census.remove(&mut entry, change.label.into(), size);
        census.remove(&mut entry, Kind::Padding, change.bytes - size);
    }

    fn census_entry(&mut self, region: &Region) -> Option<(&mut Census, Entry<'_>)> {
        let (census, holder) = (self.census.as_mut()?, self.roll.holder(region));
        Some((census, Entry { slot: region.ties.slot, holder, pages: &mut self.pages }))
    }

    /// The family's id and live bytes, if nothing has happened since `watcher` last read them.
    #[inline(always)]
    pub(super) fn glance(
        &mut self,
        member: &Region,
        family: &Family,
        watcher: &Watcher,
    ) -> Option<(usize, u64)> {
        let page = self.pages.first().filter(|page| {
            page.is_for(watcher) && page.totals == self.totals && page.floor <= watcher.floor
        })?;
        (page.live == self.roll.live(member, family)).then_some((self.id, page.live as u64))
    }

    /// Shows `reader` what has happened since `watcher` last looked, and starts a new interval.
    #[inline(always)]
    pub(super) fn read<R>(
        &mut self,
        member: &Region,
        watcher: &Watcher,
        reader: impl FnOnce(&Interval<'_>) -> R,
    ) -> R {
        let live = self.roll.live(member, member.family());
        let found = self.pages.iter().position(|page| page.is_for(watcher));
        let index = found.unwrap_or_else(|| self.add_page(member, watcher));
        let page = &mut self.pages[index];
        if !page.has_peak {
            page.floor = watcher.floor;
        }
        sample(page, &mut self.roll, member, live);
        let (now, seen) = (self.totals, page.totals);
        let is_described = page.has_peak && page.peak.space.allocated == page.most_live;
        let result = reader(&Interval {
            family: self.id,
            allocated: (live as u64 + now.released) - (page.live as u64 + seen.released),
            segment_bytes: now.acquired.wrapping_sub(seen.acquired),
            live_before: page.live as u64,
            live: live as u64,
            most_live: page.most_live as u64,
            hit_limit: now.refusals > seen.refusals,
            peak: is_described.then_some(&page.peak),
            names: &self.roll.names,
            types: page.types.as_ref(),
        });
        (page.totals, page.live, page.most_live) = (now, live, live);
        (page.floor, page.has_peak) = (watcher.floor, false);
        if let Some(types) = &mut page.types {
            types.clear();
        }
        result
    }

    #[cold]
    fn add_page(&mut self, member: &Region, watcher: &Watcher) -> usize {
        self.drop_unwanted_pages();
        let acquired = self.totals.acquired.wrapping_sub(member.root().ties.held.get() as u64);
        let page = Page::new(watcher, Totals { acquired, ..self.totals });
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
        for region in member.family().children().chain([member.root()]) {
            region.limit.set(0);
            if region.bytes_allocated() > 0
                && let Some((census, mut entry)) = self.census_entry(region)
            {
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

/// Offers a page the present moment, at which `live` bytes are live.
#[inline(always)]
fn sample(page: &mut Page, roll: &mut Roll, member: &Region, live: usize) {
    page.most_live = page.most_live.max(live);
    if live >= page.floor {
        roll.describe(member, &mut page.peak);
        (page.floor, page.has_peak) = (live + 1, true);
    }
}
