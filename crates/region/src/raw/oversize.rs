//! Blocks with a segment of their own.
//!
//! Such a segment has no header, so a block of whole pages takes exactly those pages. It goes back
//! to the provider as soon as its block is freed, and grows and shrinks with it, so a large vector
//! leaves nothing behind.

use alloc::vec::Vec;
use core::alloc::Layout;
use core::cell::Cell;
use core::mem::{self, ManuallyDrop};
use core::ptr::NonNull;

use allocator_api2::boxed::Box;
use foldhash::fast::FixedState;
use hashbrown::HashMap;
use regionscope_segment::{Segment, SegmentSize, asan, default_provider};
use regionscope_tally::uncounted;
use scopeguard::{ScopeGuard, guard};

use super::growth::{HUGE, needed_for};
use super::{Label, rounded};
use crate::Region;
use crate::accounting::Resize;
use crate::error::AllocErr;

/// A region's oversize blocks. Most regions have none, and pay one word. The table is freed by
/// hand, so that they do not pay for a drop either.
pub(super) struct Oversize(ManuallyDrop<Cell<Option<Box<OversizeTable>>>>);

/// Blocks by their address, which is always a multiple of [`Segment::ALIGN`].
type OversizeTable = HashMap<usize, OversizeBlock, FixedState>;

struct OversizeBlock {
    segment: Segment,
    /// The most padding that the block's alignment could have needed, wherever the segment lay.
    padding: usize,
    /// The bytes that the block takes now.
    len: usize,
}

impl Oversize {
    #[inline]
    pub(super) const fn new() -> Self {
        Self(ManuallyDrop::new(Cell::new(None)))
    }

    /// `None` if there is no table. `change` must not allocate.
    fn with<R>(&self, change: impl FnOnce(&mut OversizeTable) -> R) -> Option<R> {
        let mut blocks = guard(self.0.take()?, |blocks| self.0.set(Some(blocks)));
        Some(change(&mut blocks))
    }

    /// Makes room for one more block, unless the heap refuses.
    fn make_room(&self) -> Option<()> {
        uncounted(|| {
            let mut blocks =
                self.0.take().or_else(|| Box::try_new(OversizeTable::default()).ok())?;
            let outcome = blocks.try_reserve(1);
            self.0.set(Some(blocks));
            outcome.ok()
        })
    }

    #[inline(always)]
    pub(super) fn has_no_table(&self) -> bool {
        let table = self.0.take();
        let has_none = table.is_none();
        mem::forget(self.0.replace(table));
        has_none
    }

    /// Notes that the block at `start` now has `size` bytes.
    pub(super) fn set_size(&self, start: NonNull<u8>, size: usize) {
        self.with(|blocks| {
            blocks.get_mut(&start.addr().get()).map(|block| block.len = rounded(size))
        });
    }

    pub(super) fn add_blocks_to(&self, parts: &mut Vec<NonNull<[u8]>>) {
        parts.reserve(self.with(|blocks| blocks.len()).unwrap_or(0));
        self.with(|blocks| {
            for (&address, OversizeBlock { segment, len, .. }) in blocks.iter() {
                let start =
                    segment.start().map_addr(|start| start.saturating_add(address - start.get()));
                parts.push(NonNull::slice_from_raw_parts(start, *len));
            }
        });
    }

    #[inline(always)]
    pub(super) fn may_hold(start: NonNull<u8>) -> bool {
        start.addr().get().is_multiple_of(Segment::ALIGN)
    }

    /// If `start`, the address of a block that is not empty, is that of an oversize one: the same
    /// with its segment's provenance, and the most that the block can grow to.
    #[inline]
    pub(super) fn find(&self, start: NonNull<u8>) -> Option<(NonNull<u8>, usize)> {
        Self::may_hold(start).then(|| self.look_up(start))?
    }

    #[cold]
    fn look_up(&self, start: NonNull<u8>) -> Option<(NonNull<u8>, usize)> {
        self.with(|blocks| {
            let OversizeBlock { segment, padding, .. } = blocks.get(&start.addr().get())?;
            Some((segment.start().with_addr(start.addr()), segment.size().bytes() - padding))
        })?
    }
}

impl Region {
    #[cold]
    pub(super) fn reserve_oversize(&self, layout: Layout) -> Result<NonNull<u8>, AllocErr> {
        let padding = layout.align().saturating_sub(Segment::ALIGN);
        let taken = padding + rounded(layout.size());
        self.segments
            .oversize
            .make_room()
            .ok_or_else(|| AllocErr::out_of_memory(self, layout.size()))?;
        let segment = self.acquire(taken, None, layout.size())?;
        // Middling blocks count as growth, so that a stream of them soon shares segments.
        if needed_for(layout) <= HUGE {
            self.grow_past(self.next_size(needed_for(layout)));
        }
        let offset = segment.start().addr().get().wrapping_neg() & (layout.align() - 1);
        // SAFETY: the segment is aligned to `ALIGN`, so `offset` is at most `padding`.
        let start = unsafe { segment.start().add(offset) };
        asan::unpoison(start, layout.size());
        let block = OversizeBlock { segment, padding, len: rounded(layout.size()) };
        self.segments.oversize.with(|blocks| blocks.insert(start.addr().get(), block));
        self.origin.update(|origin| origin.wrapping_sub(taken));
        Ok(start)
    }

    /// Fits the segment of an oversize block to `size` bytes, and returns the block's new address. A
    /// block that could share a segment is left for the caller to move, unless a limit has no room
    /// for a second copy.
    ///
    /// # Safety
    ///
    /// After a success, the block must be used only through the result, and only up to `size`.
    #[cold]
    pub(super) unsafe fn refit_oversize(
        &self,
        start: NonNull<u8>,
        size: usize,
    ) -> Option<NonNull<u8>> {
        let size = SegmentSize::at_least(size)
            .filter(|pages| size > HUGE || self.room(pages.bytes(), 0).is_err())?;
        let oversize = &self.segments.oversize;
        oversize.make_room()?;
        let block = oversize.with(|blocks| blocks.remove(&start.addr().get()))??;
        // The block goes back into the table even if the provider unwinds.
        let mut entry = guard((start, block), |(start, block)| {
            oversize.with(|blocks| blocks.insert(start.addr().get(), block));
        });
        let (start, block) = &mut *entry;
        // SAFETY: the caller's promise is passed on. Without padding, the block starts its segment.
        let is_resized =
            block.padding == 0 && unsafe { self.resize_segment(&mut block.segment, size) };
        if is_resized && block.segment.start() != *start {
            self.note_move(block.len, start.addr().get(), block.segment.start().addr().get());
        }
        *start = if is_resized { block.segment.start() } else { *start };
        is_resized.then_some(*start)
    }

    /// Shrinks an oversize block, and gives the provider the pages that it no longer needs if they
    /// are at least a sixteenth of them. If the provider refuses a smaller home, the block stays.
    ///
    /// # Safety
    ///
    /// `new` must be at most `old`, and the block must be used only through the result.
    #[cold]
    pub(super) unsafe fn shrink_oversize(
        &self,
        (start, most): (NonNull<u8>, usize),
        old: usize,
        new: Layout,
        label: Label,
    ) -> NonNull<u8> {
        // SAFETY: the caller gives up the bytes beyond the new size, and the old address. Two live
        // blocks are apart.
        unsafe {
            self.truncate_oversize(start, old, new.size(), label);
            let pages = new.size().next_multiple_of(Segment::ALIGN);
            if new.size() == 0 || new.align() > Segment::ALIGN || most - pages < most.div_ceil(16) {
                return start;
            }
            // If the provider unwinds, the caller still has the whole block.
            let undo = guard((), |()| {
                self.extend(start, new.size(), old, label);
                asan::unpoison(start, old);
            });
            let refitted = self.refit_oversize(start, new.size());
            let can_move = refitted.is_none() && new.size() <= HUGE && self.room(pages, 0).is_ok();
            let moved = can_move.then(|| self.reserve::<AllocErr>(new, label));
            ScopeGuard::into_inner(undo);
            if let Some(start) = refitted {
                asan::poison(start.add(new.size()), pages - new.size());
                self.note_space();
                return start;
            }
            let Some(Ok(moved)) = moved else { return start };
            start.copy_to_nonoverlapping(moved, new.size());
            self.truncate_oversize(start, new.size(), 0, label);
            moved
        }
    }

    /// Sets bytes of a block to zero, without touching the pages of a large one if the provider can.
    ///
    /// # Safety
    ///
    /// The bytes must be the caller's to write, within one block of this region.
    #[inline]
    pub(crate) unsafe fn zero(&self, start: NonNull<u8>, len: usize) {
        // SAFETY: a block is within one segment of the region's provider.
        unsafe {
            match len > HUGE {
                true => self.provider().unwrap_or(default_provider()).zero(start, len),
                false => start.write_bytes(0, len),
            }
        }
    }

    /// Releases all but the first `new` of an oversize block's `old` bytes.
    ///
    /// # Safety
    ///
    /// The released bytes must not be used again.
    #[cold]
    pub(super) unsafe fn truncate_oversize(
        &self,
        start: NonNull<u8>,
        old: usize,
        new: usize,
        label: Label,
    ) {
        let remove = || self.segments.oversize.with(|blocks| blocks.remove(&start.addr().get()))?;
        let freed = (new == 0).then(remove).flatten();
        let bytes = rounded(old) - rounded(new) + freed.as_ref().map_or(0, |block| block.padding);
        if self.is_watched() {
            let address = start.addr().get() + rounded(new);
            self.report_release(Resize { address, bytes, label, size: old - new });
        }
        self.origin.update(|origin| origin.wrapping_add(bytes));
        if let Some(block) = freed {
            // SAFETY: the segment held only this block.
            unsafe { self.return_segment(block.segment) };
        } else {
            self.segments.oversize.set_size(start, new);
        }
        self.note_space();
    }

    /// # Safety
    ///
    /// No oversize block of this region may be used again.
    #[inline]
    pub(super) unsafe fn return_oversize(&self) {
        #[cold]
        unsafe fn return_all(region: &Region, mut blocks: Box<OversizeTable>) {
            // SAFETY: the caller is done with every block.
            blocks.drain().for_each(|(_, block)| unsafe { region.return_segment(block.segment) });
            uncounted(|| drop(blocks));
        }
        if let Some(blocks) = self.segments.oversize.0.take() {
            // SAFETY: the caller's promise is passed on.
            unsafe { return_all(self, blocks) };
        }
    }
}
