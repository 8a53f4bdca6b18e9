//! The ledger itself, which turns a family's changes into an interval for each profile.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regionscope_tally::{regions as tally, uncounted};

use super::census::{self, Census, Kind, Owner};
use super::heap;
use super::members::{ChildState, Member, Members};
use super::moment::holder;
use super::process_census::{self, TypeSink};
use super::profile_state::{ProfileState, Start, Totals};
use super::watcher::{Interval, Query, Watcher};

/// A rise or a fall in one region's allocated bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Change {
    /// A type's name or a user's label.
    pub(crate) label: Option<&'static str>,
    /// How many blocks are new.
    pub(crate) blocks: u64,
    /// The bytes that the label covers.
    pub(crate) size: usize,
    /// Those and their padding.
    pub(crate) bytes: usize,
}

pub(crate) struct Ledger {
    id: usize,
    pub(crate) totals: Totals,
    members: Members,
    /// This is empty only until the first reading.
    profiles: Vec<ProfileState>,
    /// Whether a profile wants every request, for the census or for sites.
    sees_every_request: bool,
    wants_sites: bool,
    /// Whether the process's census was on when `follow_wishes` last looked.
    serves_process_census: bool,
    census: Option<Census>,
}

/// Counts a release from a region that has `live` bytes before it.
#[inline(always)]
fn remove_from_census(census: &mut Census, owner: Owner, live: usize, change: Change) {
    if change.bytes == live {
        census.remove_all(owner);
    } else {
        let size = change.size.min(change.bytes);
        census.remove(owner, change.label.into(), size);
        census.remove(owner, Kind::Padding, change.bytes - size);
    }
}

impl Ledger {
    /// Starts the ledger of a family that may already have children.
    #[cold]
    pub(crate) fn new(member: &impl Member) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut members = Members::default();
        member.children().for_each(|child| members.wake(child));
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            totals: Totals::default(),
            members,
            profiles: Vec::new(),
            sees_every_request: false,
            wants_sites: false,
            serves_process_census: false,
            census: None,
        }
    }

    /// Notes a request on the slow path, and says whether the fast path may open again.
    /// `is_tallied` says that the thread's tally has counted it.
    #[inline(always)]
    pub(crate) fn note_growth(
        &mut self,
        region: &impl Member,
        change: Change,
        is_tallied: bool,
    ) -> bool {
        self.members.wake(region);
        if self.sees_every_request || (is_tallied && tally::are_in_census()) {
            self.count_growth(region, change, is_tallied);
        }
        !self.sees_every_request
    }

    #[inline(always)]
    fn count_growth(&mut self, region: &impl Member, change: Change, is_tallied: bool) {
        if self.serves_process_census != tally::are_in_census()
            || !self.profiles.iter().all(ProfileState::is_wanted)
        {
            self.follow_wishes(region, change.bytes);
        }
        let size = change.size.min(change.bytes);
        self.change_census(region, is_tallied, |census, owner| {
            census.add(owner, change.label.into(), change.blocks, size);
            census.add(owner, Kind::Padding, 0, change.bytes - size);
        });
    }

    /// Notes a request and returns true, if it is only for the census, and of a familiar kind.
    #[inline(always)]
    pub(crate) fn note_simple_growth(&mut self, region: &impl Member, change: Change) -> bool {
        let holder = region.child_state().map_or(Some(holder::ROOT), ChildState::holder_if_polled);
        let (Some(census), Some(holder), false) = (&mut self.census, holder, self.wants_sites)
        else {
            return false;
        };
        let owner = Owner { slot: region.slot(), holder };
        census.add_if_familiar(owner, change.label.into(), change.size, change.bytes - change.size)
    }

    /// Whether a profile wants the family's requests shown to the thread's sampler.
    #[inline(always)]
    pub(crate) fn wants_sites(&self) -> bool {
        self.wants_sites
    }

    /// Notes a release from the root and returns true, if that needs no polling and no description.
    #[inline(always)]
    pub(crate) fn note_simple_release<const WITH_CENSUS: bool>(
        &mut self,
        root: &impl Member,
        change: Change,
    ) -> bool {
        let live = self.members.live_without_polling(root.live());
        let ([profile], Some(live)) = (&mut *self.profiles, live) else { return false };
        if self.census.is_some() != WITH_CENSUS {
            return false;
        }
        if live >= profile.most_live {
            if live as u64 >= profile.query.describe_from {
                return false;
            }
            profile.most_live = live;
        }
        self.totals.released += change.bytes as u64;
        if WITH_CENSUS && let Some(census) = &mut self.census {
            let owner = Owner { slot: root.slot(), holder: holder::ROOT };
            remove_from_census(census, owner, root.live(), change);
        }
        true
    }

    /// Samples the peak and counts a release, just before it happens.
    #[inline(never)]
    pub(crate) fn note_release(&mut self, region: &impl Member, change: Change, is_tallied: bool) {
        let live = self.members.live(region);
        for profile in &mut self.profiles {
            if profile.note_level(live) {
                profile.has_peak = self.members.describe(region, &mut profile.peak);
            }
        }
        // Polling may park this region, so waking it earlier could let its release go unseen.
        self.members.wake(region);
        self.totals.released += change.bytes as u64;
        if self.census.is_some() {
            self.count_release(region, change, is_tallied);
        }
    }

    #[inline(never)]
    fn count_release(&mut self, region: &impl Member, change: Change, is_tallied: bool) {
        self.change_census(region, is_tallied, |census, owner| {
            remove_from_census(census, owner, region.live(), change);
        });
    }

    /// Changes the census, if there is one. The process's profile is sent a tallied change at once.
    #[inline(always)]
    fn change_census(
        &mut self,
        region: &impl Member,
        is_tallied: bool,
        change: impl FnOnce(&mut Census, Owner),
    ) {
        let sink = if is_tallied { process_census::sink() } else { None };
        if sink.is_some() {
            self.report_census(None);
        }
        let Some(census) = &mut self.census else { return };
        change(census, Owner { slot: region.slot(), holder: self.members.holder(region) });
        if sink.is_some() {
            self.report_census(sink);
        }
    }

    /// Hands the census's changes to each profile that has a census, and to `sink`.
    #[inline(never)]
    fn report_census(&mut self, sink: Option<TypeSink>) {
        let Some(census) = &mut self.census else { return };
        self.members.ran_out_of_memory |= census.ran_out_of_memory;
        census.take_changes(|(holder, kind), counts| {
            for types in self.profiles.iter_mut().filter_map(|profile| profile.types.as_mut()) {
                let is_added = census::add_to(types, (holder, kind), counts).is_some();
                self.members.ran_out_of_memory |= !is_added;
            }
            if let Some(sink) = sink {
                uncounted(|| sink(&self.members.names, holder, kind, counts));
            }
        });
    }

    /// Starts or stops the census and the sites, as the profiles that are left want them. The last
    /// `pending` bytes of `member` are a request that the caller is about to count.
    #[cold]
    fn follow_wishes(&mut self, member: &impl Member, pending: usize) {
        for profile in self.profiles.iter_mut().filter(|profile| !profile.is_wanted()) {
            uncounted(|| (profile.types, profile.wants_sites) = (None, false));
        }
        self.serves_process_census = tally::are_in_census();
        let wants_census = self.serves_process_census
            || self.profiles.iter().any(|profile| profile.types.is_some());
        self.wants_sites = self.profiles.iter().any(|profile| profile.wants_sites);
        let wants_all = wants_census || self.wants_sites;
        let regions = || member.children().chain([member.root()]);
        if wants_all && !self.sees_every_request {
            regions().for_each(Member::announce_next_request);
        }
        self.sees_every_request = wants_all;
        if !wants_census {
            uncounted(|| self.census = None);
        } else if self.census.is_none() {
            self.census = Some(Census::default());
            for region in regions() {
                let is_member = region.slot() == member.slot();
                let live = region.live() - if is_member { pending } else { 0 };
                if live > 0 {
                    // The bytes that are already live have no known type.
                    self.change_census(region, false, |census, owner| {
                        census.add(owner, Kind::Other, 0, live);
                    });
                }
            }
            self.report_census(None);
        }
    }

    /// The family's id and live bytes, if [`read`](Self::read) would have nothing else to tell.
    #[inline(always)]
    pub(crate) fn read_if_unchanged(
        &mut self,
        member: &impl Member,
        watcher: &Watcher,
        query: Query,
    ) -> Option<(usize, u64)> {
        let [profile] = &mut *self.profiles else { return None };
        let is_unchanged = profile.is_for(watcher)
            && profile.start.totals == self.totals
            && profile.start.live == self.members.live(member);
        is_unchanged.then(|| {
            profile.query = query;
            (self.id, profile.start.live as u64)
        })
    }

    /// Shows `reader` what has happened since `watcher` last looked, and starts a new interval.
    #[inline(always)]
    pub(crate) fn read<R>(
        &mut self,
        member: &impl Member,
        watcher: &Watcher,
        query: Query,
        reader: impl FnOnce(&Interval<'_>) -> R,
    ) -> R {
        let now = Start { live: self.members.live(member), totals: self.totals };
        if self.census.is_some() {
            self.report_census(None);
        }
        let index = match &*self.profiles {
            [only] if only.is_for(watcher) => Some(0),
            _ => self.take_turn(member, watcher, query, now),
        };
        let Some(index) = index else {
            return reader(&Interval { family: self.id, ..Interval::UNKNOWN });
        };
        let profile = &mut self.profiles[index];
        profile.query = query;
        if profile.note_level(now.live) {
            profile.has_peak = self.members.describe(member, &mut profile.peak);
        }
        let then = profile.start;
        let (allocated, segment_bytes) = now.since(then);
        let is_described = profile.has_peak && profile.peak.space.allocated == profile.most_live;
        let result = reader(&Interval {
            family: self.id,
            allocated,
            segment_bytes,
            live_before: then.live as u64,
            live: now.live as u64,
            most_live: profile.most_live as u64,
            hit_limit: now.totals.limit_refusals > then.totals.limit_refusals,
            peak: is_described.then_some(&profile.peak),
            names: &self.members.names,
            types: profile.types.as_ref(),
            shared: profile.shared.as_ref(),
            ran_out_of_memory: self.members.ran_out_of_memory,
        });
        if let Some(shared) = profile.shared.take() {
            profile.shared_live += shared.retained as isize;
        }
        profile.live_when_read = now.live;
        profile.start_interval(now);
        result
    }

    /// Finds or makes the state of a watcher that is not the family's only one, and sees to it
    /// that bytes between scopes are only one watcher's own. Returns `None` if the heap refuses.
    #[cold]
    fn take_turn(
        &mut self,
        member: &impl Member,
        watcher: &Watcher,
        query: Query,
        now: Start,
    ) -> Option<usize> {
        if !self.profiles.iter().all(ProfileState::is_wanted) {
            self.follow_wishes(member, 0);
        }
        if !self.profiles.iter().any(|profile| profile.is_for(watcher)) {
            let len = self.profiles.len();
            heap::make_room(&mut self.profiles, len + 1)?;
            self.add_profile(member, watcher, query, now);
        }
        self.profiles.retain(ProfileState::is_wanted);
        let is_any_open = self.profiles.iter().any(ProfileState::is_open);
        let mut own = 0;
        for (index, profile) in self.profiles.iter_mut().enumerate() {
            if profile.is_for(watcher) {
                own = index;
            }
            if !profile.is_open() && (is_any_open || !profile.is_for(watcher)) {
                profile.share_until(now);
            }
        }
        Some(own)
    }

    fn add_profile(&mut self, member: &impl Member, watcher: &Watcher, query: Query, now: Start) {
        // Every profile without an open scope has its start at the family's last reading.
        let idle = self.profiles.iter().find(|profile| !profile.is_open());
        let last_reading = idle.map(|profile| profile.start);
        // The new profile is shown what the family held by then as if it had just been allocated.
        let mut empty = Start { live: 0, ..last_reading.unwrap_or(now) };
        let taken_since = now.totals.segment_bytes.wrapping_sub(empty.totals.segment_bytes);
        let held_then = (member.root().held() as u64).saturating_sub(taken_since);
        empty.totals.segment_bytes = empty.totals.segment_bytes.wrapping_sub(held_then);
        self.profiles.push(ProfileState::new(watcher, query, empty));
        self.follow_wishes(member, 0);
        if let Some((profile, start)) = self.profiles.last_mut().zip(last_reading) {
            profile.share_until(start);
        }
    }
}
