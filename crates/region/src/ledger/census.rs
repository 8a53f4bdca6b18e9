//! Counting bytes by type.

use alloc::vec::Vec;
use core::{iter, mem};

use super::heap::{self, Map};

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

impl Kind {
    /// Tells kinds apart without reading a name. One name may still have several of these.
    #[inline(always)]
    fn address(self) -> (usize, usize) {
        match self {
            Self::Other => (0, 0),
            Self::Padding => (0, 1),
            Self::Named(name) => (name.as_ptr().addr(), name.len()),
        }
    }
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
    #[inline(always)]
    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.allocated += other.allocated;
        self.released += other.released;
        self.most_live = self.most_live.max(other.most_live);
    }
}

/// Counts by holder and kind.
pub(super) type TypeTable = Map<(usize, Kind), TypeCounts>;

/// A region, by its slot and its holder.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub(super) slot: usize,
    pub(super) holder: usize,
}

/// One kind in one slot. Entries refer to each other by index.
struct Entry {
    kind: Kind,
    /// The kind's index in `Census::family_live`.
    kind_index: usize,
    live: usize,
    /// What has changed since the last `take_changes`, and for which holder, or [`UNCHANGED`].
    counts: TypeCounts,
    changed_for: usize,
    next_changed: Option<usize>,
    next_in_slot: Option<usize>,
}

/// Stands for no holder.
const UNCHANGED: usize = usize::MAX;

/// How many recent lookups the census remembers.
const RECENT: usize = 512;

/// A lookup that was made: a slot and the address of a kind, and the entry that they led to.
#[derive(Clone, Copy)]
struct Recent {
    key: (usize, (usize, usize)),
    entry: usize,
}

impl Recent {
    #[inline(always)]
    fn place(slot: usize, kind: Kind) -> usize {
        let (address, len) = kind.address();
        // Multiplying by a large odd number spreads nearby addresses over the high bits.
        let hash = ((address ^ len).wrapping_add(slot << 8) as u32).wrapping_mul(0x9e37_79b9);
        (hash >> (u32::BITS - RECENT.ilog2())) as usize
    }
}

/// Live bytes by kind. Each region's sum to its `bytes_allocated`, unless the heap has refused.
///
/// A request only updates one entry, which it finds by the address of its label. Names are read and
/// hashed when changes are handed to the profiles, once for each kind.
#[derive(Default)]
pub(super) struct Census {
    entries: Vec<Entry>,
    recent: Vec<Recent>,
    by_name: Map<(usize, Kind), usize>,
    first_in_slot: Vec<Option<usize>>,
    first_changed: Option<usize>,
    /// The changes of children whose slots have since passed to children of another name.
    earlier_changes: TypeTable,
    kind_indices: Map<Kind, usize>,
    family_live: Vec<usize>,
    pub(super) ran_out_of_memory: bool,
}

impl Census {
    #[inline(always)]
    pub(super) fn add(&mut self, owner: Owner, kind: Kind, count: u64, bytes: usize) {
        if bytes > 0
            && let Some(index) = self.find(owner.slot, kind)
        {
            self.mark_changed(index, owner.holder);
            self.give(index, count, bytes);
        }
    }

    /// Adds one block and its padding and returns true, if their entries were used lately and have
    /// changed already. This makes no call, which keeps its caller short.
    #[inline(always)]
    pub(super) fn add_if_familiar(
        &mut self,
        owner: Owner,
        kind: Kind,
        size: usize,
        padding: usize,
    ) -> bool {
        let Some(index) = self.find_changed(owner, kind) else { return false };
        if padding > 0 {
            let Some(index) = self.find_changed(owner, Kind::Padding) else { return false };
            self.give(index, 0, padding);
        }
        self.give(index, u64::from(size > 0), size);
        true
    }

    #[inline(always)]
    fn give(&mut self, index: usize, count: u64, bytes: usize) {
        let entry = &mut self.entries[index];
        let family_live = &mut self.family_live[entry.kind_index];
        entry.live += bytes;
        *family_live += bytes;
        let (allocated, most_live) = (bytes as u64, *family_live as u64);
        entry.counts.add(TypeCounts { count, allocated, released: 0, most_live });
    }

    /// Releases `bytes` of `kind`. A block may be older than the census, or have passed from one
    /// type to another, so what the region lacks of that kind is taken from the others in order.
    #[inline(always)]
    pub(super) fn remove(&mut self, owner: Owner, kind: Kind, mut bytes: usize) {
        if bytes > 0
            && let Some(index) = self.find(owner.slot, kind)
        {
            bytes -= self.take(index, owner.holder, bytes);
        }
        if bytes > 0 {
            self.remove_from_others(owner, bytes);
        }
    }

    #[cold]
    fn remove_from_others(&mut self, owner: Owner, mut bytes: usize) {
        while bytes > 0 {
            let first = self.first_in_slot.get(owner.slot).copied().flatten();
            let in_slot = iter::successors(first, |&index| self.entries[index].next_in_slot);
            let with_bytes = in_slot.filter(|&index| self.entries[index].live > 0);
            let Some(index) = with_bytes.min_by_key(|&index| self.entries[index].kind) else {
                return;
            };
            bytes -= self.take(index, owner.holder, bytes);
        }
    }

    pub(super) fn remove_all(&mut self, owner: Owner) {
        let mut next = self.first_in_slot.get(owner.slot).copied().flatten();
        while let Some(index) = next {
            next = self.entries[index].next_in_slot;
            self.take(index, owner.holder, usize::MAX);
        }
    }

    /// Releases up to `bytes` of an entry, and returns how many.
    #[inline(always)]
    fn take(&mut self, index: usize, holder: usize, bytes: usize) -> usize {
        let taken = bytes.min(self.entries[index].live);
        if taken > 0 {
            self.mark_changed(index, holder);
            let entry = &mut self.entries[index];
            let family_live = &mut self.family_live[entry.kind_index];
            let (released, most_live) = (taken as u64, *family_live as u64);
            entry.counts.add(TypeCounts { count: 0, allocated: 0, released, most_live });
            entry.live -= taken;
            *family_live -= taken;
        }
        taken
    }

    #[inline(always)]
    fn mark_changed(&mut self, index: usize, holder: usize) {
        if self.entries[index].changed_for != holder {
            self.start_change(index, holder);
        }
    }

    #[cold]
    fn start_change(&mut self, index: usize, holder: usize) {
        let entry = &mut self.entries[index];
        match mem::replace(&mut entry.changed_for, holder) {
            UNCHANGED => entry.next_changed = self.first_changed.replace(index),
            earlier => {
                let (key, counts) = ((earlier, entry.kind), mem::take(&mut entry.counts));
                self.ran_out_of_memory |= add_to(&mut self.earlier_changes, key, counts).is_none();
            }
        }
    }

    /// Passes what has changed since the last call to `report`, by holder and kind.
    pub(super) fn take_changes(&mut self, mut report: impl FnMut((usize, Kind), TypeCounts)) {
        if !self.earlier_changes.is_empty() {
            self.earlier_changes.drain().for_each(|(key, counts)| report(key, counts));
        }
        while let Some(index) = self.first_changed {
            let entry = &mut self.entries[index];
            self.first_changed = entry.next_changed;
            let holder = mem::replace(&mut entry.changed_for, UNCHANGED);
            report((holder, entry.kind), mem::take(&mut entry.counts));
        }
    }

    /// The index of an entry, which is made now if there is none, unless the heap refuses.
    #[inline(always)]
    fn find(&mut self, slot: usize, kind: Kind) -> Option<usize> {
        self.find_recent(slot, kind).or_else(|| self.find_by_name(slot, kind))
    }

    #[inline(always)]
    fn find_changed(&self, owner: Owner, kind: Kind) -> Option<usize> {
        let index = self.find_recent(owner.slot, kind)?;
        (self.entries.get(index)?.changed_for == owner.holder).then_some(index)
    }

    #[inline(always)]
    fn find_recent(&self, slot: usize, kind: Kind) -> Option<usize> {
        let recent = self.recent.get(Recent::place(slot, kind))?;
        (recent.key == (slot, kind.address())).then_some(recent.entry)
    }

    #[cold]
    fn find_by_name(&mut self, slot: usize, kind: Kind) -> Option<usize> {
        let entry = self.by_name.get(&(slot, kind)).copied().or_else(|| self.new_entry(slot, kind));
        self.ran_out_of_memory |= entry.is_none();
        let recent = Recent { key: (slot, kind.address()), entry: entry? };
        if heap::make_room(&mut self.recent, RECENT).is_some() {
            self.recent.resize(RECENT, recent);
            self.recent[Recent::place(slot, kind)] = recent;
        }
        entry
    }

    fn new_entry(&mut self, slot: usize, kind: Kind) -> Option<usize> {
        let (index, kinds) = (self.entries.len(), self.family_live.len());
        heap::make_room(&mut self.entries, index + 1)?;
        heap::make_room(&mut self.first_in_slot, slot + 1)?;
        heap::make_room(&mut self.family_live, kinds + 1)?;
        heap::make_room_in_map(&mut self.by_name)?;
        heap::make_room_in_map(&mut self.kind_indices)?;
        let kind_index = *self.kind_indices.entry(kind).or_insert(kinds);
        self.family_live.resize(self.kind_indices.len(), 0);
        self.first_in_slot.resize(self.first_in_slot.len().max(slot + 1), None);
        self.by_name.insert((slot, kind), index);
        self.entries.push(Entry {
            kind,
            kind_index,
            live: 0,
            counts: TypeCounts::default(),
            changed_for: UNCHANGED,
            next_changed: None,
            next_in_slot: self.first_in_slot[slot].replace(index),
        });
        Some(index)
    }
}

/// Returns `None` if the heap refuses.
pub(super) fn add_to(table: &mut TypeTable, key: (usize, Kind), counts: TypeCounts) -> Option<()> {
    heap::make_room_in_map(table)?;
    table.entry(key).or_default().add(counts);
    Some(())
}
