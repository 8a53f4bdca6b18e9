//! Where a region tells its thread's tally what it does. While no profile is looking, each call here
//! does next to nothing.
//!
//! A region that a profile counts keeps its fast path closed, so that every request passes by here.
//! It learns that it is counted when a scope names its family, or else on its next visit to the slow
//! path, which for a new region is its first request.

#![forbid(unsafe_code)]

mod account;
mod census;

use core::cell::Cell;
use core::mem::ManuallyDrop;

use allocator_api2::boxed::Box;
use regionscope_tally::regions::{self as tally, Stamp};
use regionscope_tally::{Block, RegionEvent, Space, uncounted};

use self::account::Account;
pub(crate) use self::account::Resize;
use crate::{AllocErr, Region};

/// The part of a region's accounting that the short paths read.
pub(crate) struct Accounting {
    /// While its thread has this stamp too, a request or a release only needs to be counted.
    quick_stamp: Cell<Stamp>,
    /// The end of the newest sampled block in the current segment, or any lower address if there is
    /// none. A release that stays above it ends no sample.
    sampled_end: Cell<usize>,
    /// Whether there is an account. It is closed by hand, so that no other region pays for a drop.
    is_watched: Cell<bool>,
    account: ManuallyDrop<Cell<Option<Box<Account>>>>,
}

impl Accounting {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self {
            quick_stamp: Cell::new(Stamp::NONE),
            sampled_end: Cell::new(0),
            is_watched: Cell::new(false),
            account: ManuallyDrop::new(Cell::new(None)),
        }
    }
}

impl Region {
    /// Whether a profile has counted this region, and so must hear of its releases.
    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.accounting.is_watched.get()
    }

    fn with_account<R>(&self, work: impl FnOnce(&mut Account) -> R) -> Option<R> {
        let mut account = self.accounting.account.take()?;
        let result = work(&mut account);
        self.accounting.account.set(Some(account));
        Some(result)
    }

    /// A root has no name.
    #[inline(always)]
    fn with_name<R>(&self, read: impl FnOnce(Option<&str>) -> R) -> R {
        match self.membership.node() {
            Some(node) => node.name.with(|name| read(Some(name))),
            None => read(None),
        }
    }

    fn tell(&self, event: RegionEvent<'_>) {
        self.with_name(|name| tally::tell(name, event));
    }

    #[inline]
    fn space(&self) -> Space {
        if self.has_unused_kept_segment() {
            return Space::default();
        }
        Space {
            segments: self.segment_bytes(),
            allocated: self.bytes_allocated(),
            free: self.free_bytes(),
            headers: self.segments.headers(),
            left_behind: self.left_behind.get(),
        }
    }

    /// How the segments of the whole family are used, for the tests of the accounting identity.
    #[doc(hidden)]
    pub fn __family_space(&self) -> Space {
        let children = self.membership.family().into_iter().flat_map(|family| family.children());
        children.fold(self.family_root().space(), |sum, it| sum.combine(it.space(), |a, b| a + b))
    }

    /// Has the profiles of this thread count the whole family from now on.
    #[doc(hidden)]
    #[inline]
    pub fn __count_family(&self) {
        let family = self.membership.family();
        if !family.map_or(&self.accounting.quick_stamp, |family| &family.stamp).get().is_current() {
            self.catch_up_family();
        }
    }

    #[cold]
    fn catch_up_family(&self) {
        self.family_root().catch_up();
        if let Some(family) = self.membership.family() {
            family.children().for_each(Self::catch_up);
            family.stamp.set(Stamp::of_thread().unwrap_or(Stamp::NONE));
        }
    }

    /// Starts or pauses the counting, as the calling thread's profiles want it. This must come before
    /// any change on the slow path, so that the change is not taken for bytes from earlier.
    #[inline(always)]
    pub(crate) fn catch_up(&self) {
        if self.is_watched() || tally::may_be_counted() {
            self.follow_thread();
        }
    }

    #[inline(never)]
    fn follow_thread(&self) {
        let accounting = &self.accounting;
        if accounting.quick_stamp.get().is_current() {
            return;
        }
        accounting.quick_stamp.set(Stamp::NONE);
        let Some(stamp) = Stamp::of_thread() else {
            self.membership.family().inspect(|family| family.stamp.set(Stamp::NONE));
            self.with_account(|account| account.pause(self.bytes_allocated()));
            return;
        };
        if !self.is_watched() {
            self.settle_kept_segment();
            // If the heap refuses, the region goes uncounted until its next visit.
            let Ok(account) = uncounted(|| Box::try_new(Account::default())) else {
                return self.tell(RegionEvent::OutOfMemory);
            };
            accounting.account.set(Some(account));
            accounting.is_watched.set(true);
        }
        self.close_fast_path();
        self.with_account(|account| account.resume(stamp, self.space(), |event| self.tell(event)));
        if !stamp.has_census() {
            accounting.quick_stamp.set(stamp);
        }
    }

    /// Whether a request needs only to be counted.
    #[inline(always)]
    pub(crate) fn is_only_counted(&self) -> bool {
        self.accounting.quick_stamp.get().is_current()
    }

    /// Ends a visit to the slow path: reports the growth that has just happened, in this many new
    /// `blocks`, or else opens the fast path again.
    #[inline(always)]
    pub(crate) fn note_growth(&self, growth: Resize, blocks: u64) {
        if self.is_watched() { self.report_growth(growth, blocks) } else { self.open_fast_path() }
    }

    #[inline(never)]
    fn report_growth(&self, growth: Resize, blocks: u64) {
        self.with_account(|account| {
            if account.is_paused() {
                return self.open_fast_path();
            }
            let block = Block { address: growth.address, size: growth.bytes };
            if !tally::count_quickly(block) {
                self.count_at_stop(block, account);
            } else if account.segment_bytes() != self.segment_bytes() {
                account.post(self.space(), |event| self.tell(event));
            }
            account.note_types_added(growth, blocks, |event| self.tell(event));
        });
    }

    #[inline(always)]
    fn count_at_stop(&self, block: Block, account: &mut Account) {
        let space = account.change_to(self.space());
        if self.with_name(|name| tally::count_slowly(block, name, &space)) {
            let end = block.address + block.size;
            let is_chained = end == self.cursor.get().addr().get();
            account.note_sample(block, is_chained, |event| self.tell(event));
            if is_chained {
                self.accounting.sampled_end.set(end);
            }
        }
    }

    /// Reports a segment that was taken ahead of any request.
    #[inline(always)]
    pub(crate) fn note_space(&self) {
        #[inline(never)]
        fn post(region: &Region) {
            region.with_account(|account| account.post(region.space(), |event| region.tell(event)));
        }
        if self.is_watched() {
            post(self);
        }
    }

    /// Ends the samples of an oversize block that has left `address`, where no release would find them.
    pub(crate) fn note_move(&self, address: usize, bytes: usize) {
        let left = Resize { address, bytes, label: None, size: bytes };
        self.with_account(|account| account.end_samples_in(left, |event| self.tell(event)));
    }

    /// Counts the release of the last `bytes` before the cursor and returns true, if that is all
    /// that there is to report.
    #[inline(always)]
    pub(crate) fn count_release_quickly(&self, bytes: usize) -> bool {
        let start = self.cursor.get().addr().get() - bytes;
        let is_quick = self.is_only_counted() && start >= self.accounting.sampled_end.get();
        if is_quick {
            tally::count_free(bytes);
        }
        is_quick
    }

    /// Must come just before a fall in a watched region's allocated bytes, and
    /// [`note_space`](Self::note_space) just after it.
    #[inline(never)]
    pub(crate) fn report_release(&self, release: Resize) {
        self.follow_thread();
        self.with_account(|account| {
            account.release(release, self.space(), |event| self.tell(event));
            let cursor = self.cursor.get().addr().get();
            self.accounting.sampled_end.set(account.sampled_end(cursor));
        });
    }

    /// Closes the account of a watched region that has been emptied, unless it will be used again on
    /// a thread that is counted.
    #[inline(never)]
    pub(crate) fn report_emptied(&self, will_be_reused: bool) {
        self.note_space();
        if !will_be_reused || self.with_account(|account| account.is_paused()) == Some(true) {
            self.close_account();
        }
    }

    /// The region must be empty, or never be used again.
    pub(crate) fn close_account(&self) {
        self.accounting.is_watched.set(false);
        self.accounting.quick_stamp.set(Stamp::NONE);
        if let Some(mut account) = self.accounting.account.take() {
            account.end_all_samples(|event| self.tell(event));
            uncounted(|| drop(account));
        }
    }

    pub(crate) fn note_refusal(&self, error: &AllocErr) {
        if error.allowed().is_some() && self.is_watched() {
            self.tell(RegionEvent::HitLimit);
        }
    }
}
