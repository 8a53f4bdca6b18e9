//! The fast path and the slow path.

use core::alloc::Layout;
use core::ptr::{self, NonNull};

use regionscope_segment::{Segment, asan};

use super::growth::needed_for;
use super::{Label, WORD, end_of, rounded, unlikely};
use crate::Region;
use crate::accounting::{Resize, may_be_counted};
use crate::error::Failure;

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
        self.cut(
            layout,
            #[inline(always)]
            |end| self.may_reach(end),
        )
    }

    /// Takes a block if the current segment has room, whether or not the fast path is open.
    #[inline(always)]
    fn reserve_in_segment(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.cut(layout, |end| end <= self.end.get())
    }

    /// Takes a block at the cursor, if that `may_reach` its end. It must not pass the segment's.
    #[inline(always)]
    fn cut(&self, layout: Layout, may_reach: impl FnOnce(usize) -> bool) -> Option<NonNull<u8>> {
        let (mut start, size) = (self.cursor.get().as_ptr(), rounded(layout.size()));
        if layout.align() > WORD {
            unlikely();
            // Padding for these would be wasted, or would depend on where the segment lies.
            if size == 0 || layout.align() > Segment::ALIGN {
                return None;
            }
            start = start.wrapping_add(start.addr().wrapping_neg() & (layout.align() - 1));
        }
        // SAFETY: the cursor dangles at a low address, or is in a segment. That segment's end is
        // not in the last `ALIGN` addresses, so padding cannot wrap. Knowing this, the
        // optimiser drops the overflow check for small, constant sizes.
        unsafe { core::hint::assert_unchecked(start.addr() <= Segment::ALIGN.wrapping_neg()) };
        if !may_reach(end_of(start.addr(), size)?) {
            unlikely();
            return None;
        }
        // SAFETY: the block is in the current segment.
        let start = unsafe { NonNull::new_unchecked(start) };
        // SAFETY: so is its end.
        self.cursor.set(unsafe { start.add(size) });
        asan::unpoison(start, layout.size());
        Some(start)
    }

    /// Short ways round the slow path, for a request that needs no padding. Each is a function of its
    /// own that ends in the next, so that it saves only the registers that it needs.
    #[cold]
    #[inline(never)]
    fn reserve_words<X: Failure>(&self, size: WordAligned, label: Label) -> Result<NonNull<u8>, X> {
        #[inline(never)]
        fn watched<X: Failure>(
            region: &Region,
            size: WordAligned,
            label: Label,
        ) -> Result<NonNull<u8>, X> {
            if region.ask_for_lease(size.0)
                && let Some(start) = region.reserve_quickly(size.layout())
            {
                return Ok(start);
            }
            counted(region, size, label)
        }

        #[inline(never)]
        fn counted<X: Failure>(
            region: &Region,
            size: WordAligned,
            label: Label,
        ) -> Result<NonNull<u8>, X> {
            region.catch_up_for_request();
            let (layout, bytes) = (size.layout(), rounded(size.0));
            let quickly = || {
                region.reserve_in_segment(layout).or_else(|| {
                    region.chain(region.next_cached_segment(bytes)?);
                    region.reserve_in_segment(layout)
                })
            };
            let Some(start) = (bytes > 0).then(quickly).flatten() else {
                return region.reserve_slowly(layout, label);
            };
            region
                .note_growth(Resize { address: start.addr().get(), bytes, label, size: size.0 }, 0);
            Ok(start)
        }

        #[inline(never)]
        fn uncounted<X: Failure>(region: &Region, size: WordAligned) -> Result<NonNull<u8>, X> {
            let Some(segment) = region.next_cached_segment(rounded(size.0)) else {
                return region.reserve_slowly(size.layout(), None);
            };
            let (header, end) =
                (segment.start(), segment.start().addr().get() + segment.size().bytes());
            // SAFETY: the new segment has room for the block, and the cursor moves to it at once.
            unsafe {
                let start = region.link(segment);
                region.cursor.move_to_header(header, start.add(rounded(size.0)), end);
                asan::unpoison(start, size.0);
                Ok(start)
            }
        }

        if self.is_watched() {
            watched(self, size, label)
        } else if may_be_counted() {
            counted(self, size, label)
        } else {
            uncounted(self, size)
        }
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
        self.catch_up_for_request();
        let before = self.bytes_allocated();
        let (start, padding) = loop {
            let cursor = self.cursor.get();
            if let Some(start) = self.reserve_in_segment(layout) {
                break (start, start.addr().get() - cursor.addr().get());
            }
            self.settle_kept_segment();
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
