//! Growing, shrinking and freeing blocks.
//!
//! Each function here requires that `start` is a block of this region whose size is the old one
//! given, and that the caller uses none of the bytes that it gives up.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use regionscope_segment::{Segment, asan};

use super::growth::needed_for;
use super::oversize::Oversize;
use super::{Label, WORD, end_of, rounded, unlikely};
use crate::Region;
use crate::accounting::{Resize, may_be_counted};
use crate::error::Failure;

/// Whether a block can stay where it is under a new layout. Being aligned by luck counts only up
/// to a segment's alignment, where the luck is the same on every run.
#[inline(always)]
fn can_stay(start: NonNull<u8>, old: Layout, new: Layout) -> bool {
    new.align() <= old.align()
        || (new.align() <= Segment::ALIGN && start.addr().get() & (new.align() - 1) == 0)
}

/// Copies a short block word by word. Its items were usually written a moment ago, and the wide loads
/// of `memcpy` would have to wait for those stores to finish.
///
/// # Safety
///
/// Both must be live blocks of at least `size` bytes.
#[inline(always)]
unsafe fn copy_block(from: NonNull<u8>, to: NonNull<u8>, size: usize) {
    // SAFETY: blocks are apart, and start at multiples of a word.
    unsafe {
        if !(WORD..=4 * WORD).contains(&size) || !size.is_multiple_of(WORD) {
            return from.copy_to_nonoverlapping(to, size);
        }
        // The optimiser would join plain reads into wide ones.
        let copy =
            |at| to.add(at).cast().write(from.add(at).cast::<MaybeUninit<u64>>().read_volatile());
        [0, size - WORD].into_iter().for_each(copy);
        if size > 2 * WORD {
            [WORD, 2 * WORD].into_iter().for_each(copy);
        }
    }
}

impl Region {
    /// Whether a block ends at the cursor. One in another segment never does: the byte before the
    /// cursor is always in the current segment, if only in its header.
    #[inline(always)]
    fn is_last(&self, start: NonNull<u8>, size: usize) -> bool {
        size > 0 && start.addr().get() + rounded(size) == self.cursor.get().addr().get()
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
                if Oversize::may_hold(start) {
                    return self.truncate_slowly(start, old, new, label);
                }
                self.leave_behind(start.addr().get() + rounded(new), spare);
            } else if !self.is_watched() {
                self.take_back(spare);
            } else {
                self.take_back_counted(label, old - new, spare);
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
    }

    /// In line, this would make a vector's destructor too long to be inlined, even without a profile.
    ///
    /// # Safety
    ///
    /// As for [`take_back`](Self::take_back). The region must be watched.
    #[cold]
    #[inline(never)]
    unsafe fn take_back_counted(&self, label: Label, size: usize, bytes: usize) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if !self.take_back_in_lease(bytes) {
                self.report_and_take_back(label, size, bytes);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`take_back_counted`](Self::take_back_counted).
    #[cold]
    #[inline(never)]
    unsafe fn report_and_take_back(&self, label: Label, size: usize, bytes: usize) {
        let address = self.cursor.get().addr().get() - bytes;
        self.report_release(Resize { address, bytes, label, size });
        // SAFETY: the caller's promise is passed on.
        unsafe { self.take_back(bytes) };
    }

    /// # Safety
    ///
    /// As for [`truncate`](Self::truncate). The block must not be the last one.
    #[cold]
    #[inline(never)]
    unsafe fn truncate_slowly(&self, start: NonNull<u8>, old: usize, new: usize, label: Label) {
        match self.segments.oversize.find(start) {
            // SAFETY: the caller gives up these bytes.
            Some(_) => unsafe { self.truncate_oversize(start, old, new, label) },
            None => {
                self.leave_behind(start.addr().get() + rounded(new), rounded(old) - rounded(new))
            }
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
            if let Some(block) = self.segments.oversize.find(start) {
                return Ok(self.shrink_oversize(block, old.size(), new, label));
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
        // SAFETY: the caller's promises are passed on.
        unsafe {
            let grown = match self.is_last(start, old.size()) {
                true if new.align() > old.align() => None,
                true => self.extend_quickly(start, old.size(), new.size()),
                false => self.move_quickly(start, old.size(), new),
            };
            match grown {
                Some(start) => Ok(start),
                None => self.grow_slowly(start, old, new, label),
            }
        }
    }

    /// Grows a block by copying it, if it is chained and the fast path has room.
    ///
    /// # Safety
    ///
    /// As for [`grow`](Self::grow).
    #[inline(always)]
    pub(crate) unsafe fn move_quickly(
        &self,
        start: NonNull<u8>,
        old: usize,
        new: Layout,
    ) -> Option<NonNull<u8>> {
        #[inline(always)]
        unsafe fn vacate(
            region: &Region,
            from: NonNull<u8>,
            to: NonNull<u8>,
            size: usize,
        ) -> NonNull<u8> {
            region.leave_behind(from.addr().get(), rounded(size));
            // SAFETY: both blocks are live, so they are apart, and each holds the bytes copied.
            unsafe { copy_block(from, to, size) };
            asan::poison(from, rounded(size));
            to
        }

        /// Telling the profile is a second call, for which registers must be saved.
        #[cold]
        #[inline(never)]
        unsafe fn reported(
            region: &Region,
            from: NonNull<u8>,
            to: NonNull<u8>,
            size: usize,
        ) -> NonNull<u8> {
            // SAFETY: the caller's promises are passed on.
            unsafe { vacate(region, from, to, size) }
        }

        if Oversize::may_hold(start) {
            unlikely();
            return None;
        }
        let moved = self.reserve_quickly(new)?;
        // SAFETY: the new block is larger, and the caller gives up the old one.
        Some(unsafe {
            if self.reports_leaving(rounded(old)) {
                reported(self, start, moved, old)
            } else {
                vacate(self, start, moved, old)
            }
        })
    }

    /// Grows a block in place, if it is the last one and the fast path has room.
    ///
    /// # Safety
    ///
    /// See the module's requirements. `new` must be at least `old`, and a valid size or twice one.
    #[inline(always)]
    pub(crate) unsafe fn extend_quickly(
        &self,
        start: NonNull<u8>,
        old: usize,
        new: usize,
    ) -> Option<NonNull<u8>> {
        if !self.is_last(start, old) {
            return None;
        }
        let (cursor, more) = (self.cursor.get(), rounded(new) - rounded(old));
        if !self.may_reach(end_of(cursor.addr().get(), more)?) {
            return None;
        }
        // SAFETY: that many bytes after the cursor are in the current segment.
        self.cursor.set(unsafe { cursor.add(more) });
        asan::unpoison(start, new);
        // This has the segment's provenance, where `start` may have only the old bytes'.
        Some(cursor.with_addr(start.addr()))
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
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if can_stay(start, old, new) {
                if let Some(start) = self.extend(start, old.size(), new.size(), label) {
                    asan::unpoison(start, new.size());
                    return Ok(start);
                }
                if self.is_last(start, old.size()) && !self.is_oversize(new) {
                    return self.move_to_next_segment(start, old.size(), new, label);
                }
            }
            self.relocate(start, old, new, label)
        }
    }

    /// Moves the last block, which has outgrown its segment. Its old bytes become a part of the
    /// segment's tail, so `bytes_allocated` is as if it had grown in place.
    ///
    /// # Safety
    ///
    /// As for [`grow`](Self::grow). The block must be the last one, and not be oversize when it has grown.
    unsafe fn move_to_next_segment<X: Failure>(
        &self,
        start: NonNull<u8>,
        old: usize,
        new: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        self.catch_up();
        let next = self.next_segment(needed_for(new), new.size());
        let next = next.map_err(|error| X::refuse(self, error))?;
        self.forget_segment_is_kept();
        self.note_will_move(start.addr().get(), old, new.size());
        // SAFETY: the new segment has room for the block, so the request cannot fail. The region still
        // holds the old one, and nothing writes to it before the copy.
        unsafe {
            self.truncate(start, old, 0, label);
            self.chain(next);
            // The release has shown the profiler the new segment as a tail.
            self.note_space();
            let moved = self.reserve(new, label)?;
            asan::unpoison(start, old);
            start.copy_to_nonoverlapping(moved, old);
            asan::poison(start, old);
            Ok(moved)
        }
    }

    /// Grows a block where it is, if the bytes after it are free. The result has the segment's
    /// provenance, since `start` may have only that of the old bytes.
    ///
    /// # Safety
    ///
    /// See the module's requirements. After a success, only the result may be used.
    #[inline(always)]
    pub(super) unsafe fn extend(
        &self,
        start: NonNull<u8>,
        old: usize,
        new: usize,
        label: Label,
    ) -> Option<NonNull<u8>> {
        let taken = rounded(new) - rounded(old);
        // An open fast path needs no report, unless there is a profile or a lease.
        let must_report =
            |region: &Self| region.is_watched() || region.cursor.limit() == 0 || may_be_counted();
        if must_report(self) {
            self.catch_up_for_request();
        }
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
                unsafe { self.refit_oversize(start, new) }?
            };
            self.origin.update(|origin| origin.wrapping_sub(taken));
            self.segments.oversize.set_size(start, new);
            start
        } else {
            return None;
        };
        if must_report(self) {
            let address = start.addr().get() + rounded(old);
            self.note_growth(
                Resize { address, bytes: taken, label, size: new - old },
                rounded(old),
            );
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
