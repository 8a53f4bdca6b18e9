//! Counting bytes by type.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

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

impl From<Option<&'static str>> for Kind {
    fn from(label: Option<&'static str>) -> Self {
        label.map_or(Self::Other, Self::Named)
    }
}

/// The figures of one kind in one holder, over an interval or a single change.
#[derive(Clone, Copy, Debug, Default)]
pub struct TypeCounts {
    pub count: u64,
    pub allocated: u64,
    pub released: u64,
    /// The most bytes of this kind that were live in the whole family.
    pub most_live: u64,
}

impl TypeCounts {
    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.allocated += other.allocated;
        self.released += other.released;
        self.most_live = self.most_live.max(other.most_live);
    }
}

/// Counts by holder and kind.
pub(super) type TypeTable = HashMap<(usize, Kind), TypeCounts, FixedState>;

/// Live bytes by kind. Each region's always sum to its `bytes_allocated`.
///
/// Each method passes what it changed to `report`.
#[derive(Default)]
pub(super) struct Census {
    family: HashMap<Kind, usize, FixedState>,
    by_slot: Vec<BTreeMap<Kind, usize>>,
}

impl Census {
    fn region(&mut self, slot: usize) -> &mut BTreeMap<Kind, usize> {
        if self.by_slot.len() <= slot {
            self.by_slot.resize_with(slot + 1, BTreeMap::new);
        }
        &mut self.by_slot[slot]
    }

    pub(super) fn add(
        &mut self,
        (slot, kind): (usize, Kind),
        count: u64,
        bytes: usize,
        report: &mut impl FnMut(Kind, TypeCounts),
    ) {
        if bytes > 0 {
            *self.region(slot).entry(kind).or_default() += bytes;
            let live = self.family.entry(kind).or_default();
            *live += bytes;
            let (allocated, most_live) = (bytes as u64, *live as u64);
            report(kind, TypeCounts { count, allocated, released: 0, most_live });
        }
    }

    /// Releases `bytes` of `kind`. A block may be older than the census, or have passed from one
    /// type to another, so what the region lacks of that kind is taken from the others in order.
    pub(super) fn remove(
        &mut self,
        (slot, mut kind): (usize, Kind),
        mut bytes: usize,
        report: &mut impl FnMut(Kind, TypeCounts),
    ) {
        while bytes > 0 {
            let region = self.region(slot);
            if let Some(held) = region.remove(&kind) {
                let taken = held.min(bytes);
                if taken < held {
                    region.insert(kind, held - taken);
                }
                bytes -= taken;
                let live = self.family.entry(kind).or_default();
                let (released, most_live) = (taken as u64, *live as u64);
                report(kind, TypeCounts { count: 0, allocated: 0, released, most_live });
                *live -= taken;
            } else if let Some((&first, _)) = region.first_key_value() {
                kind = first;
            } else {
                return;
            }
        }
    }
}
