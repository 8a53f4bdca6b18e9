//! Growing, shrinking and freeing blocks.
//!
//! Each function here requires that `start` is a block of this region whose size is the old one
//! given, and that the caller uses none of the bytes that it gives up.

use core::alloc::Layout;
use core::ptr::NonNull;

use regionscope_segment::{Segment, asan};

use super::oversize::Oversize;
use super::{Label, rounded};
use crate::Region;
use crate::accounting::WatchedBy;
use crate::error::Failure;
use crate::ledger::Change;

/// Whether a block can stay where it is under a new layout. Being aligned by luck counts only up
/// to a segment's alignment, where the luck is the same on every run.
#[inline(always)]
fn can_stay(start: NonNull<u8>, old: Layout, new: Layout) -> bool {
    new.align() <= old.align()
        || (new.align() <= Segment::ALIGN && start.addr().get() & (new.align() - 1) == 0)
}

impl Region {
    /// Whether a block ends at the cursor. One in another segment never does: the byte before the
    /// cursor is always in the current segment, if only in its header.
    #[inline(always)]
    fn is_last(&self, start: NonNull<u8>, size: usize) -> bool {
        size > 0 && start.addr().get() + rounded(size) == self.cursor.get().addr().get()
    }

    #[inline(always)]
    fn may_be_parked(&self) -> bool {
        self.is_fast_path_closed() && self.membership.node().is_some()
    }

    /// Reports a change that took no new block, while the fast path is closed.
    #[cold]
    fn note_resize(&self, label: Label, size: usize, bytes: usize) {
        self.note_growth(Change { label, blocks: 0, size, bytes });
    }

    /// Gives up all but the first `new` bytes of a block. They are released if the block is the
    /// last one or oversize, and otherwise left behind.
    ///
    /// # Safety
    ///
    /// See the module's requirements. `new` must be at most `old`.
    #[inline]
    pub(crate) unsafe fn truncate(&self, start: NonNull<u8>, old: usize, new: usize, label: Label) {
        if old == new {
            return;
        }
        let spare = rounded(old) - rounded(new);
        // SAFETY: `new` is within the block.
        asan::poison(unsafe { start.add(new) }, rounded(old) - new);
        // Each rare case ends in a call, so that the common ones need no registers saved.
        // SAFETY: the caller gives up the spare bytes, and each call is given the case it asks for.
        unsafe {
            if !self.is_last(start, old) {
                if Oversize::may_hold(start) || self.may_be_parked() {
                    return self.truncate_slowly(start, old, new, label);
                }
                self.left_behind.update(|bytes| bytes + spare);
            } else if self.is_watched() {
                self.report_and_take_back(label, old - new, spare);
            } else {
                self.take_back(spare);
            }
        }
    }

    /// # Safety
    ///
    /// That many bytes before the cursor must be the end of the last block, and not be used again.
    #[inline(always)]
    unsafe fn take_back(&self, bytes: usize) {
        // SAFETY: the last block is in the current segment.
        self.cursor.update(|cursor| unsafe { cursor.sub(bytes) });
        self.kept.has_freed.set(true);
    }

    /// # Safety
    ///
    /// As for [`take_back`](Self::take_back).
    #[inline(never)]
    unsafe fn report_and_take_back(&self, label: Label, size: usize, bytes: usize) {
        // Compilers free many short-lived vectors, so each likely watcher has a function of its own,
        // which saves only the registers that it needs.
        #[inline(never)]
        unsafe fn to_any(region: &Region, label: Label, size: usize, bytes: usize) {
            if !region.note_release_if_simple::<true>(Change { label, blocks: 0, size, bytes }) {
                region.note_release(label, size, bytes);
            }
            // SAFETY: the caller's promise is passed on.
            unsafe { region.take_back(bytes) }
        }

        #[inline(never)]
        unsafe fn to_tally(region: &Region, bytes: usize) {
            let live = region.bytes_allocated();
            // SAFETY: the caller's promise is passed on.
            unsafe { region.take_back(bytes) };
            region.tallied.shrink(live, bytes);
        }

        // SAFETY: the caller's promise is passed on.
        unsafe {
            if self.note_release_if_simple::<false>(Change { label, blocks: 0, size, bytes }) {
                self.take_back(bytes);
            } else if self.watched_by.get() == WatchedBy::Tally {
                to_tally(self, bytes);
            } else {
                to_any(self, label, size, bytes);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`truncate`](Self::truncate). The block must not be the last one.
    #[cold]
    #[inline(never)]
    unsafe fn truncate_slowly(&self, start: NonNull<u8>, old: usize, new: usize, label: Label) {
        if self.segments.oversize.find(start).is_some() {
            // SAFETY: the caller gives up these bytes.
            return unsafe { self.truncate_oversize(start, old, new, label) };
        }
        self.left_behind.update(|bytes| bytes + rounded(old) - rounded(new));
        if self.may_be_parked() {
            // The ledger must look again at what it has left behind.
            self.note_resize(None, 0, 0);
        }
    }

    /// # Safety
    ///
    /// See the module's requirements. `new` must be no larger than `old`.
    #[inline]
    pub(crate) unsafe fn shrink<X: Failure>(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if old.size() == 0 || !can_stay(start, old, new) {
                return self.relocate(start, old, new, label);
            }
            self.truncate(start, old.size(), new.size(), label);
        }
        Ok(start)
    }

    /// # Safety
    ///
    /// See the module's requirements. `new` must be no smaller than `old`.
    #[inline(always)]
    pub(crate) unsafe fn grow<X: Failure>(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        if self.is_last(start, old.size()) {
            let more = rounded(new.size()) - rounded(old.size());
            let (cursor, limit) = (self.cursor.get(), self.fast_end.get());
            if new.align() <= old.align()
                && cursor.addr().get().checked_add(more).is_some_and(|end| end <= limit)
            {
                // SAFETY: that many bytes after the cursor are in the current segment.
                self.cursor.set(unsafe { cursor.add(more) });
                asan::unpoison(start, new.size());
                // This has the segment's provenance, where `start` may have only the old bytes'.
                return Ok(cursor.with_addr(start.addr()));
            }
        } else if !Oversize::may_hold(start)
            && let Some(moved) = self.reserve_quickly(new)
        {
            // The fast path is open, so no profile needs to hear of this.
            self.left_behind.update(|bytes| bytes + rounded(old.size()));
            // SAFETY: both blocks are live, so they are apart, and each holds the bytes copied.
            unsafe { start.copy_to_nonoverlapping(moved, old.size()) };
            asan::poison(start, rounded(old.size()));
            return Ok(moved);
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { self.grow_slowly(start, old, new, label) }
    }

    /// # Safety
    ///
    /// As for [`grow`](Self::grow).
    #[cold]
    #[inline(never)]
    unsafe fn grow_slowly<X: Failure>(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        if can_stay(start, old, new)
            // SAFETY: the caller's promises are passed on.
            && let Some(start) = unsafe { self.extend(start, old.size(), new.size(), label) }
        {
            asan::unpoison(start, new.size());
            return Ok(start);
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { self.relocate(start, old, new, label) }
    }

    /// Grows a block where it is, if the bytes after it are free. The result has the segment's
    /// provenance, since `start` may have only that of the old bytes.
    ///
    /// # Safety
    ///
    /// See the module's requirements. After a success, only the result may be used.
    #[inline(always)]
    unsafe fn extend(
        &self,
        start: NonNull<u8>,
        old: usize,
        new: usize,
        label: Label,
    ) -> Option<NonNull<u8>> {
        let taken = rounded(new) - rounded(old);
        let start = if self.is_last(start, old) && taken <= self.free_bytes() {
            // SAFETY: that many bytes after the cursor are in the current segment.
            self.cursor.update(|cursor| unsafe { cursor.add(taken) });
            self.cursor.get().with_addr(start.addr())
        } else if old > 0
            && let Some((start, most)) = self.segments.oversize.find(start)
        {
            let start = if new <= most {
                start
            } else {
                // SAFETY: the caller gives up the old address if the block grows.
                unsafe { self.enlarge_oversize(start, new) }?
            };
            self.origin.update(|origin| origin.wrapping_sub(taken));
            start
        } else {
            return None;
        };
        if self.is_fast_path_closed() {
            self.note_resize(label, new - old, taken);
        }
        Some(start)
    }

    /// # Safety
    ///
    /// See the module's requirements.
    #[inline(always)]
    unsafe fn relocate<X: Failure>(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        let moved = self.reserve(new, label)?;
        // SAFETY: both blocks are live, so they are apart, and each holds the bytes copied.
        unsafe {
            start.copy_to_nonoverlapping(moved, old.size().min(new.size()));
            self.truncate(start, old.size(), 0, label);
        }
        Ok(moved)
    }
}
