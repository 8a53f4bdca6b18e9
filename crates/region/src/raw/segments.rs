//! Taking segments from the provider, chaining them, and giving them back.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ptr::NonNull;

use regionscope_segment::{
    Segment, SegmentProvider, SegmentSize, asan, default_provider, resize_by_copy,
};
use regionscope_tally::uncounted;

use super::chain::{Chained, HEADER, LARGEST};
use super::growth::{DOUBLINGS, HUGE, SHORT_TAIL};
use super::oversize::Oversize;
use super::{WORD, unlikely};
use crate::Region;
use crate::accounting::before_segment;
use crate::error::AllocErr;

/// The segments that one region holds.
pub(crate) struct Segments {
    /// The newest chained segment, which the cursor is in.
    pub(super) current: Cell<Option<Chained>>,
    /// The one before it, whose header leads to the others.
    previous: Cell<Option<Chained>>,
    chained: Cell<u32>,
    bytes: Cell<usize>,
    /// How often the size of the next chained one has doubled.
    pub(super) doublings: Cell<u8>,
    /// Whether the only one was kept over a reset, and no value in it has a destructor.
    pub(super) is_kept: Cell<bool>,
    pub(super) oversize: Oversize,
}

impl Segments {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self {
            current: Cell::new(None),
            previous: Cell::new(None),
            chained: Cell::new(0),
            bytes: Cell::new(0),
            doublings: Cell::new(0),
            is_kept: Cell::new(false),
            oversize: Oversize::new(),
        }
    }

    /// The address just past the current one, or 0.
    pub(crate) fn end(&self) -> usize {
        self.current.get().map_or(0, |current| current.start.addr().get() + current.bytes())
    }

    /// The bytes of all their headers.
    #[inline]
    pub(crate) fn headers(&self) -> usize {
        self.chained.get() as usize * HEADER
    }

    /// The size of them all, oversize ones included.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes.get()
    }
}

impl Region {
    /// Moves the cursor to a new segment with at least `capacity` free bytes.
    pub(crate) fn start_segment(&self, capacity: usize) -> Result<(), AllocErr> {
        self.catch_up();
        self.next_segment(capacity.saturating_add(HEADER), capacity).map(|next| self.chain(next))
    }

    /// Takes the segment that is to be chained next, with at least `needed` bytes.
    pub(super) fn next_segment(
        &self,
        needed: usize,
        requested: usize,
    ) -> Result<Segment, AllocErr> {
        if needed > LARGEST {
            return Err(AllocErr::too_large(self, requested));
        }
        let wanted = self.next_size(needed);
        let segment = self.acquire(needed, Some(wanted), requested)?;
        if needed <= HUGE {
            self.grow_past(wanted);
        }
        Ok(segment)
    }

    /// The segment that the slow path would chain for a small block of `size` bytes that finds its own
    /// full, if there is no limit or provider to ask and the thread has it at hand.
    #[inline(always)]
    pub(super) fn next_cached_segment(&self, size: usize) -> Option<Segment> {
        let mut doublings = 0;
        let wanted = || {
            let is_small = (1..=SHORT_TAIL - HEADER).contains(&size);
            if !is_small
                || self.cursor.get().addr().get() + size <= self.end.get()
                || self.is_constrained()
            {
                return None;
            }
            if self.can_rewind() {
                unlikely();
                // The slow path gives up a kept segment that is unused, and figures must not depend on the cache.
                if self.has_unused_kept_segment() {
                    return None;
                }
                self.forget_segment_is_kept();
            }
            doublings = self.next_doublings(HEADER + size);
            Some(doublings.into()).filter(|_| doublings < DOUBLINGS)
        };
        // SAFETY: the closure only uses fields of the region.
        let segment = unsafe { default_provider().cached(wanted) }?;
        asan::poison(segment.start(), segment.size().bytes());
        self.segments.bytes.update(|bytes| bytes + segment.size().bytes());
        self.segments.doublings.set(doublings + 1);
        Some(segment)
    }

    /// Moves the cursor to the start of a new segment, with the fast path closed.
    #[inline(always)]
    pub(super) fn chain(&self, segment: Segment) {
        let header = segment.start();
        // SAFETY: the cursor moves at once, and moves on before the region gives the segment up.
        unsafe {
            if self.is_watched() {
                unlikely();
                self.seal_lease();
                self.cursor.set(self.link(segment));
            } else {
                self.cursor.move_to_header(header, self.link(segment), 0);
            }
        }
    }

    /// Makes a new segment the current one, and returns its first free byte.
    ///
    /// # Safety
    ///
    /// The caller must move the cursor there at once. This overwrites the header that it may be kept in.
    #[inline(always)]
    pub(super) unsafe fn link(&self, segment: Segment) -> NonNull<u8> {
        let (segments, start) = (&self.segments, segment.start());
        asan::unpoison(start, HEADER);
        // SAFETY: the smallest segment is larger than a header.
        let (left, cursor) = (self.cursor.get(), unsafe { start.add(HEADER) });
        self.origin.set(cursor.addr().get().wrapping_sub(self.bytes_allocated()));
        self.end.set(start.addr().get() + segment.size().bytes());
        segments.chained.update(|chained| chained + 1);
        if let Some(older) = segments.current.replace(Some(Chained::new(segment))) {
            // SAFETY: the region holds that segment, and the cursor is about to leave it.
            segments.previous.set(Some(unsafe { older.left_at(left, segments.previous.get()) }));
        }
        cursor
    }

    /// Takes the cursor out of its lease, with the fast path closed.
    #[inline(always)]
    pub(crate) fn keep_cursor_in_header(&self) {
        match self.segments.current.get() {
            // SAFETY: the cursor moves on before the region links this segment or gives it up.
            Some(current) => unsafe {
                self.cursor.move_to_header(current.start, self.cursor.get(), 0)
            },
            None => self.cursor.move_to_nowhere(),
        }
    }

    /// The part of each segment that has been handed out: the newest chained one first, and the
    /// oversize ones last.
    pub(crate) fn used_parts(&self) -> Vec<NonNull<[u8]>> {
        let free = self.segments.end().saturating_sub(self.cursor.get().addr().get());
        // SAFETY: nothing gives a segment up meanwhile.
        let all =
            unsafe { Chained::all(self.segments.current.get(), self.segments.previous.get()) };
        let mut parts = Vec::from_iter(all.enumerate().map(|(index, chained)| {
            let unused = if index == 0 { free } else { chained.tail() };
            // SAFETY: the header is within the segment.
            let start = unsafe { chained.start.add(HEADER) };
            NonNull::slice_from_raw_parts(start, chained.bytes() - HEADER - unused)
        }));
        self.segments.oversize.add_blocks_to(&mut parts);
        parts.retain(|part| !part.is_empty());
        parts.iter().for_each(|part| asan::unpoison(part.cast(), part.len()));
        parts
    }

    /// Takes a segment of at least `needed` bytes. One that is to be chained has the `wanted` size, if
    /// limits and the provider allow.
    #[inline(never)]
    pub(super) fn acquire(
        &self,
        needed: usize,
        wanted: Option<SegmentSize>,
        requested: usize,
    ) -> Result<Segment, AllocErr> {
        let pages =
            SegmentSize::at_least(needed).ok_or_else(|| AllocErr::too_large(self, requested))?;
        // A wanted size below a page holds what is needed.
        let least = wanted.filter(|size| size.bytes() < Segment::ALIGN).unwrap_or(pages);
        let wanted = wanted.map_or(0, SegmentSize::bytes);
        let filled = if needed < wanted { self.segments.bytes() } else { 0 };
        let note = |error: &AllocErr| self.note_refusal(error);
        let mut wanted = wanted.min(self.room(least.bytes(), requested).inspect_err(note)?);
        before_segment(requested);
        let segment = loop {
            let whole = SegmentSize::at_least(wanted - wanted % Segment::ALIGN);
            let size = whole.filter(|_| wanted > least.bytes()).unwrap_or(least);
            let outcome = match self.provider() {
                Some(provider) => uncounted(|| provider.acquire_to_fill(size, filled)),
                None => default_provider().acquire_to_fill(size, filled),
            };
            match outcome {
                Ok(segment) => break segment,
                Err(_) if size > least => wanted /= 2,
                Err(cause) => {
                    return Err(AllocErr::from_provider(self, requested, cause)).inspect_err(note);
                }
            }
        };
        asan::poison(segment.start(), segment.size().bytes());
        self.count_segment_bytes(segment.size().bytes().cast_signed());
        Ok(segment)
    }

    #[inline(always)]
    fn count_segment_bytes(&self, change: isize) {
        self.segments.bytes.update(|bytes| bytes.wrapping_add_signed(change));
        self.count_against_limits(change);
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
            self.count_segment_bytes(new.cast_signed() - old.cast_signed());
        }
        is_resized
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
        self.count_segment_bytes(-size.cast_signed());
        // SAFETY: a region's provider never changes, so the segment came from this one.
        unsafe {
            match self.provider() {
                Some(provider) => uncounted(|| provider.release(segment)),
                None => default_provider().release(segment),
            }
        }
    }

    /// Empties the region. If it `will_be_reused`, it may keep the newest segment that is not too large.
    ///
    /// # Safety
    ///
    /// No block of this region may be used again, and it must have no account. Only a usable region may be
    /// reused, since keeping a segment follows the pointer to the root.
    #[inline(always)]
    pub(crate) unsafe fn return_segments(&self, will_be_reused: bool) {
        self.forget_segment_is_kept();
        self.cursor.move_to_nowhere();
        self.end.set(0);
        self.origin.set(WORD);
        self.left_behind.set(0);
        self.packed_end.set(0);
        self.segments.chained.set(0);
        self.restart_growth();
        // SAFETY: the caller is done with every block.
        unsafe { self.return_oversize() };
        let (current, previous) = (self.segments.current.take(), self.segments.previous.take());
        let mut most_to_keep =
            if will_be_reused && current.is_some() { self.most_to_keep() } else { 0 };
        // SAFETY: the segments have left the list, the caller is done with their blocks, and the cursor
        // is out of them. Each is given up only once it has been yielded.
        unsafe {
            for chained in Chained::all(current, previous) {
                if chained.bytes() <= most_to_keep {
                    most_to_keep = 0;
                    self.keep(chained.into_segment());
                } else {
                    self.return_segment(chained.into_segment());
                }
            }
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
            let all = Chained::all(self.segments.current.get(), self.segments.previous.get());
            default_provider().release_all(all.map(|chained| {
                asan::unpoison(chained.start, chained.bytes());
                chained.into_segment()
            }));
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
