//! Counting bytes by type.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::watcher::Page;
use crate::raw::Label;

/// What the census counts bytes under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Bytes with no label, or from before the census began.
    Other,
    /// Alignment and rounding.
    Padding,
    /// A type's name or a user's label.
    Named(&'static str),
}

impl From<Label> for Kind {
    fn from(label: Label) -> Self {
        label.map_or(Self::Other, Self::Named)
    }
}

/// The figures of one kind in one holder, over an interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub allocated: u64,
    pub released: u64,
    /// The most bytes of this kind that were live in the whole family.
    pub most_live: u64,
}

pub(super) type Tallies = HashMap<(usize, Kind), Tally, FixedState>;

/// Live bytes by kind. Each region's always sum to its `bytes_allocated`.
#[derive(Default)]
pub(super) struct Census {
    family: HashMap<Kind, usize, FixedState>,
    by_slot: Vec<BTreeMap<Kind, usize>>,
}

/// Where an entry is made: a region's slot and holder, and the pages of the watchers.
pub(super) struct Entry<'a> {
    pub(super) slot: usize,
    pub(super) holder: usize,
    pub(super) pages: &'a mut [Page],
}

impl Entry<'_> {
    fn tallies(&mut self, kind: Kind) -> impl Iterator<Item = &mut Tally> {
        let key = (self.holder, kind);
        self.pages
            .iter_mut()
            .filter_map(move |page| Some(page.types.as_mut()?.entry(key).or_default()))
    }
}

impl Census {
    fn region(&mut self, slot: usize) -> &mut BTreeMap<Kind, usize> {
        if self.by_slot.len() <= slot {
            self.by_slot.resize_with(slot + 1, BTreeMap::new);
        }
        &mut self.by_slot[slot]
    }

    pub(super) fn add(&mut self, entry: &mut Entry<'_>, kind: Kind, count: u64, bytes: usize) {
        if bytes == 0 {
            return;
        }
        *self.region(entry.slot).entry(kind).or_default() += bytes;
        let live = self.family.entry(kind).or_default();
        *live += bytes;
        for tally in entry.tallies(kind) {
            tally.count += count;
            tally.allocated += bytes as u64;
            tally.most_live = tally.most_live.max(*live as u64);
        }
    }

    /// Releases `bytes` of `kind`. A block may be older than the census, or have passed from one
    /// type to another, so what the region lacks of that kind is taken from the others in order.
    pub(super) fn remove(&mut self, entry: &mut Entry<'_>, mut kind: Kind, mut bytes: usize) {
        while bytes > 0 {
            let region = self.region(entry.slot);
            if let Some(held) = region.remove(&kind) {
                let taken = held.min(bytes);
                if taken < held {
                    region.insert(kind, held - taken);
                }
                bytes -= taken;
                let live = self.family.entry(kind).or_default();
                for tally in entry.tallies(kind) {
                    tally.released += taken as u64;
                    tally.most_live = tally.most_live.max(*live as u64);
                }
                *live -= taken;
            } else if let Some((&first, _)) = region.first_key_value() {
                kind = first;
            } else {
                return;
            }
        }
    }
}
