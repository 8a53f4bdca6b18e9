//! Taking segments from the provider, chaining them, and giving them back.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ptr::NonNull;

use regionscope_segment::{
    Refusal, Segment, SegmentProvider, SegmentSize, asan, cached_segment, default_provider,
    resize_by_copy,
};
use regionscope_tally::uncounted;

use super::WORD;
use super::chain::{Chained, HEADER, LARGEST};
use super::growth::SegmentGrowth;
use super::oversize::Oversize;
use crate::Region;
use crate::accounting::before_segment;
use crate::error::AllocErr;

/// A region that holds this much is about to take segments of 2 MB, which may get huge pages.
const HUGE_PAGES_FROM: usize = 1 << 20;

/// The segments that one region holds.
pub(crate) struct Segments {
    /// The newest chained segment, which the cursor is in.
    pub(super) current: Cell<Option<Chained>>,
    /// The one before it, whose header leads to the others.
    previous: Cell<Option<Chained>>,
    /// The end of the blocks in the tiny segment once the cursor has left that, and otherwise 0.
    pub(super) seam: Cell<usize>,
    chained: Cell<usize>,
    bytes: Cell<usize>,
    pub(super) growth: SegmentGrowth,
    pub(super) oversize: Oversize,
}

impl Segments {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self {
            current: Cell::new(None),
            previous: Cell::new(None),
            seam: Cell::new(0),
            chained: Cell::new(0),
            bytes: Cell::new(0),
            growth: SegmentGrowth::new(),
            oversize: Oversize::new(),
        }
    }

    /// How many are chained.
    #[inline]
    pub(super) fn chained(&self) -> usize {
        self.chained.get()
    }

    /// The bytes of all their headers.
    #[inline]
    pub(crate) fn headers(&self) -> usize {
        self.chained() * HEADER
    }

    /// The size of them all, oversize ones included.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes.get()
    }
}

impl Region {
    /// Moves the cursor to a new segment with at least `capacity` free bytes.
    pub(crate) fn start_segment(&self, capacity: usize, requested: usize) -> Result<(), AllocErr> {
        let needed = capacity.saturating_add(HEADER);
        if needed > LARGEST {
            return Err(AllocErr::too_large(self, requested));
        }
        let wanted = self.segments.growth.next_size().bytes();
        self.chain(self.acquire(needed, wanted, requested)?, HEADER);
        self.segments.growth.advance(needed);
        Ok(())
    }

    /// Makes the next segment as small as a new region's first.
    pub(crate) fn restart_growth(&self) {
        self.segments.growth.restart();
    }

    /// Takes a segment from the thread's cache, for a region that has no limit and no provider.
    #[inline(always)]
    pub(super) fn take_cached(&self, size: SegmentSize) -> Option<Segment> {
        let segment = cached_segment(size)?;
        asan::poison(segment.start(), size.bytes());
        self.segments.bytes.update(|bytes| bytes + size.bytes());
        Some(segment)
    }

    /// Moves the cursor to `offset` in a new segment. That is past the header, and inside it.
    #[inline(always)]
    pub(super) fn chain(&self, segment: Segment, offset: usize) {
        let segments = &self.segments;
        let (start, size) = (segment.start(), segment.size().bytes());
        asan::unpoison(start, HEADER);
        let (left, allocated) = (self.cursor.get(), self.bytes_allocated());
        // SAFETY: no offset is larger than the smallest segment.
        let cursor = unsafe { start.add(offset) };
        if self.is_watched() {
            self.seal_lease();
            self.close_fast_path();
            self.cursor.set(cursor);
        } else {
            // SAFETY: the cursor moves on before the region links this segment or gives it up.
            unsafe { self.cursor.move_to_header(start, cursor) };
        }
        if let Some(older) = segments.current.replace(Some(Chained::new(segment))) {
            // SAFETY: the region holds that segment, and the cursor has just left it.
            segments.previous.set(Some(unsafe { older.left_at(left, segments.previous.get()) }));
        }
        self.origin.set(cursor.addr().get().wrapping_sub(allocated));
        self.end.set(start.addr().get() + size);
        segments.chained.update(|chained| chained + 1);
    }

    /// Takes the cursor out of its lease, with the fast path closed.
    #[inline(always)]
    pub(crate) fn keep_cursor_in_header(&self) {
        match self.segments.current.get() {
            // SAFETY: the cursor moves on before the region links this segment or gives it up.
            Some(current) => unsafe {
                self.cursor.move_to_header(current.start, self.cursor.get())
            },
            None => self.cursor.move_to_nowhere(),
        }
    }

    /// The part of each segment that has been handed out: the newest chained one first, and the
    /// oversize ones last.
    pub(crate) fn used_parts(&self) -> Vec<NonNull<[u8]>> {
        let (mut parts, has_seam) = (Vec::new(), self.segments.seam.get() != 0);
        // SAFETY: nothing gives a segment up meanwhile.
        let older = unsafe { Chained::all_from(self.segments.previous.get()) };
        let all = self.segments.current.get().into_iter().chain(older);
        for (place, chained) in (1..=self.segments.chained()).rev().zip(all) {
            let from = if has_seam && place == 2 { self.seam_offset() } else { HEADER };
            let to = match place {
                1 if has_seam => self.seam_offset(),
                _ if parts.is_empty() => {
                    self.cursor.get().addr().get() - chained.start.addr().get()
                }
                _ => chained.bytes() - chained.tail as usize,
            };
            // SAFETY: both offsets are within the segment.
            parts
                .push(NonNull::slice_from_raw_parts(unsafe { chained.start.add(from) }, to - from));
        }
        self.segments.oversize.add_blocks_to(&mut parts);
        parts.retain(|part| !part.is_empty());
        parts.iter().for_each(|part| asan::unpoison(part.cast(), part.len()));
        parts
    }

    /// Takes a segment of at least `needed` bytes: `wanted`, if limits and the provider allow.
    #[inline(never)]
    pub(super) fn acquire(
        &self,
        needed: usize,
        wanted: usize,
        requested: usize,
    ) -> Result<Segment, AllocErr> {
        let outcome = self.acquire_within_limits(needed, wanted, requested);
        Ok(self.hold(outcome.inspect_err(|error| self.note_refusal(error))?))
    }

    #[inline(always)]
    fn count_segment_bytes(&self, taken: usize) {
        self.segments.bytes.update(|bytes| bytes + taken);
        self.count_against_limits(taken.cast_signed());
    }

    /// Gives one of this region's segments another size, if the limits and the provider allow. A
    /// provider that cannot do that by itself lends a second segment, which the limits must allow too.
    ///
    /// # Safety
    ///
    /// The segment may move, so older pointers into it must not be used after a success.
    pub(super) unsafe fn resize_segment(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let (old, new) = (segment.size().bytes(), size.bytes());
        let provider = self.provider().unwrap_or(default_provider());
        if self.room(new.saturating_sub(old), 0).is_err() {
            return false;
        }
        before_segment(new.saturating_sub(old));
        asan::unpoison(segment.start(), old);
        // SAFETY: a region's provider never changes, and the caller's promise is passed on.
        let is_resized = uncounted(|| unsafe {
            provider.resize(segment, size)
                || self.room(new, 0).is_ok() && resize_by_copy(provider, segment, size)
        });
        if is_resized {
            self.segments.bytes.update(|bytes| bytes - old + new);
            self.count_against_limits(new.cast_signed() - old.cast_signed());
        }
        is_resized
    }

    /// Counts a new segment as this region's.
    #[inline(always)]
    pub(super) fn hold(&self, segment: Segment) -> Segment {
        asan::poison(segment.start(), segment.size().bytes());
        self.count_segment_bytes(segment.size().bytes());
        segment
    }

    #[inline(always)]
    fn acquire_within_limits(
        &self,
        needed: usize,
        wanted: usize,
        requested: usize,
    ) -> Result<Segment, AllocErr> {
        let least =
            SegmentSize::at_least(needed).ok_or_else(|| AllocErr::too_large(self, requested))?;
        let is_large = self.segments.bytes() >= HUGE_PAGES_FROM;
        let will_be_filled = needed < wanted && is_large;
        let mut wanted = wanted.min(self.room(least.bytes(), requested)?);
        before_segment(requested);
        loop {
            let size = SegmentSize::at_least(wanted - wanted % Segment::ALIGN)
                .map_or(least, |size| size.max(least));
            match self.ask_provider(size, will_be_filled) {
                Ok(segment) => return Ok(segment),
                Err(_) if size > least => wanted /= 2,
                Err(refusal) => return Err(AllocErr::from_provider(self, requested, refusal)),
            }
        }
    }

    #[inline(always)]
    fn ask_provider(&self, size: SegmentSize, will_be_filled: bool) -> Result<Segment, Refusal> {
        match self.provider() {
            provider if will_be_filled => {
                let provider = provider.unwrap_or(default_provider());
                uncounted(|| provider.acquire_to_fill(size, self.segments.bytes()))
            }
            Some(provider) => uncounted(|| provider.acquire(size)),
            None => default_provider().acquire(size),
        }
    }

    #[inline(always)]
    pub(super) fn provider(&self) -> Option<&dyn SegmentProvider> {
        self.membership.family()?.provider.as_deref().map(|provider| &**provider)
    }

    /// # Safety
    ///
    /// `segment` must be one of this region's, and its bytes must not be used again.
    #[inline(always)]
    pub(super) unsafe fn return_segment(&self, segment: Segment) {
        let size = segment.size().bytes();
        asan::unpoison(segment.start(), size);
        self.segments.bytes.update(|bytes| bytes - size);
        // Limits do not count a tiny segment.
        self.count_against_limits(-(size / Segment::ALIGN * Segment::ALIGN).cast_signed());
        // SAFETY: a region's provider never changes, so the segment came from this one.
        unsafe {
            match self.provider() {
                Some(provider) => uncounted(|| provider.release(segment)),
                None => default_provider().release(segment),
            }
        }
    }

    /// Empties the region. If it `will_be_reused`, it may keep its first segment.
    ///
    /// # Safety
    ///
    /// No block of this region may be used again, and it must have no account.
    #[inline(always)]
    pub(crate) unsafe fn return_segments(&self, will_be_reused: bool) {
        self.forget_segment_is_kept();
        self.cursor.move_to_nowhere();
        self.end.set(0);
        self.origin.set(WORD);
        self.left_behind.set(0);
        self.segments.chained.set(0);
        self.segments.seam.set(0);
        self.segments.growth.restart();
        // SAFETY: the caller is done with every block.
        unsafe { self.return_oversize(will_be_reused) };
        let (mut current, mut next) = (self.segments.current.take(), self.segments.previous.take());
        while let Some(chained) = current {
            // SAFETY: the segment has left the list, and is given up only below.
            let segment = unsafe { chained.into_segment() };
            // The first page is kept, or the tiny segment if the region never outgrew that.
            let is_first = chained.bytes() <= Segment::ALIGN && next.is_none_or(Chained::is_tiny);
            if will_be_reused && is_first && self.end.get() == 0 && self.may_keep_segment() {
                asan::poison(segment.start(), segment.size().bytes());
                self.chain(segment, HEADER);
                self.segments.growth.advance(0);
                self.mark_segment_kept();
            } else {
                // SAFETY: the caller is done with its blocks, and the cursor is out of it.
                unsafe { self.return_segment(segment) };
            }
            // SAFETY: the cursor left that segment long ago, and it is given up only in the next round.
            (current, next) = (next, next.and_then(|next| unsafe { next.older() }));
        }
    }

    /// Gives the pool the chained segments of a lone root that is being dropped, and keeps no figure.
    ///
    /// # Safety
    ///
    /// The region must have no family, and must not be used again.
    #[inline(never)]
    pub(crate) unsafe fn return_chain_for_good(&self) {
        // SAFETY: without a family the provider is the default, and the caller is done with it all.
        unsafe {
            let release = |chained: Chained| {
                asan::unpoison(chained.start, chained.bytes());
                default_provider().release(chained.into_segment());
            };
            self.segments.current.get().into_iter().for_each(release);
            Chained::all_from(self.segments.previous.get()).for_each(release);
        }
    }

    /// Whether [`return_chain_for_good`](Self::return_chain_for_good) would leave nothing behind.
    #[inline(always)]
    pub(crate) fn has_only_a_chain(&self) -> bool {
        self.membership.family().is_none()
            & self.destructors.is_empty()
            & self.segments.oversize.has_no_table()
            & !self.is_watched()
    }
}
