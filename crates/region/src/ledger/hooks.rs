//! Where a region meets its ledger. While no profile has looked there is none, and these do little.

use core::cell::RefCell;

use super::{Interval, Ledger, Watcher};
use crate::raw::Label;
use crate::{AllocErr, Region};

/// A rise or a fall in one region's allocated bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Change {
    pub(crate) label: Label,
    /// How many blocks are new.
    pub(crate) blocks: u64,
    /// The bytes that the label covers.
    pub(crate) size: usize,
    /// Those and their padding.
    pub(crate) bytes: usize,
}

impl Region {
    #[inline(always)]
    fn ledger(&self) -> Option<&RefCell<Ledger>> {
        self.ties.family()?.ledger.get()
    }

    /// Ends a visit to the slow path: tells the ledger, and opens the fast path if it may.
    #[inline(always)]
    pub(crate) fn note_growth(&self, change: Change) {
        let open = self.ledger().is_none_or(|ledger| ledger.borrow_mut().note_growth(self, change));
        self.limit.set(if open { self.end.get() } else { 0 });
    }

    /// Must come just before every fall in a region's allocated bytes.
    #[inline(always)]
    pub(crate) fn note_release(&self, label: Label, size: usize, bytes: usize) {
        #[inline(never)]
        fn note(
            ledger: &RefCell<Ledger>,
            region: &Region,
            label: Label,
            size: usize,
            bytes: usize,
        ) {
            ledger.borrow_mut().note_release(region, Change { label, blocks: 0, size, bytes });
        }
        if let Some(ledger) = self.ledger() {
            note(ledger, self, label, size, bytes);
        }
    }

    #[inline(always)]
    pub(crate) fn note_segment(&self, size: usize) {
        if let Some(ledger) = self.ledger() {
            ledger.borrow_mut().totals.acquired += size as u64;
        }
    }

    pub(crate) fn note_refusal(&self, error: &AllocErr) {
        if let Some(ledger) = self.ledger() {
            ledger.borrow_mut().totals.refusals += u64::from(error.allowed().is_some());
        }
    }

    /// The family's id and live bytes, if it is quick to see that [`read_ledger`](Self::read_ledger)
    /// would have nothing else to tell.
    #[doc(hidden)]
    #[inline(always)]
    pub fn glance_at_ledger(&self, watcher: &Watcher) -> Option<(usize, u64)> {
        let family = self.ties.family()?;
        family.ledger.get()?.borrow_mut().glance(self, family, watcher)
    }

    /// Shows `reader` what has happened in this family since `watcher` last looked.
    /// `reader` must not use the family.
    #[doc(hidden)]
    #[inline(always)]
    pub fn read_ledger<R>(&self, watcher: &Watcher, reader: impl FnOnce(&Interval<'_>) -> R) -> R {
        let family = self.family();
        let ledger = family.ledger.get_or_init(|| RefCell::new(Ledger::new(family)));
        ledger.borrow_mut().read(self, watcher, reader)
    }
}
