//! The fast path and the slow path.

use core::alloc::Layout;
use core::ptr::{self, NonNull};

use regionscope_segment::{Segment, asan};

use super::growth::{SMALL, needed_for};
use super::{HEADER, Label, WORD, ends_by, rounded, unlikely};
use crate::Region;
use crate::accounting::{Resize, may_be_counted};
use crate::error::Failure;

/// A free block, and where the cursor must go to make it taken.
#[derive(Clone, Copy)]
struct Spot {
    start: NonNull<u8>,
    cursor: NonNull<u8>,
}

/// The size of a layout that needs no padding. It takes one register, where the layout takes two.
#[derive(Clone, Copy)]
struct WordAligned(usize);

impl WordAligned {
    #[inline(always)]
    fn layout(self) -> Layout {
        // SAFETY: the size is that of a layout, and so is valid with the least alignment.
        unsafe { Layout::from_size_align_unchecked(self.0, 1) }
    }
}

impl Region {
    /// Takes an uninitialised block.
    #[inline(always)]
    pub(crate) fn reserve<X: Failure>(
        &self,
        layout: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        match self.reserve_quickly(layout) {
            Some(start) => Ok(start),
            None if layout.align() <= WORD => self.reserve_words(WordAligned(layout.size()), label),
            None => self.reserve_slowly(layout, label),
        }
    }

    /// Takes an uninitialised block, if the fast path can.
    #[inline(always)]
    pub(crate) fn reserve_quickly(&self, layout: Layout) -> Option<NonNull<u8>> {
        let place = self.fit(layout, self.cursor.limit())?;
        self.cursor.set(place.cursor);
        Some(place.start)
    }

    /// Takes a block and moves `value` into it.
    #[inline(always)]
    pub(crate) fn put<T, X: Failure>(&self, value: T, label: Label) -> Result<NonNull<T>, X> {
        let start = self.reserve(Layout::new::<T>(), label)?.cast();
        // SAFETY: the block is ours and has the layout of `T`.
        unsafe { start.write(value) };
        Ok(start)
    }

    /// Finds room in the current segment, if there is enough below `limit`, which is at most `end`.
    #[inline(always)]
    fn fit(&self, layout: Layout, limit: usize) -> Option<Spot> {
        match layout.align() {
            ..=WORD => self.fit_after(0, layout, limit),
            // Padding for these would be wasted, or would depend on where the segment lies.
            align if layout.size() == 0 || align > Segment::ALIGN => None,
            align => {
                let padding = self.cursor.get().addr().get().wrapping_neg() & (align - 1);
                self.fit_after(padding, layout, limit)
            }
        }
    }

    /// Like [`fit`](Self::fit), given the `padding` that aligns the cursor.
    #[inline(always)]
    fn fit_after(&self, padding: usize, layout: Layout, limit: usize) -> Option<Spot> {
        let cursor = self.cursor.get();
        let (start, size) = (cursor.addr().get() + padding, rounded(layout.size()));
        // SAFETY: the cursor dangles at a low address, or is in a segment. That segment's end is
        // not in the last `ALIGN` addresses, so padding cannot wrap. Knowing this, the
        // optimiser drops the overflow check for small, constant sizes.
        unsafe { core::hint::assert_unchecked(start <= Segment::ALIGN.wrapping_neg()) };
        if !ends_by(start, size, limit) {
            unlikely();
            return None;
        }
        // SAFETY: `limit` is not 0, so it is in the current segment, and both lie before it.
        let (start, cursor) = unsafe { (cursor.add(padding), cursor.add(padding + size)) };
        asan::unpoison(start, layout.size());
        Some(Spot { start, cursor })
    }

    /// Short ways round the slow path, for a request that needs no padding. Each is a function of its
    /// own that ends in the next, so that it saves only the registers that it needs.
    #[cold]
    #[inline(never)]
    fn reserve_words<X: Failure>(&self, size: WordAligned, label: Label) -> Result<NonNull<u8>, X> {
        #[inline(never)]
        fn counted<X: Failure>(
            region: &Region,
            size: WordAligned,
            label: Label,
        ) -> Result<NonNull<u8>, X> {
            region.catch_up_for_request();
            let (layout, bytes) = (size.layout(), rounded(size.0));
            let place = region.fit(layout, region.end.get()).filter(|_| bytes > 0);
            let Some(place) = place.or_else(|| region.fit_in_cached_segment(layout)) else {
                return region.reserve_slowly(layout, label);
            };
            region.cursor.set(place.cursor);
            let address = place.start.addr().get();
            region.note_growth(Resize { address, bytes, label, size: size.0 }, 0);
            Ok(place.start)
        }

        #[inline(never)]
        fn uncounted<X: Failure>(region: &Region, size: WordAligned) -> Result<NonNull<u8>, X> {
            let Some(place) = region.fit_in_cached_segment(size.layout()) else {
                return region.reserve_slowly(size.layout(), None);
            };
            region.cursor.set(place.cursor);
            region.open_fast_path();
            Ok(place.start)
        }

        match self.is_watched() || may_be_counted() {
            true => counted(self, size, label),
            false => uncounted(self, size),
        }
    }

    /// Does what the slow path would for a small block that finds its segment full, if there is no
    /// limit or provider to ask and the thread has the next segment at hand.
    #[inline(always)]
    fn fit_in_cached_segment(&self, layout: Layout) -> Option<Spot> {
        let size = rounded(layout.size());
        let fits = ends_by(self.cursor.get().addr().get(), size, self.end.get());
        if !(1..=SMALL - HEADER).contains(&size) || fits || self.is_constrained() {
            return None;
        }
        self.chain_cached(HEADER + size)?;
        self.forget_segment_is_kept();
        let start = self.cursor.get();
        asan::unpoison(start, layout.size());
        // SAFETY: the new segment has room for the block.
        Some(Spot { start, cursor: unsafe { start.add(size) } })
    }

    /// The slow path: serves a request that found the current segment full or the fast path closed.
    #[cold]
    #[inline(never)]
    fn reserve_slowly<X: Failure>(&self, layout: Layout, label: Label) -> Result<NonNull<u8>, X> {
        if layout.size() == 0 {
            // A `WordAligned` request has left its own alignment behind.
            let aligned = ptr::without_provenance_mut(layout.align().max(WORD));
            return Ok(NonNull::new(aligned).expect("an alignment is never zero"));
        }
        self.settle_kept_segment();
        self.catch_up_for_request();
        let before = self.bytes_allocated();
        let (start, padding) = loop {
            if let Some(place) = self.fit(layout, self.end.get()) {
                let cursor = self.cursor.get();
                self.cursor.set(place.cursor);
                break (place.start, place.start.addr().get() - cursor.addr().get());
            }
            let refuse = |error| X::refuse(self, error);
            if self.is_oversize(layout) {
                break (self.reserve_oversize(layout).map_err(refuse)?, 0);
            }
            self.chain(self.next_segment(needed_for(layout), layout.size()).map_err(refuse)?);
        };
        let (address, bytes) = (start.addr().get() - padding, self.bytes_allocated() - before);
        self.note_growth(Resize { address, bytes, label, size: layout.size() }, 0);
        Ok(start)
    }
}
