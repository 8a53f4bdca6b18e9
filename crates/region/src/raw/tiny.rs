//! The tiny segment that a region starts on, so that a small arena does not take a whole page.
//!
//! It stands in for the first 512 bytes of the region's first page. When it is too full, the region
//! takes that page and goes on at the same offset. So every block gets the same padding, and grows or
//! is taken back in the same cases, as if it had been in the page all along. `bytes_allocated` and
//! limits are then the same on any provider, and whether or not a reset has kept the page.
//!
//! The *seam* is where the blocks in the tiny segment end. While the cursor is at the same offset in
//! the page, the block before the seam is still the last one.

use core::ptr::NonNull;

use regionscope_segment::{Segment, SegmentProvider, SegmentSize, asan, default_provider};

use super::chain::Chained;
use super::rounded;
use crate::Region;
use crate::error::AllocErr;

const TINY: usize = SegmentSize::TINY.bytes();

impl Region {
    /// Whether the region is new, and a block that takes `needed` bytes of a segment would fit in a
    /// tiny one.
    #[inline(always)]
    pub(super) fn can_start_tiny(&self, needed: usize) -> bool {
        needed <= TINY
            && self.segments.current.get().is_none()
            && self.segments.growth.is_at_start()
    }

    /// Takes a tiny segment, if the family may. Only the pool has them, and limits count whole pages.
    pub(super) fn take_tiny_segment(&self) -> Option<Segment> {
        (cfg!(feature = "std") && !self.is_constrained()).then_some(())?;
        Some(self.hold(default_provider().acquire(SegmentSize::TINY).ok()?))
    }

    #[inline(always)]
    pub(crate) fn is_on_tiny_segment(&self) -> bool {
        self.segments.current.get().is_some_and(Chained::is_tiny)
    }

    /// The segment bytes that limits count: those of a region that had started on the page.
    pub(crate) fn page_bytes(&self) -> usize {
        match self.is_on_tiny_segment() {
            true => self.segment_bytes().next_multiple_of(Segment::ALIGN),
            false => self.segment_bytes() / Segment::ALIGN * Segment::ALIGN,
        }
    }

    /// The room left in the current segment, or in the page that it stands in for.
    pub(super) fn free_bytes_as_if_on_page(&self) -> usize {
        self.free_bytes() + if self.is_on_tiny_segment() { Segment::ALIGN - TINY } else { 0 }
    }

    /// Whether the cursor is in the tiny segment, and the page would have room for `size` more bytes
    /// with this alignment.
    #[inline(always)]
    pub(super) fn would_fit_in_page(&self, size: usize, align: usize) -> bool {
        self.is_on_tiny_segment() && {
            let start = (TINY - self.free_bytes() + (align - 1)) & !(align - 1);
            start + rounded(size) <= Segment::ALIGN
        }
    }

    /// Moves the cursor from the tiny segment to the same offset in a new page.
    pub(crate) fn outgrow_tiny_segment(&self, requested: usize) -> Result<(), AllocErr> {
        self.acquire(Segment::ALIGN, 0, requested).map(|page| self.go_on_in_page(page))
    }

    #[inline(always)]
    pub(super) fn go_on_in_page(&self, page: Segment) {
        self.segments.seam.set(self.cursor.get().addr().get());
        self.chain(page, self.seam_offset());
    }

    /// How far the seam is into the tiny segment, whose very end it may be.
    #[inline(always)]
    pub(super) fn seam_offset(&self) -> usize {
        self.segments.seam.get().wrapping_sub(1) % TINY + 1
    }

    /// A quick test, which holds for every block that [`is_last_before_seam`] accepts.
    ///
    /// [`is_last_before_seam`]: Self::is_last_before_seam
    #[inline(always)]
    pub(super) fn ends_at_seam(&self, start: NonNull<u8>, size: usize) -> bool {
        start.addr().get() + rounded(size) == self.segments.seam.get()
    }

    /// Whether a block is in the tiny segment, and nothing has been allocated after it.
    pub(super) fn is_last_before_seam(&self, start: NonNull<u8>, size: usize) -> bool {
        size > 0
            && self.ends_at_seam(start, size)
            && self.segments.chained() == 2
            && self.cursor.get().addr().get() % Segment::ALIGN == self.seam_offset()
    }

    /// Copies such a block to its place in the page, where it ends at the cursor and can grow.
    ///
    /// # Safety
    ///
    /// [`is_last_before_seam`](Self::is_last_before_seam) must hold, and the block must be used only
    /// through the result.
    pub(super) unsafe fn move_over_seam(&self, start: NonNull<u8>, size: usize) -> NonNull<u8> {
        self.segments.seam.set(start.addr().get());
        // SAFETY: the cursor is as far into the page as the block's end was into the tiny segment,
        // and the page's bytes before it are unused.
        unsafe {
            let moved = self.cursor.get().sub(rounded(size));
            asan::unpoison(moved, size);
            start.copy_to_nonoverlapping(moved, size);
            asan::poison(start, rounded(size));
            moved
        }
    }
}
