//! The fast path and the slow path.

use core::alloc::Layout;
use core::ptr::{self, NonNull};

use regionscope_segment::{Segment, asan};

use super::growth::SMALL;
use super::{HEADER, Label, WORD, rounded, unlikely};
use crate::Region;
use crate::accounting::Resize;
use crate::error::Failure;

/// A free block, and where the cursor must go to make it taken.
#[derive(Clone, Copy)]
struct Place {
    start: NonNull<u8>,
    cursor: NonNull<u8>,
}

impl Region {
    /// Takes an uninitialised block.
    #[inline(always)]
    pub(crate) fn reserve<X: Failure>(
        &self,
        layout: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        let place = self.place(layout, label)?;
        self.cursor.set(place.cursor);
        Ok(place.start)
    }

    /// Takes an uninitialised block, if the fast path can.
    #[inline(always)]
    pub(super) fn reserve_quickly(&self, layout: Layout) -> Option<NonNull<u8>> {
        let place = self.fit(layout, self.fast_end.get())?;
        self.cursor.set(place.cursor);
        Some(place.start)
    }

    /// Takes a block and moves `value` into it.
    #[inline(always)]
    pub(crate) fn put<T, X: Failure>(&self, value: T, label: Label) -> Result<NonNull<T>, X> {
        let place = self.place(Layout::new::<T>(), label)?;
        // SAFETY: the block is free and has the layout of `T`.
        unsafe { place.start.cast().write(value) };
        // The optimiser cannot tell that the write above misses the cursor. Storing the cursor
        // last lets it keep the cursor in a register from one allocation to the next.
        self.cursor.set(place.cursor);
        Ok(place.start.cast())
    }

    #[inline(always)]
    fn place<X: Failure>(&self, layout: Layout, label: Label) -> Result<Place, X> {
        match self.fit(layout, self.fast_end.get()) {
            Some(place) => Ok(place),
            None => {
                let start = match layout.align() {
                    ..=WORD => self.reserve_words_slowly(layout, label)?,
                    _ => self.reserve_slowly(layout, label)?,
                };
                Ok(Place { start, cursor: self.cursor.get() })
            }
        }
    }

    /// Finds room in the current segment, if there is enough below `limit`, which is `end` or 0.
    #[inline(always)]
    fn fit(&self, layout: Layout, limit: usize) -> Option<Place> {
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
    fn fit_after(&self, padding: usize, layout: Layout, limit: usize) -> Option<Place> {
        let cursor = self.cursor.get();
        let (start, size) = (cursor.addr().get() + padding, rounded(layout.size()));
        // SAFETY: the cursor dangles at a low address, or is in a segment. That segment's end is
        // an address, and a multiple of `ALIGN`, so padding cannot pass it. Knowing this, the
        // optimiser drops the overflow check for small, constant sizes.
        unsafe { core::hint::assert_unchecked(start <= Segment::ALIGN.wrapping_neg()) };
        if start.checked_add(size).is_none_or(|end| end > limit) {
            unlikely();
            return None;
        }
        // SAFETY: `limit` is not 0, so it is the current segment's end, and both lie before that.
        let (start, cursor) = unsafe { (cursor.add(padding), cursor.add(padding + size)) };
        asan::unpoison(start, layout.size());
        Some(Place { start, cursor })
    }

    /// A short way for a request that needs no padding and only found the fast path closed, as
    /// nearly all do while a profile counts them.
    #[cold]
    #[inline(never)]
    fn reserve_words_slowly<X: Failure>(
        &self,
        layout: Layout,
        label: Label,
    ) -> Result<NonNull<u8>, X> {
        let (start, size) = (self.cursor.get(), layout.size());
        let end = start.addr().get().checked_add(rounded(size));
        if size == 0 || end.is_none_or(|end| end > self.end.get()) || !self.is_only_counted() {
            return self.reserve_slowly(layout, label);
        }
        // SAFETY: that many bytes after the cursor are in the current segment.
        self.cursor.set(unsafe { start.add(rounded(size)) });
        asan::unpoison(start, size);
        Ok(self.count_block(start, size))
    }

    /// The slow path: serves a request that found the current segment full or the fast path closed.
    #[cold]
    #[inline(never)]
    fn reserve_slowly<X: Failure>(&self, layout: Layout, label: Label) -> Result<NonNull<u8>, X> {
        if layout.size() == 0 {
            let aligned = ptr::without_provenance_mut(layout.align());
            return Ok(NonNull::new(aligned).expect("an alignment is never zero"));
        }
        self.settle_kept_segment();
        self.catch_up();
        let before = self.bytes_allocated();
        let (start, padding) = loop {
            if let Some(place) = self.fit(layout, self.end.get()) {
                let cursor = self.cursor.replace(place.cursor);
                break (place.start, place.start.addr().get() - cursor.addr().get());
            }
            // A `Layout` keeps its size and alignment together well within `usize`.
            let needed = HEADER.max(layout.align()) + rounded(layout.size());
            if needed <= SMALL && self.free_bytes() <= SMALL && self.start_next_segment() {
                continue;
            }
            let refuse = |error| X::refuse(self, error);
            if self.needs_own_segment(layout, needed) {
                let start = self.reserve_oversize(layout).map_err(refuse)?;
                self.segments.growth.advance(needed);
                break (start, 0);
            }
            self.start_segment(needed - HEADER, layout.size()).map_err(refuse)?;
        };
        let (address, bytes) = (start.addr().get() - padding, self.bytes_allocated() - before);
        self.note_growth(Resize { address, bytes, label, size: layout.size() }, 1);
        Ok(start)
    }

    /// Whether a block that would take `needed` bytes of a new chained segment is oversize instead.
    fn needs_own_segment(&self, layout: Layout, needed: usize) -> bool {
        layout.align() > Segment::ALIGN
            || self.segments.growth.is_oversize(needed, self.free_bytes())
            // Near a limit, the room for a header may be all that is lacking.
            || self.room(needed.next_multiple_of(Segment::ALIGN), 0).is_err()
    }
}
