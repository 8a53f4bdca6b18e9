//! The family's members: which children are polled, what the parked ones hold, and their names.

use alloc::{string::String, sync::Arc, vec::Vec};

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::watcher::{Interval, Moment, Names, Space};
use crate::Region;
use crate::family::{Family, ROOT};

/// The most names of children that one family tells apart.
const MAX_NAMES: usize = 256;

/// So few children are cheaper to poll than to park.
const FEW: usize = 3;

/// How many polls in a row may find a child unchanged before it is parked.
const PATIENCE: u32 = 16;

#[derive(Default)]
pub(super) struct Roll {
    /// The children whose `is_parked` is false. The root is always polled, and is not here.
    polled: Vec<Polled>,
    /// The holder and space of each parked child that has segments, by slot.
    parked: Vec<Option<(usize, Space)>>,
    parked_sum: Moment,
    pub(super) names: Names,
    holders: HashMap<String, usize, FixedState>,
}

struct Polled {
    slot: usize,
    allocated: usize,
    patience: u32,
}

impl Roll {
    /// Polls `region` from now on.
    #[inline(always)]
    pub(super) fn wake(&mut self, region: &Region) {
        if region.ties.is_parked.get() {
            self.unpark(region);
        }
    }

    fn unpark(&mut self, child: &Region) {
        let slot = child.ties.slot;
        child.ties.is_parked.set(false);
        self.polled.push(Polled { slot, allocated: 0, patience: PATIENCE });
        if let Some((holder, space)) = self.parked.get_mut(slot).and_then(Option::take) {
            self.parked_sum.subtract(holder, space);
        }
    }

    /// The family's live bytes. `member` is any usable region of it.
    #[inline(always)]
    pub(super) fn live(&mut self, member: &Region, family: &Family) -> usize {
        let mut live = member.root().bytes_allocated();
        if !self.polled.is_empty() {
            if self.polled.len() > FEW {
                self.park_idle(family);
            }
            for polled in &self.polled {
                live += family.node(polled.slot).region.bytes_allocated();
            }
        }
        live + self.parked_sum.space.allocated
    }

    #[cold]
    fn park_idle(&mut self, family: &Family) {
        for index in (0..self.polled.len()).rev() {
            let polled = &mut self.polled[index];
            let child = &family.node(polled.slot).region;
            let changed = polled.allocated != child.bytes_allocated();
            polled.allocated = child.bytes_allocated();
            polled.patience = if changed { PATIENCE } else { polled.patience - 1 };
            if polled.patience == 0 {
                self.polled.swap_remove(index);
                self.park(child);
            }
        }
    }

    fn park(&mut self, child: &Region) {
        child.ties.is_parked.set(true);
        child.limit.set(0);
        if child.segment_bytes() > 0 {
            let (slot, holder) = (child.ties.slot, self.holder(child));
            self.parked.resize(self.parked.len().max(slot + 1), None);
            self.parked[slot] = Some((holder, child.space()));
            self.parked_sum.add(holder, child.space());
        }
    }

    /// Describes the whole family as it is now.
    pub(super) fn describe(&mut self, member: &Region, moment: &mut Moment) {
        moment.copy_from(&self.parked_sum);
        moment.add(Interval::ROOT, member.root().space());
        for index in 0..self.polled.len() {
            let child = &member.family().node(self.polled[index].slot).region;
            if child.segment_bytes() > 0 {
                moment.add(self.holder(child), child.space());
            }
        }
    }

    pub(super) fn holder(&mut self, region: &Region) -> usize {
        if region.ties.slot == ROOT {
            return Interval::ROOT;
        }
        let name = region.family().node(region.ties.slot).name.borrow();
        match self.holders.get(&*name) {
            Some(&holder) => holder,
            None if self.holders.len() == MAX_NAMES => Interval::OTHER,
            None => {
                let holder = Interval::NAMED + self.holders.len();
                self.holders.insert(name.clone(), holder);
                Arc::make_mut(self.names.get_or_insert_default()).push(name.clone());
                holder
            }
        }
    }
}
