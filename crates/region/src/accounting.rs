//! Where a region tells its family's ledger and its thread's tally what it does. While no profile
//! is looking, each call here does next to nothing.

#![forbid(unsafe_code)]

use core::cell::{Cell, RefCell};

use regionscope_tally::regions as tally;

use crate::ledger::{
    Change, ChildState, Interval, Ledger, Member, Query, Space, Watcher, is_process_census_on,
};
use crate::raw::{HEADER, Label};
use crate::{AllocErr, Region};

/// Which of a region's live bytes the tally has counted. It has counted some only while the fast
/// path is closed, and then all but the first few, which are from before the counting began.
pub(crate) struct Tallied {
    /// How many live bytes it has not counted, or `usize::MAX` if it is not following the region.
    from: Cell<usize>,
}

impl Tallied {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self { from: Cell::new(usize::MAX) }
    }

    #[inline(always)]
    fn is_following(&self) -> bool {
        self.from.get() != usize::MAX
    }

    /// Follows the region from now on, if it does not already. `live` bytes are allocated.
    #[inline(always)]
    fn follow(&self, live: usize) {
        self.from.update(|from| from.min(live));
    }

    /// Counts a rise of `bytes`, and says whether the tally took it.
    #[inline(always)]
    fn grow(&self, bytes: usize) -> bool {
        let is_counted = tally::count_allocation(bytes);
        if !is_counted {
            self.from.update(|from| from + bytes);
        }
        is_counted
    }

    /// Counts a fall of `bytes`, down from `live`.
    #[inline]
    fn shrink(&self, live: usize, bytes: usize) {
        tally::count_release(bytes.min(live - self.from.get()));
        self.from.update(|from| from.min(live - bytes));
    }

    /// Takes the region's bytes out of the tally, which will not hear of them again.
    #[cold]
    fn stop(&self, live: usize) {
        tally::count_release(live - self.from.replace(usize::MAX));
    }
}

impl Region {
    #[inline(always)]
    fn ledger(&self) -> Option<&RefCell<Ledger>> {
        self.membership.family()?.ledger.get()
    }

    /// The family's ledger, which is made now if there is none, unless the heap refuses.
    #[inline(always)]
    fn open_ledger(&self) -> Option<&RefCell<Ledger>> {
        self.ledger().or_else(|| self.start_ledger())
    }

    #[cold]
    fn start_ledger(&self) -> Option<&RefCell<Ledger>> {
        let family = self.try_family::<AllocErr>().ok()?;
        self.settle_family();
        family
            .children()
            .chain([self.family_root()])
            .for_each(|region| region.is_watched.set(true));
        Some(family.ledger.get_or_init(|| RefCell::new(Ledger::new(self))))
    }

    /// Ends a visit to the slow path: reports `change`, which has just happened, and opens the fast
    /// path again unless a profile wants to see every request.
    #[inline(always)]
    pub(crate) fn note_growth(&self, change: Change) {
        let Change { label, blocks, size, bytes } = change;
        if self.ledger().is_some() || self.tallied.is_following() != tally::are_counted() {
            self.report_growth(label, blocks, size, bytes);
        } else if !self.tallied.is_following() {
            self.open_fast_path();
        } else if is_process_census_on() {
            self.report_growth(label, blocks, size, bytes);
        } else {
            self.tallied.grow(bytes);
        }
    }

    /// Takes the parts of a [`Change`] one by one, so that they are passed in registers.
    #[inline(never)]
    fn report_growth(&self, label: Label, blocks: u64, size: usize, bytes: usize) {
        let (is_counting, mut is_tallied) = (tally::are_counted(), false);
        if is_counting {
            self.tallied.follow(self.bytes_allocated() - bytes);
            is_tallied = self.tallied.grow(bytes);
            if is_process_census_on() {
                self.open_ledger();
            }
        } else if self.tallied.is_following() {
            self.tallied.stop(self.bytes_allocated() - bytes);
        }
        self.is_watched.set(is_counting || self.ledger().is_some());
        let may_open = self.ledger().is_none_or(|ledger| {
            let mut ledger = ledger.borrow_mut();
            if ledger.wants_sites() && !is_tallied {
                tally::sample(bytes);
            }
            ledger.note_growth(self, Change { label, blocks, size, bytes }, is_tallied)
        });
        if may_open && !is_counting { self.open_fast_path() } else { self.close_fast_path() }
    }

    /// Must come just before every fall in a region's allocated bytes.
    #[inline(always)]
    pub(crate) fn note_release(&self, label: Label, size: usize, bytes: usize) {
        if self.is_watched.get() {
            self.report_release(label, size, bytes);
        }
    }

    /// Does what [`note_release`](Self::note_release) would and returns true, in the commonest case:
    /// one profile is watching a root that has no active children.
    #[inline(always)]
    pub(crate) fn note_release_if_simple(&self, bytes: usize) -> bool {
        match (self.ledger(), self.tallied.is_following()) {
            (Some(ledger), false) if self.membership.node().is_none() => ledger
                .try_borrow_mut()
                .is_ok_and(|mut ledger| ledger.note_simple_release(self.bytes_allocated(), bytes)),
            _ => false,
        }
    }

    #[inline(always)]
    fn report_release(&self, label: Label, size: usize, bytes: usize) {
        let is_tallied = self.tallied.is_following();
        if is_tallied {
            self.tallied.shrink(self.bytes_allocated(), bytes);
        }
        if let Some(ledger) = self.ledger() {
            let change = Change { label, blocks: 0, size, bytes };
            ledger.borrow_mut().note_release(self, change, is_tallied);
        }
    }

    #[inline(always)]
    pub(crate) fn note_segment(&self, size: usize) {
        if tally::are_counted() {
            tally::count_segment(size);
        }
        if let Some(ledger) = self.ledger() {
            ledger.borrow_mut().totals.segment_bytes += size as u64;
        }
    }

    pub(crate) fn note_refusal(&self, error: &AllocErr) {
        if error.allowed().is_none() {
            return;
        }
        if tally::are_counted() {
            tally::count_limit_refusal();
        }
        if let Some(ledger) = self.ledger() {
            ledger.borrow_mut().totals.limit_refusals += 1;
        }
    }

    /// The family's id and live bytes, if it is quick to see that [`read_ledger`](Self::read_ledger)
    /// would have nothing else to tell.
    #[doc(hidden)]
    #[inline(always)]
    pub fn read_ledger_if_unchanged(
        &self,
        watcher: &Watcher,
        query: Query,
    ) -> Option<(usize, u64)> {
        self.ledger()?.borrow_mut().read_if_unchanged(self, watcher, query)
    }

    /// Shows `reader` what has happened in this family since `watcher` last looked.
    /// `reader` must not use the family, and the caller must be inside `uncounted`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn read_ledger<R>(
        &self,
        watcher: &Watcher,
        query: Query,
        reader: impl FnOnce(&Interval<'_>) -> R,
    ) -> R {
        match self.open_ledger() {
            Some(ledger) => ledger.borrow_mut().read(self, watcher, query, reader),
            None => reader(&Interval::UNKNOWN),
        }
    }
}

impl Member for Region {
    #[inline(always)]
    fn slot(&self) -> usize {
        self.membership.slot
    }

    #[inline(always)]
    fn child_state(&self) -> Option<&ChildState> {
        self.membership.node().map(|node| &node.in_ledger)
    }

    fn with_name<R>(&self, read: impl FnOnce(&str) -> R) -> Option<R> {
        self.membership.node().map(|node| node.name.with(read))
    }

    #[inline(always)]
    fn live(&self) -> usize {
        self.bytes_allocated()
    }

    #[inline]
    fn space(&self) -> Space {
        Space {
            segments: self.segment_bytes(),
            allocated: self.bytes_allocated(),
            free: self.free_bytes(),
            headers: self.segments.chained() * HEADER,
            left_behind: self.left_behind.get(),
        }
    }

    fn held(&self) -> usize {
        self.held()
    }

    fn announce_next_request(&self) {
        self.close_fast_path();
    }

    #[inline(always)]
    fn root(&self) -> &Self {
        self.family_root()
    }

    #[inline(always)]
    fn child_in(&self, slot: usize) -> (&Self, &ChildState) {
        let node = self.family().node(slot);
        (&node.region, &node.in_ledger)
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        self.family().children()
    }
}
