//! Bytes by type, gathered from every family that the profile watches.

use std::collections::BTreeMap;

use regionscope_region::ledger::{Kind, Names, TypeCounts, holder};
use regionscope_report::internal::{RegionKey, Tally, TypeKey};

use super::room::Room;
use super::tree::Row;

/// The most names of regions that one profile tells apart.
const MAX_NAMES: usize = 256;

/// A row's self bytes, by the profile's own holder and by kind.
pub(super) type Types = BTreeMap<(usize, Kind), Tally>;

#[derive(Clone, Default)]
pub(super) struct Census {
    names: Vec<String>,
    most_live: BTreeMap<Kind, u64>,
}

pub(super) fn listed(names: &Names) -> &[String] {
    names.as_deref().map_or(&[], Vec::as_slice)
}

/// What a holder stands for, given the names that it indexes.
pub(super) fn region_key(names: &[String], holder: usize) -> RegionKey {
    match holder {
        holder::ROOT => RegionKey::Root,
        holder::OTHER => RegionKey::Other,
        named => RegionKey::Named(names[named - holder::FIRST_NAMED].clone()),
    }
}

fn type_key(kind: Kind) -> TypeKey {
    match kind {
        Kind::Named(name) => TypeKey::Named(name.into()),
        Kind::Padding => TypeKey::Padding,
        Kind::Other => TypeKey::Other,
    }
}

impl Census {
    /// Adds to `row` a change in one kind of one holder, which indexes `names`.
    #[cold]
    pub(super) fn charge(
        &mut self,
        row: &mut Row,
        names: &Names,
        (holder, kind): (usize, Kind),
        change: TypeCounts,
        room: &mut Room,
    ) -> Option<()> {
        let key = (self.adopt(listed(names), holder, room), kind);
        let tally = match row.types.get_mut(&key) {
            Some(tally) => tally,
            // Both maps may split a node at each of several levels.
            None => room.for_bytes(8 << 10).map(|()| row.types.entry(key).or_default())?,
        };
        tally.count += change.count;
        tally.allocated += change.allocated;
        tally.released += change.released;
        let most_live = self.most_live.entry(kind).or_default();
        *most_live = change.most_live.max(*most_live);
        Some(())
    }

    /// Turns one family's holder into the profile's.
    fn adopt(&mut self, names: &[String], holder: usize, room: &mut Room) -> usize {
        let Some(name) = holder.checked_sub(holder::FIRST_NAMED).map(|index| &names[index]) else {
            return holder;
        };
        match self.names.iter().position(|known| known == name) {
            Some(index) => holder::FIRST_NAMED + index,
            None if self.names.len() < MAX_NAMES && room.for_bytes(name.len()).is_some() => {
                self.names.push(name.clone());
                holder::FIRST_NAMED + self.names.len() - 1
            }
            None => holder::OTHER,
        }
    }

    pub(super) fn snapshot(&self, types: &Types) -> BTreeMap<(RegionKey, TypeKey), Tally> {
        let named =
            |(&(holder, kind), &tally)| ((region_key(&self.names, holder), type_key(kind)), tally);
        types.iter().map(named).collect()
    }

    pub(super) fn most_live(&self) -> BTreeMap<TypeKey, u64> {
        self.most_live.iter().map(|(&kind, &bytes)| (type_key(kind), bytes)).collect()
    }
}
