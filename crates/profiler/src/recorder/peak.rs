//! The highest moment so far.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use regionscope_region::ledger::{Interval, Moment, Names};
use regionscope_report::record::{Peak, RegionKey, Space};

use super::census::region_key;
use super::tree::{RowId, TOP, Tree};

/// While a program only grows, every scope sets a record, so setting one allocates nothing.
#[derive(Clone, Default)]
pub(super) struct Record {
    live: u64,
    row: RowId,
    unit: Option<String>,
    moment: Moment,
    /// `None` for a foreign arena, which has no `moment` either.
    names: Option<Names>,
}

impl Record {
    #[inline]
    pub(super) fn offer_family(&mut self, interval: &Interval<'_>, row: RowId, unit: Option<&str>) {
        if self.beat(interval.peak.space.allocated as u64, row, unit) {
            self.moment.copy_from(interval.peak);
            if !self.names.as_ref().is_some_and(|names| Arc::ptr_eq(names, interval.names)) {
                self.names = Some(Arc::clone(interval.names));
            }
        }
    }

    pub(super) fn offer_foreign(&mut self, live: u64, row: RowId, unit: Option<&str>) {
        if self.beat(live, row, unit) {
            self.names = None;
        }
    }

    #[inline]
    fn beat(&mut self, live: u64, row: RowId, unit: Option<&str>) -> bool {
        if live <= self.live {
            return false;
        }
        (self.live, self.row) = (live, row);
        match unit {
            Some(unit) => unit.clone_into(self.unit.get_or_insert_default()),
            None => self.unit = None,
        }
        true
    }

    pub(super) fn snapshot(&self, tree: &Tree) -> Option<Peak> {
        let rows =
            iter::successors(Some(self.row), |&row| Some(tree[row].parent).filter(|&up| up != TOP));
        let mut path: Vec<_> =
            rows.map(|row| (tree[row].kind, tree[row].name.to_string())).collect();
        path.reverse();
        let (holders, space) = match &self.names {
            Some(names) => {
                let held = self.moment.holders.iter().enumerate().filter(|&(_, &live)| live > 0);
                let holders = held.map(|(holder, &live)| (region_key(names, holder), live as u64));
                (holders.collect(), Some(self.space()))
            }
            None => (BTreeMap::from([(RegionKey::Other, self.live)]), None),
        };
        (self.live > 0).then(|| Peak {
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
