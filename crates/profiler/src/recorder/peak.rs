//! The highest moment so far.

use std::collections::BTreeMap;
use std::ptr;

use regionscope_region::ledger::{Interval, Moment, Names};
use regionscope_report::internal::{PeakRecord, RegionKey, Space};

use super::census::{listed, region_key};
use super::room::Room;
use super::tree::{RowId, Tree};

/// The most live bytes, and what was running then.
///
/// While a program only grows, every scope sets a new one, so doing that reuses its buffers.
#[derive(Clone, Default)]
pub(super) struct Highest {
    pub(super) live: u64,
    pub(super) row: RowId,
    pub(super) unit: Option<String>,
}

impl Highest {
    pub(super) fn set(&mut self, live: u64, row: RowId, unit: Option<&str>, room: &mut Room) {
        (self.live, self.row) = (live, row);
        if unit.and_then(|unit| room.copy(unit, self.unit.get_or_insert_default())).is_none() {
            self.unit = None;
        }
    }
}

/// The highest moment of any family, and who held it.
#[derive(Clone, Default)]
pub(super) struct FamilyPeak {
    pub(super) highest: Highest,
    moment: Moment,
    names: Names,
    /// Whether `moment` and `names` are of this peak. Only a ledger gives them.
    is_described: bool,
}

impl FamilyPeak {
    pub(super) fn set(&mut self, live: u64, row: RowId, unit: Option<&str>, room: &mut Room) {
        self.highest.set(live, row, unit, room);
        self.is_described = false;
    }

    /// Adds who held the peak that `interval` has just set.
    pub(super) fn describe(&mut self, interval: &Interval<'_>, room: &mut Room) {
        if let Some(moment) = interval.peak
            && (moment.holders.len() <= self.moment.holders.capacity()
                || room.for_bytes(size_of_val(&*moment.holders)).is_some())
        {
            self.moment.copy_from(moment);
            self.is_described = true;
            if !ptr::eq(listed(&self.names), listed(interval.names)) {
                self.names.clone_from(interval.names);
            }
        }
    }

    pub(super) fn snapshot(&self, tree: &Tree) -> Option<PeakRecord> {
        let Highest { live, row, ref unit } = self.highest;
        let (holders, space) = match self.is_described.then(|| listed(&self.names)) {
            Some(names) => {
                let held = self.moment.holders.iter().enumerate().filter(|&(_, &live)| live > 0);
                let holders = held.map(|(holder, &live)| (region_key(names, holder), live as u64));
                (holders.collect(), Some(self.space()))
            }
            None => (BTreeMap::from([(RegionKey::Other, live)]), None),
        };
        (live > 0).then(|| PeakRecord {
            live,
            path: tree.path(row),
            unit: unit.clone(),
            holders,
            space,
        })
    }

    fn space(&self) -> Space {
        let space = self.moment.space;
        Space {
            allocated: space.allocated as u64,
            tails: (space.segments - space.allocated - space.free - space.headers) as u64,
            free: space.free as u64,
            headers: space.headers as u64,
            left_behind: space.left_behind as u64,
        }
    }
}
