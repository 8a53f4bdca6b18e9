//! Where a region meets its ledger. While no profile has looked there is none, and these do little.

use core::cell::RefCell;

use super::{Interval, Ledger, Watcher};
use crate::Region;
use crate::raw::Label;

/// A request that the slow path served.
#[derive(Clone, Copy, Default)]
pub(crate) struct Growth {
    pub(crate) label: Label,
    /// 1 for a new block, 0 for one that grew in place.
    pub(crate) blocks: u64,
    /// The bytes asked for.
    pub(crate) size: usize,
    /// The bytes taken, with padding.
    pub(crate) taken: usize,
}

/// What a rewind gives up.
#[derive(Clone, Copy)]
pub(crate) enum Release {
    /// This many bytes of a block, and the padding that goes with them.
    Part(Label, usize),
    Everything,
}

impl Region {
    #[inline(always)]
    pub(crate) fn ledger(&self) -> Option<&RefCell<Ledger>> {
        self.ties.family()?.ledger.get()
    }

    /// Ends a visit to the slow path: tells the ledger, and opens the fast path if it may.
    #[inline]
    pub(crate) fn announce(&self, growth: Growth) {
        let open = self
            .ledger()
            .is_none_or(|ledger| ledger.borrow_mut().note_growth(self.ties.slot, growth));
        self.limit.set(if open { self.end.get() } else { 0 });
    }

    /// Runs `rewind`. Every fall in a region's allocated bytes goes through here.
    #[inline(always)]
    pub(crate) fn release(&self, release: Release, rewind: impl FnOnce()) {
        let ledger = self.ledger();
        if let Some(ledger) = ledger {
            ledger.borrow_mut().before_release(self);
        }
        rewind();
        if let Some(ledger) = ledger {
            ledger.borrow_mut().after_release(self, release);
        }
    }

    /// Shows `reader` what has happened in this family since `watcher` last looked.
    /// `reader` must not use the family.
    #[doc(hidden)]
    #[inline(always)]
    pub fn read_ledger<R>(&self, watcher: &Watcher, reader: impl FnOnce(&Interval<'_>) -> R) -> R {
        let ledger = self.family().ledger.get_or_init(|| RefCell::new(Ledger::new(self)));
        ledger.borrow_mut().read(self, watcher, reader)
    }
}
