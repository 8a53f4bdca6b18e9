//! The highest moment so far.

use std::collections::BTreeMap;
use std::{iter, ptr};

use regionscope_region::ledger::{Interval, Moment, Names};
use regionscope_report::internal::{PeakRecord, RegionKey, Space};

use super::census::{listed, region_key};
use super::tree::{RowId, TOP, Tree};

/// While a program only grows, every scope sets a record, so setting one allocates nothing.
#[derive(Clone, Default)]
pub(super) struct Record {
    live: u64,
    row: RowId,
    unit: Option<String>,
    moment: Moment,
    names: Names,
    /// Whether `moment` and `names` are of this record. A foreign arena gives neither.
    is_described: bool,
}

impl Record {
    /// The fewest live bytes that would set a record.
    #[inline]
    pub(super) fn floor(&self) -> usize {
        usize::try_from(self.live).unwrap_or(usize::MAX).saturating_add(1)
    }

    #[inline]
    pub(super) fn offer(&mut self, live: u64, row: RowId, unit: Option<&str>) -> bool {
        let is_record = live > self.live;
        if is_record {
            self.set(live, row, unit);
        }
        is_record
    }

    fn set(&mut self, live: u64, row: RowId, unit: Option<&str>) {
        (self.live, self.row, self.is_described) = (live, row, false);
        match unit {
            Some(unit) => unit.clone_into(self.unit.get_or_insert_default()),
            None => self.unit = None,
        }
    }

    /// Adds who held the record that `interval` has just set.
    pub(super) fn describe(&mut self, interval: &Interval<'_>) {
        if let Some(moment) = interval.peak {
            self.moment.copy_from(moment);
            self.is_described = true;
            if !ptr::eq(listed(&self.names), listed(interval.names)) {
                self.names.clone_from(interval.names);
            }
        }
    }

    pub(super) fn snapshot(&self, tree: &Tree) -> Option<PeakRecord> {
        let rows =
            iter::successors(Some(self.row), |&row| Some(tree[row].parent).filter(|&up| up != TOP));
        let mut path: Vec<_> =
            rows.map(|row| (tree[row].kind, tree[row].name.to_string())).collect();
        path.reverse();
        let (holders, space) = match self.is_described.then(|| listed(&self.names)) {
            Some(names) => {
                let held = self.moment.holders.iter().enumerate().filter(|&(_, &live)| live > 0);
                let holders = held.map(|(holder, &live)| (region_key(names, holder), live as u64));
                (holders.collect(), Some(self.space()))
            }
            None => (BTreeMap::from([(RegionKey::Other, self.live)]), None),
        };
        (self.live > 0).then(|| PeakRecord {
            live: self.live,
            path,
            unit: self.unit.clone(),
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
