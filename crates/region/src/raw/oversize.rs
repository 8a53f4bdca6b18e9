//! Blocks with a segment of their own.
//!
//! Such a segment has no header, so a block of whole pages takes exactly those pages. It goes back
//! to the provider as soon as its block is freed, so a large vector leaves nothing behind.

use alloc::{boxed::Box, collections::BTreeMap};
use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use regionscope_memory::{Segment, asan};
use regionscope_tally::uncounted;

use super::{Label, rounded};
use crate::Region;
use crate::error::AllocErr;

/// A region's oversize blocks. Most regions have none, and pay one word.
pub(super) struct Oversize(Cell<Option<Box<Blocks>>>);

/// Blocks by their address, which is always a multiple of [`Segment::ALIGN`].
#[derive(Default)]
struct Blocks(BTreeMap<usize, Block>);

struct Block {
    segment: Segment,
    /// The most padding that the block's alignment could have needed, wherever the segment lay.
    padding: usize,
}

impl Oversize {
    #[inline]
    pub(super) const fn new() -> Self {
        Self(Cell::new(None))
    }

    fn with<R>(&self, change: impl FnOnce(&mut BTreeMap<usize, Block>) -> R) -> R {
        uncounted(|| {
            let mut blocks = self.0.take().unwrap_or_default();
            let result = change(&mut blocks.0);
            self.0.set(Some(blocks));
            result
        })
    }

    /// If `start`, the address of a block that is not empty, is that of an oversize one: the same
    /// with its segment's provenance, and the most that the block can grow to.
    #[inline]
    pub(super) fn find(&self, start: NonNull<u8>) -> Option<(NonNull<u8>, usize)> {
        start.addr().get().is_multiple_of(Segment::ALIGN).then(|| self.look_up(start))?
    }

    #[cold]
    fn look_up(&self, start: NonNull<u8>) -> Option<(NonNull<u8>, usize)> {
        let blocks = self.0.take()?;
        let found = blocks.0.get(&start.addr().get()).map(|Block { segment, padding }| {
            (segment.start().with_addr(start.addr()), segment.size().bytes() - padding)
        });
        self.0.set(Some(blocks));
        found
    }
}

impl Region {
    #[cold]
    pub(super) fn reserve_oversize(&self, layout: Layout) -> Result<NonNull<u8>, AllocErr> {
        let padding = layout.align().saturating_sub(Segment::ALIGN);
        let taken = padding + rounded(layout.size());
        let segment = self.acquire(taken, 0, layout.size())?;
        let offset = segment.start().addr().get().wrapping_neg() & (layout.align() - 1);
        // SAFETY: the segment is aligned to `ALIGN`, so `offset` is at most `padding`.
        let start = unsafe { segment.start().add(offset) };
        asan::unpoison(start, layout.size());
        let block = Block { segment, padding };
        self.segments.oversize.with(|blocks| blocks.insert(start.addr().get(), block));
        self.origin.update(|origin| origin.wrapping_sub(taken));
        Ok(start)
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
        let remove = || self.segments.oversize.with(|blocks| blocks.remove(&start.addr().get()));
        let freed = (new == 0).then(remove).flatten();
        let bytes = rounded(old) - rounded(new) + freed.as_ref().map_or(0, |block| block.padding);
        self.note_release(label, old - new, bytes);
        self.origin.update(|origin| origin.wrapping_add(bytes));
        if let Some(block) = freed {
            // SAFETY: the segment held only this block.
            unsafe { self.return_segment(block.segment) };
        }
    }

    /// # Safety
    ///
    /// No oversize block of this region may be used again.
    #[inline]
    pub(super) unsafe fn return_oversize(&self) {
        #[cold]
        unsafe fn return_all(region: &Region, blocks: Blocks) {
            for block in blocks.0.into_values() {
                // SAFETY: the caller is done with every block.
                unsafe { region.return_segment(block.segment) };
            }
        }
        if let Some(blocks) = self.segments.oversize.0.take() {
            // SAFETY: the caller's promise is passed on.
            uncounted(move || unsafe { return_all(self, *blocks) });
        }
    }
}
