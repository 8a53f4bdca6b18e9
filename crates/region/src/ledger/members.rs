//! The family's members: which children are polled, what the parked ones hold, and their names.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::cell::{Cell, Ref};

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::moment::{Moment, Names, Space, holder};

/// The most names of children that one family tells apart.
const MAX_NAMES: usize = 256;

/// So few children are cheaper to poll than to park.
const FEW: usize = 3;

/// How many polls in a row may find a child unchanged before it is parked.
const PATIENCE: u32 = 16;

/// What the ledger needs of a region. It calls `root` only on a region that it was handed, since
/// one that it found through `child_in` or `children` may be spare or forgotten.
pub(crate) trait Member {
    /// This region's place in its family, which never changes.
    fn slot(&self) -> usize;
    /// `None` for the root.
    fn name(&self) -> Option<Ref<'_, String>>;
    fn live(&self) -> usize;
    fn space(&self) -> Space;
    /// The segment bytes of this region and its descendants.
    fn held(&self) -> usize;
    /// Whether this is a child that the ledger is not polling.
    fn is_parked(&self) -> &Cell<bool>;
    /// Makes the region tell the ledger of its next request.
    fn announce_next_request(&self);
    fn root(&self) -> &Self;
    fn child_in(&self, slot: usize) -> &Self;
    fn children(&self) -> impl Iterator<Item = &Self>;
}

#[derive(Default)]
pub(super) struct Members {
    /// The children that are not parked. The root is always polled, and is not here.
    polled: Vec<Polled>,
    /// The holder and space of each parked child that has segments, by slot.
    parked: Vec<Option<(usize, Space)>>,
    parked_sum: Moment,
    pub(super) names: Names,
    holders: HashMap<String, usize, FixedState>,
}

struct Polled {
    slot: usize,
    live: usize,
    patience: u32,
}

impl Members {
    /// Polls `region` from now on.
    #[inline(always)]
    pub(super) fn wake(&mut self, region: &impl Member) {
        if region.is_parked().get() {
            self.unpark(region);
        }
    }

    fn unpark(&mut self, child: &impl Member) {
        let slot = child.slot();
        child.is_parked().set(false);
        self.polled.push(Polled { slot, live: 0, patience: PATIENCE });
        if let Some((holder, space)) = self.parked.get_mut(slot).and_then(Option::take) {
            self.parked_sum.subtract(holder, space);
        }
    }

    /// The family's live bytes. `member` is any usable region of it.
    #[inline(always)]
    pub(super) fn live(&mut self, member: &impl Member) -> usize {
        let mut live = member.root().live();
        if !self.polled.is_empty() {
            if self.polled.len() > FEW {
                self.park_idle(member);
            }
            for polled in &self.polled {
                live += member.child_in(polled.slot).live();
            }
        }
        live + self.parked_sum.space.allocated
    }

    #[cold]
    fn park_idle(&mut self, member: &impl Member) {
        for index in (0..self.polled.len()).rev() {
            let polled = &mut self.polled[index];
            let child = member.child_in(polled.slot);
            let changed = polled.live != child.live();
            polled.live = child.live();
            polled.patience = if changed { PATIENCE } else { polled.patience - 1 };
            if polled.patience == 0 {
                self.polled.swap_remove(index);
                self.park(child);
            }
        }
    }

    fn park(&mut self, child: &impl Member) {
        child.is_parked().set(true);
        child.announce_next_request();
        let (slot, space) = (child.slot(), child.space());
        if space.segments > 0 {
            let holder = self.holder(child);
            self.parked.resize(self.parked.len().max(slot + 1), None);
            self.parked[slot] = Some((holder, space));
            self.parked_sum.add(holder, space);
        }
    }

    /// Describes the whole family as it is now.
    pub(super) fn describe(&mut self, member: &impl Member, moment: &mut Moment) {
        moment.copy_from(&self.parked_sum);
        moment.add(holder::ROOT, member.root().space());
        for index in 0..self.polled.len() {
            let child = member.child_in(self.polled[index].slot);
            if child.space().segments > 0 {
                moment.add(self.holder(child), child.space());
            }
        }
    }

    pub(super) fn holder(&mut self, region: &impl Member) -> usize {
        let Some(name) = region.name() else { return holder::ROOT };
        match self.holders.get(&*name) {
            Some(&holder) => holder,
            None if self.holders.len() == MAX_NAMES => holder::OTHER,
            None => {
                let holder = holder::FIRST_NAMED + self.holders.len();
                self.holders.insert(name.clone(), holder);
                Arc::make_mut(self.names.get_or_insert_default()).push(name.clone());
                holder
            }
        }
    }
}
