//! Where a region tells its family's ledger and its thread's tally what it does. While no profile
//! is looking, each call here does next to nothing.

#![forbid(unsafe_code)]

use core::cell::{Cell, RefCell};
use core::ptr::NonNull;

use regionscope_tally::regions as tally;

use crate::ledger::{Change, ChildState, Interval, Ledger, Member, Query, Space, Watcher};
use crate::raw::{HEADER, Label, rounded};
use crate::{AllocErr, Region};

/// Who must hear of a region's releases, and of its requests while its fast path is closed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WatchedBy {
    Nobody,
    Tally,
    Ledger,
    Both,
}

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
    pub(crate) fn shrink(&self, live: usize, bytes: usize) {
        let from = self.from.get();
        self.from.set(from.min(live - bytes));
        tally::count_release(bytes.min(live - from));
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
        let ledger = family.ledger.get_or_init(|| RefCell::new(Ledger::new(self)));
        family.children().chain([self.family_root()]).for_each(Self::update_watchers);
        Some(ledger)
    }

    fn update_watchers(&self) {
        self.watched_by.set(match (self.tallied.is_following(), self.ledger().is_some()) {
            (false, false) => WatchedBy::Nobody,
            (true, false) => WatchedBy::Tally,
            (false, true) => WatchedBy::Ledger,
            (true, true) => WatchedBy::Both,
        });
    }

    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.watched_by.get() != WatchedBy::Nobody
    }

    /// Reports a new block at `start` that took no padding, as [`note_growth`](Self::note_growth)
    /// does. The process's profile and the census see millions of these, so each has a short way.
    ///
    /// Each function returns `start`, so that it can be a tail call and no registers are saved.
    #[inline(always)]
    pub(crate) fn note_block(&self, start: NonNull<u8>, label: Label, size: usize) -> NonNull<u8> {
        #[inline(never)]
        fn in_full(region: &Region, start: NonNull<u8>, label: Label, size: usize) -> NonNull<u8> {
            region.report_growth(label, 1, size, rounded(size));
            start
        }

        #[inline(never)]
        fn in_census(
            region: &Region,
            start: NonNull<u8>,
            label: Label,
            size: usize,
        ) -> NonNull<u8> {
            let change = Change { label, blocks: 1, size, bytes: rounded(size) };
            let is_noted = region.ledger().is_some_and(|ledger| {
                ledger
                    .try_borrow_mut()
                    .is_ok_and(|mut ledger| ledger.note_simple_growth(region, change))
            });
            if is_noted { start } else { in_full(region, start, label, size) }
        }

        #[inline(never)]
        fn in_tally(region: &Region, start: NonNull<u8>, bytes: usize) -> NonNull<u8> {
            region.tallied.grow(bytes);
            start
        }

        let watched_by = self.watched_by.get();
        if watched_by == WatchedBy::Tally && tally::are_only_counted() {
            in_tally(self, start, rounded(size))
        } else if watched_by == WatchedBy::Ledger && !tally::are_counted() {
            in_census(self, start, label, size)
        } else {
            in_full(self, start, label, size)
        }
    }

    /// Ends a visit to the slow path: reports `change`, which has just happened, and opens the fast
    /// path again unless a profile wants to see every request.
    #[inline(always)]
    pub(crate) fn note_growth(&self, change: Change) {
        let Change { label, blocks, size, bytes } = change;
        if self.is_watched() || tally::are_counted() || self.ledger().is_some() {
            self.report_growth(label, blocks, size, bytes);
        } else {
            self.open_fast_path();
        }
    }

    /// Takes the parts of a [`Change`] one by one, so that they are passed in registers.
    #[inline(never)]
    fn report_growth(&self, label: Label, blocks: u64, size: usize, bytes: usize) {
        let (is_counting, mut is_tallied) = (tally::are_counted(), false);
        if is_counting {
            self.tallied.follow(self.bytes_allocated() - bytes);
            is_tallied = self.tallied.grow(bytes);
            if tally::are_in_census() {
                self.open_ledger();
            }
        } else if self.tallied.is_following() {
            self.tallied.stop(self.bytes_allocated() - bytes);
        }
        self.update_watchers();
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
        if self.is_watched() {
            self.report_release(label, size, bytes);
        }
    }

    /// Does what [`note_release`](Self::note_release) would and returns true, in the commonest case:
    /// one profile is watching a root that has no active children. The census is counted only if
    /// `WITH_CENSUS`, and without it this makes no call.
    #[inline(always)]
    pub(crate) fn note_release_if_simple<const WITH_CENSUS: bool>(&self, change: Change) -> bool {
        self.watched_by.get() == WatchedBy::Ledger
            && self.membership.node().is_none()
            && self
                .ledger()
                .and_then(|ledger| ledger.try_borrow_mut().ok())
                .is_some_and(|mut ledger| ledger.note_simple_release::<WITH_CENSUS>(self, change))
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
