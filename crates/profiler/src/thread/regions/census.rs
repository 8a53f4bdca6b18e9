//! Region bytes by type. Each region keeps its own live ones, to know what a release gives back.

use std::mem::take;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use regionscope_report::internal::TypeTally;

use crate::flow::raise;
use crate::shared::{Recording, RegionId, Room, RowId, STEP, TypeLabel, TypeLevels};

/// A change in the bytes that one region has of one type.
#[derive(Clone, Copy)]
pub(super) struct TypeChange {
    label: TypeLabel,
    /// How many blocks are new.
    blocks: u64,
    /// The bytes handed out, or if this is negative, released.
    bytes: isize,
    /// Whether the released bytes are padding that a later block has filled, and so were not wasted.
    is_filled: bool,
}

/// What one thread has counted by type, in all regions.
#[derive(Default)]
pub(crate) struct TypeCounts {
    pub(crate) by_row: HashMap<(RowId, RegionId, TypeLabel), TypeTally, FixedState>,
    /// How the live bytes of each type have moved since the thread last published them.
    pub(crate) unpublished: TypeLevels,
}

impl TypeCounts {
    pub(super) fn change(
        &mut self,
        row: RowId,
        region: RegionId,
        change: TypeChange,
        of: &Recording,
    ) {
        let reservation = self.by_row.try_reserve(1).and(self.unpublished.0.try_reserve(1));
        if change.bytes == 0 || of.room.note(reservation).is_none() {
            return;
        }
        let tally = self.by_row.entry((row, region, change.label)).or_default();
        tally.count += change.blocks;
        let bytes = change.bytes.unsigned_abs() as u64;
        if change.bytes > 0 {
            tally.allocated += bytes;
        } else if change.is_filled {
            tally.allocated = tally.allocated.saturating_sub(bytes);
        } else {
            tally.released += bytes;
        }
        let [live, most] = self.unpublished.0.entry(change.label).or_default();
        *live += change.bytes as i64;
        raise(most, *live);
        if live.abs() > STEP {
            of.types.lock().extend(change.label, [take(live), take(most)], &of.room);
        }
    }

    /// The padding that a row has left in the regions of one name.
    pub(super) fn padding(&self, row: RowId, region: RegionId) -> usize {
        self.by_row.get(&(row, region, TypeLabel::Padding)).map_or(0, |it| it.allocated as usize)
    }

    pub(crate) fn publish(&mut self, of: &Recording) {
        for (label, movement) in self.unpublished.0.drain() {
            of.types.lock().extend(label, movement, &of.room);
        }
    }
}

#[derive(Default)]
pub(super) struct Census {
    named: HashMap<&'static str, usize, FixedState>,
    padding: usize,
    other: usize,
}

fn released(label: TypeLabel, bytes: usize) -> TypeChange {
    TypeChange { label, blocks: 0, bytes: -bytes.cast_signed(), is_filled: false }
}

impl Census {
    /// Takes on what a region of `live` bytes has gained unseen, as bytes of no known type.
    pub(super) fn catch_up(&mut self, live: usize) {
        self.other += live.saturating_sub(self.live());
    }

    pub(super) fn live(&self) -> usize {
        self.other + self.padding + self.named.values().sum::<usize>()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.named.allocation_size()
    }

    /// Whether there is room for one more name.
    pub(super) fn make_room(&mut self, room: &Room) -> bool {
        room.note(self.named.try_reserve(1)).is_some()
    }

    /// Adds `bytes`, of which all but `size` are padding. A larger `size` fills earlier padding, as a
    /// packed block does. There must be room for the `name`.
    pub(super) fn add(
        &mut self,
        name: Option<&'static str>,
        blocks: u64,
        size: usize,
        bytes: usize,
    ) -> [TypeChange; 2] {
        let size = size.min(bytes + self.padding);
        let (label, live) = match name {
            Some(name) => (TypeLabel::Named(name), self.named.entry(name).or_default()),
            None => (TypeLabel::Other, &mut self.other),
        };
        *live += size;
        self.padding = self.padding + bytes - size;
        let padding = bytes.cast_signed() - size.cast_signed();
        [
            TypeChange { label, blocks, bytes: size.cast_signed(), is_filled: false },
            TypeChange {
                label: TypeLabel::Padding,
                blocks: 0,
                bytes: padding,
                is_filled: padding < 0,
            },
        ]
    }

    /// Releases `bytes`, of which all but `size` are padding. A block may be older than the census,
    /// or have passed from one type to another, so what its own type lacks is taken from the others.
    pub(super) fn remove(
        &mut self,
        name: Option<&'static str>,
        size: usize,
        bytes: usize,
        mut tell: impl FnMut(TypeChange),
    ) {
        let mut take = |label: TypeLabel, live: &mut usize, most: usize| {
            let taken = most.min(*live);
            *live -= taken;
            if taken > 0 {
                tell(released(label, taken));
            }
            taken
        };
        let mut left =
            bytes - take(TypeLabel::Padding, &mut self.padding, bytes.saturating_sub(size));
        if let Some((name, live)) = name.and_then(|name| self.named.get_key_value_mut(name)) {
            left -= take(TypeLabel::Named(name), live, left.min(size));
        }
        for (label, live) in self.all() {
            if left == 0 {
                break;
            }
            left -= take(label, live, left);
        }
    }

    fn all(&mut self) -> impl Iterator<Item = (TypeLabel, &mut usize)> {
        let named = self.named.iter_mut().map(|(&name, live)| (TypeLabel::Named(name), live));
        let unnamed =
            [(TypeLabel::Other, &mut self.other), (TypeLabel::Padding, &mut self.padding)];
        unnamed.into_iter().chain(named)
    }
}
