//! Taking segments from the provider, chaining them, and giving them back.

use core::cell::Cell;
use core::ptr::{self, NonNull};

use regionscope_segment::{Refusal, Segment, SegmentProvider, SegmentSize, asan, default_provider};
use regionscope_tally::uncounted;

use super::growth::Growth;
use super::oversize::Oversize;
use super::{HEADER, WORD};
use crate::Region;
use crate::error::AllocErr;

/// Where the cursor points while there is no current segment.
pub(crate) const NOWHERE: NonNull<u8> = NonNull::new(ptr::without_provenance_mut(WORD)).unwrap();

/// What the header of a chained segment holds: the segment that was current before it.
type Link = Option<Segment>;

const _: () = assert!(size_of::<Link>() <= HEADER);

/// A region that holds this much asks for huge pages. Touching one byte of a huge page makes 2 MB
/// resident, and from here on that adds a tenth at most.
const HUGE_PAGES_FROM: usize = 20 << 20;

/// The segments that one region holds.
pub(crate) struct Segments {
    /// The newest chained segment, which the cursor is in.
    current: Cell<Link>,
    chained: Cell<usize>,
    bytes: Cell<usize>,
    pub(super) growth: Growth,
    pub(super) oversize: Oversize,
}

impl Segments {
    #[inline]
    pub(crate) const fn new() -> Self {
        let (current, chained, bytes) = (Cell::new(None), Cell::new(0), Cell::new(0));
        Self { current, chained, bytes, growth: Growth::new(), oversize: Oversize::new() }
    }

    /// How many are chained.
    #[inline]
    pub(crate) fn chained(&self) -> usize {
        self.chained.get()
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
        self.chain(self.acquire(needed, self.segments.growth.next_size().bytes(), requested)?);
        self.segments.growth.advance(needed);
        Ok(())
    }

    /// Makes the next segment as small as a new region's first.
    pub(crate) fn restart_growth(&self) {
        self.segments.growth.restart();
    }

    /// Moves the cursor to a new segment of the next size, if that is simple: the
    /// provider is the default, there are no limits, and the region is too small for huge pages.
    #[inline(always)]
    pub(super) fn start_next_segment(&self) -> bool {
        if self.is_constrained() || self.segments.bytes() >= HUGE_PAGES_FROM {
            return false;
        }
        let growth = &self.segments.growth;
        let Ok(segment) = default_provider().acquire(growth.next_size()) else { return false };
        self.chain(self.hold(segment));
        growth.advance(0);
        true
    }

    #[inline(always)]
    fn chain(&self, segment: Segment) {
        let segments = &self.segments;
        let (start, size) = (segment.start(), segment.size().bytes());
        asan::unpoison(start, HEADER);
        // SAFETY: the segment is new, aligned, and larger than a header, which a link fits in.
        let cursor = unsafe {
            start.cast::<Link>().write(segments.current.replace(Some(segment)));
            start.add(HEADER)
        };
        self.origin.set(cursor.addr().get().wrapping_sub(self.bytes_allocated()));
        self.cursor.set(cursor);
        self.close_fast_path();
        self.end.set(start.addr().get() + size);
        segments.chained.update(|chained| chained + 1);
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

    /// Makes one of this region's segments larger, if the limits and the provider allow.
    ///
    /// # Safety
    ///
    /// The segment may move, so older pointers into it must not be used after a success.
    pub(super) unsafe fn enlarge(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let more = size.bytes() - segment.size().bytes();
        let provider = self.provider().unwrap_or(default_provider());
        asan::unpoison(segment.start(), segment.size().bytes());
        // SAFETY: a region's provider never changes, and the caller's promise is passed on.
        let has_grown =
            self.room(more, 0).is_ok() && uncounted(|| unsafe { provider.grow(segment, size) });
        if has_grown {
            self.count_segment_bytes(more);
        }
        has_grown
    }

    /// Counts a new segment as this region's.
    #[inline(always)]
    fn hold(&self, segment: Segment) -> Segment {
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
        let will_be_filled = needed < wanted && self.segments.bytes() >= HUGE_PAGES_FROM;
        let mut wanted = wanted.min(self.room(least.bytes(), requested)?);
        regionscope_tally::regions::before_segment(requested);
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
                uncounted(|| provider.unwrap_or(default_provider()).acquire_to_fill(size))
            }
            Some(provider) => uncounted(|| provider.acquire(size)),
            None => default_provider().acquire(size),
        }
    }

    #[inline(always)]
    fn provider(&self) -> Option<&dyn SegmentProvider> {
        self.membership.family()?.provider.as_deref()
    }

    /// # Safety
    ///
    /// `segment` must be one of this region's, and its bytes must not be used again.
    #[inline(always)]
    pub(super) unsafe fn return_segment(&self, segment: Segment) {
        let size = segment.size().bytes();
        asan::unpoison(segment.start(), size);
        self.segments.bytes.update(|bytes| bytes - size);
        self.count_against_limits(-size.cast_signed());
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
    /// No block of this region may be used again.
    #[inline(always)]
    pub(crate) unsafe fn return_segments(&self, will_be_reused: bool) {
        self.forget_segment_is_kept();
        self.cursor.set(NOWHERE);
        self.close_fast_path();
        self.end.set(0);
        self.origin.set(WORD);
        self.left_behind.set(0);
        self.segments.chained.set(0);
        self.segments.growth.restart();
        // SAFETY: the caller is done with every block.
        unsafe { self.return_oversize(will_be_reused) };
        let mut next = self.segments.current.take();
        while let Some(segment) = next {
            // SAFETY: `chain` wrote the link.
            next = unsafe { segment.start().cast::<Link>().read() };
            let is_first_size = segment.size() == self.segments.growth.next_size();
            if will_be_reused && next.is_none() && is_first_size && self.may_keep_segment() {
                asan::poison(segment.start(), segment.size().bytes());
                self.chain(segment);
                self.segments.growth.advance(0);
                self.mark_segment_kept();
            } else {
                // SAFETY: the caller is done with its blocks, and the cursor is out of it.
                unsafe { self.return_segment(segment) };
            }
        }
    }
}
