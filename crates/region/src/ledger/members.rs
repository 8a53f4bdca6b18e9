//! The family's members: which children are polled, what the parked ones hold, and their names.

use alloc::string::String;
use core::cell::Cell;
use core::iter;

use regionscope_tally::uncounted;

use super::heap::{self, Map};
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
    fn child_state(&self) -> Option<&ChildState>;
    /// `None` for the root.
    fn with_name<R>(&self, read: impl FnOnce(&str) -> R) -> Option<R>;
    fn live(&self) -> usize;
    fn space(&self) -> Space;
    /// The segment bytes of this region and its descendants.
    fn held(&self) -> usize;
    /// Makes the region tell the ledger of its next request.
    fn announce_next_request(&self);
    fn root(&self) -> &Self;
    fn child_in(&self, slot: usize) -> (&Self, &ChildState);
    fn children(&self) -> impl Iterator<Item = &Self>;
}

/// What the ledger knows of one child. The child holds it, so that polling needs no memory.
#[derive(Default)]
pub(crate) struct ChildState {
    is_polled: Cell<bool>,
    /// The slot of the next polled child.
    next_polled: Cell<Option<usize>>,
    live_when_polled: Cell<usize>,
    patience: Cell<u32>,
    /// The holder and space that a parked child has added to `Members::parked`.
    parked: Cell<Option<(usize, Space)>>,
    holder: Cell<Option<usize>>,
}

impl ChildState {
    /// The child's holder, if that is known and the child is being polled.
    #[inline(always)]
    pub(super) fn holder_if_polled(&self) -> Option<usize> {
        self.holder.get().filter(|_| self.is_polled.get())
    }

    /// Must be called before the slot passes to another child.
    #[inline]
    pub(crate) fn forget_name(&self) {
        self.holder.set(None);
    }
}

#[derive(Default)]
pub(super) struct Members {
    /// The slot of the first of the children that are not parked. The root is always polled.
    first_polled: Option<usize>,
    polled_count: usize,
    /// The sum of the parked children.
    parked: Moment,
    pub(super) names: Names,
    holders: Map<String, usize>,
    pub(super) ran_out_of_memory: bool,
}

/// The polled children, from the one in slot `first`.
#[inline(always)]
fn polled<M: Member>(member: &M, first: Option<usize>) -> impl Iterator<Item = &M> {
    let mut next = first;
    iter::from_fn(move || {
        let (child, state) = member.child_in(next?);
        next = state.next_polled.get();
        Some(child)
    })
}

impl Members {
    /// Polls `region` from now on.
    #[inline(always)]
    pub(super) fn wake(&mut self, region: &impl Member) {
        if let Some(state) = region.child_state().filter(|state| !state.is_polled.get()) {
            self.unpark(region.slot(), state);
        }
    }

    fn unpark(&mut self, slot: usize, state: &ChildState) {
        state.is_polled.set(true);
        state.live_when_polled.set(0);
        state.patience.set(PATIENCE);
        self.poll(slot, state);
        if let Some((holder, space)) = state.parked.take() {
            self.parked.subtract(holder, space);
        }
    }

    fn poll(&mut self, slot: usize, state: &ChildState) {
        state.next_polled.set(self.first_polled.replace(slot));
        self.polled_count += 1;
    }

    /// The family's live bytes. `member` is any usable region of it.
    #[inline(always)]
    pub(super) fn live(&mut self, member: &impl Member) -> usize {
        let of_children = if self.polled_count > 0 { self.poll_children(member) } else { 0 };
        member.root().live() + of_children + self.parked.space.allocated
    }

    /// The family's live bytes, if every child is parked.
    #[inline(always)]
    pub(super) fn live_without_polling(&self, root_live: usize) -> Option<usize> {
        (self.polled_count == 0).then_some(root_live + self.parked.space.allocated)
    }

    #[inline(never)]
    fn poll_children(&mut self, member: &impl Member) -> usize {
        if self.polled_count > FEW {
            self.park_idle(member);
        }
        polled(member, self.first_polled).map(Member::live).sum()
    }

    #[cold]
    fn park_idle(&mut self, member: &impl Member) {
        self.polled_count = 0;
        for child in polled(member, self.first_polled.take()) {
            let state = child.child_state().expect("only children are in the list");
            let has_changed = state.live_when_polled.replace(child.live()) != child.live();
            state
                .patience
                .update(|left| if has_changed { PATIENCE } else { left.saturating_sub(1) });
            if state.patience.get() > 0 || self.park(child, state).is_none() {
                self.poll(child.slot(), state);
            }
        }
    }

    /// Returns `None` if the heap refuses.
    fn park(&mut self, child: &impl Member, state: &ChildState) -> Option<()> {
        let space = child.space();
        if space.segments > 0 {
            let holder = self.holder(child);
            self.parked.add(holder, space)?;
            state.parked.set(Some((holder, space)));
        }
        state.is_polled.set(false);
        child.announce_next_request();
        Some(())
    }

    /// Describes the whole family as it is now, and says whether there was memory for that.
    #[inline(never)]
    pub(super) fn describe(&mut self, member: &impl Member, moment: &mut Moment) -> bool {
        let mut describe = || {
            heap::make_room(&mut moment.holders, self.parked.holders.len())?;
            moment.copy_from(&self.parked);
            moment.add(holder::ROOT, member.root().space())?;
            for child in polled(member, self.first_polled) {
                if child.space().segments > 0 {
                    moment.add(self.holder(child), child.space())?;
                }
            }
            Some(())
        };
        let is_described = describe().is_some();
        self.ran_out_of_memory |= !is_described;
        is_described
    }

    #[inline(always)]
    pub(super) fn holder(&mut self, region: &impl Member) -> usize {
        let Some(state) = region.child_state() else { return holder::ROOT };
        state.holder.get().unwrap_or_else(|| {
            let holder = region.with_name(|name| self.holder_named(name)).flatten();
            self.ran_out_of_memory |= holder.is_none();
            state.holder.set(holder);
            holder.unwrap_or(holder::OTHER)
        })
    }

    /// Returns `None` if the heap refuses.
    fn holder_named(&mut self, name: &str) -> Option<usize> {
        match self.holders.get(name) {
            Some(&holder) => Some(holder),
            None if self.holders.len() == MAX_NAMES => Some(holder::OTHER),
            None => uncounted(|| {
                let (holder, key) = (holder::FIRST_NAMED + self.holders.len(), heap::copy(name)?);
                heap::make_room_in_map(&mut self.holders)?;
                heap::push_shared(&mut self.names, name)?;
                self.holders.insert(key, holder);
                Some(holder)
            }),
        }
    }
}
