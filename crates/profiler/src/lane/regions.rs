//! What one thread's regions have said of their space and their types.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::{HashMap, HashTable};
use regionscope_report::internal::{Mark, TypeTally};
use regionscope_tally::{Flow, KindFlow, RegionEvent, Space, SpaceChange, TypeChange, TypeLabel};

use super::Lane;
use crate::recording::Recording;

/// Stands for all the regions of one name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RegionSlot {
    Root,
    /// By its index among the profile's names.
    Named(usize),
    /// The names past the cap.
    Other,
}

impl RegionSlot {
    fn index(self) -> usize {
        match self {
            Self::Root => 0,
            Self::Other => 1,
            Self::Named(index) => 2 + index,
        }
    }
}

#[derive(Default)]
pub(crate) struct RegionBooks {
    slots: HashTable<(String, RegionSlot)>,
    /// By the index of the slot.
    spaces: Vec<Option<(RegionSlot, SpaceBook)>>,
    /// Self bytes by the id of a row, by region and by type.
    pub(crate) types: HashMap<(u64, RegionSlot, TypeLabel), TypeTally, FixedState>,
    pub(crate) live_by_type: HashMap<TypeLabel, KindFlow, FixedState>,
}

/// The sums of the changes that regions have reported on this thread. A region can move, so a sum may
/// wrap below zero, and only those of all threads together mean anything.
#[derive(Default)]
struct SpaceBook {
    now: Space,
    /// What it was at the peak with this number. It is brought up to date before `now` changes.
    at_peak: Space,
    peak: u64,
}

impl RegionBooks {
    /// The spaces at the profile's latest peak, which has this number.
    pub(crate) fn at_peak(&self, peak: u64) -> impl Iterator<Item = (RegionSlot, Space)> {
        let space = move |book: &SpaceBook| if book.peak < peak { book.now } else { book.at_peak };
        self.spaces.iter().flatten().map(move |(slot, book)| (*slot, space(book)))
    }

    /// Forgets the types that have been reported.
    pub(crate) fn restart(&mut self) {
        self.types.clear();
        self.live_by_type.values_mut().for_each(|live| live.peak = live.retained.max(0));
    }

    #[inline]
    fn slot(&mut self, name: Option<&str>, recording: &Recording) -> RegionSlot {
        name.map_or(RegionSlot::Root, |name| self.named_slot(name, recording))
    }

    fn named_slot(&mut self, name: &str, recording: &Recording) -> RegionSlot {
        let hash = |name: &str| FixedState::default().hash_one(name);
        let known = self.slots.find(hash(name), |(known, _)| known == name).map(|known| known.1);
        known.unwrap_or_else(|| {
            let Some(index) = recording.region_index(name) else { return RegionSlot::Other };
            let (room, slot) = (&recording.room, RegionSlot::Named(index));
            room.copy(name)
                .map(|name| room.insert(&mut self.slots, (name, slot), |it| hash(&it.0)));
            slot
        })
    }

    #[inline]
    fn change_space(&mut self, slot: RegionSlot, change: &SpaceChange, recording: &Recording) {
        let missing = (slot.index() + 1).saturating_sub(self.spaces.len());
        if missing > 0 && recording.room.note(self.spaces.try_reserve(missing)).is_some() {
            self.spaces.resize_with(slot.index() + 1, Option::default);
        }
        let Some(book) = self.spaces.get_mut(slot.index()) else { return };
        let ((_, book), peak) =
            (book.get_or_insert((slot, SpaceBook::default())), recording.whole.peaks());
        if book.peak < peak {
            (book.at_peak, book.peak) = (book.now, peak);
        }
        book.now = book
            .now
            .combine(change.now, usize::wrapping_add)
            .combine(change.before, usize::wrapping_sub);
    }

    fn change_type(&mut self, row: u64, slot: RegionSlot, change: &TypeChange) -> Option<()> {
        self.types.try_reserve(1).and(self.live_by_type.try_reserve(1)).ok()?;
        let tally = self.types.entry((row, slot, change.label)).or_default();
        tally.count += change.blocks;
        let side = if change.bytes > 0 { &mut tally.allocated } else { &mut tally.released };
        *side += change.bytes.unsigned_abs() as u64;
        let live = self.live_by_type.entry(change.label).or_default();
        live.retained += change.bytes as i64;
        live.peak = live.peak.max(live.retained);
        Some(())
    }
}

fn segments_of(SpaceChange { before, now }: &SpaceChange) -> KindFlow {
    KindFlow::step(now.segments as i64 - before.segments as i64)
}

impl Lane {
    /// Takes a change in the space of the region called `name`.
    #[inline]
    pub(crate) fn change_space(&mut self, name: Option<&str>, change: &SpaceChange) {
        let slot = self.regions.slot(name, &self.recording);
        self.regions.change_space(slot, change, &self.recording);
        if change.now.segments != change.before.segments {
            self.charge(&Flow { segments: segments_of(change), ..Flow::default() });
        }
    }

    /// Takes an event of the region called `name`, other than the end of a sample.
    pub(crate) fn hear_from_region(&mut self, name: Option<&str>, event: RegionEvent<'_>) {
        let recording = &**self.recording;
        match event {
            RegionEvent::Changed(change) => self.change_space(name, change),
            RegionEvent::Found { told, before, now, unseen, address } => {
                let (before, bytes) = if recording.id > told {
                    (Space::default(), now.allocated)
                } else {
                    (before, unseen)
                };
                let (slot, change) =
                    (self.regions.slot(name, recording), SpaceChange { before, now });
                self.regions.change_space(slot, &change, recording);
                if bytes > 0 {
                    self.sample_found(address, bytes as u64);
                }
                let (regions, segments) = (KindFlow::step(bytes as i64), segments_of(&change));
                let flow = Flow { regions, segments, peak: regions.peak, ..Flow::default() };
                self.charge_outside(&flow);
                self.charge_whole(&flow);
            }
            RegionEvent::Types(changes) if recording.options.census => {
                let (row, slot) =
                    (self.top().scope.place.row.id, self.regions.slot(name, recording));
                for change in changes.iter().filter(|change| change.bytes != 0) {
                    recording.room.note(self.regions.change_type(row, slot, change).ok_or(()));
                }
            }
            RegionEvent::OutOfMemory => _ = recording.room.note(Err(())),
            RegionEvent::HitLimit => self.mark(Mark::HitLimit),
            RegionEvent::Types(_) | RegionEvent::Shrank { .. } | RegionEvent::Ended(_) => {}
        }
    }
}
