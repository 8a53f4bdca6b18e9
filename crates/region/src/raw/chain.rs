//! The list of a region's chained segments, which runs through their headers.
//!
//! The header of the current segment is where the cursor is kept. So the region itself describes the
//! current segment and the one before, and a header is linked only when the cursor leaves its segment.

use core::iter;
use core::ptr::NonNull;

use regionscope_segment::{Segment, SegmentSize};

use super::Bounds;

/// The bytes at the start of each chained segment, which hold the cursor or describe the segment before.
pub(crate) const HEADER: usize = 16;

/// Every segment's size is a multiple of this.
const UNIT: usize = SegmentSize::TINY.bytes();

/// The largest segment that a header can describe: 2 TB.
pub(super) const LARGEST: usize = (u32::MAX as usize).saturating_mul(UNIT) & !(Segment::ALIGN - 1);

/// A segment in the list.
#[derive(Clone, Copy)]
pub(super) struct Chained {
    pub(super) start: NonNull<u8>,
    /// The low half is its size in units, and the high half its [`tail`](Self::tail). A load of two
    /// fields at once would have to wait for their separate stores to finish.
    sizes: u64,
}

const _: () = assert!(size_of::<Option<Chained>>() <= HEADER && size_of::<Bounds>() <= HEADER);

impl Chained {
    /// Takes over a new segment of at most [`LARGEST`] bytes.
    #[inline(always)]
    pub(super) fn new(segment: Segment) -> Self {
        Self { start: segment.start(), sizes: (segment.size().bytes() / UNIT) as u64 }
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        self.sizes as u32 as usize * UNIT
    }

    /// The bytes at its end that were still free when the cursor left it.
    pub(super) fn tail(self) -> usize {
        (self.sizes >> u32::BITS) as usize
    }

    /// Notes where the cursor is as it leaves, and links the segment to the one before. Only a short
    /// tail is ever given up.
    ///
    /// # Safety
    ///
    /// The region must hold this segment, and no longer keep its cursor in the header.
    #[inline(always)]
    pub(super) unsafe fn left_at(self, cursor: NonNull<u8>, older: Option<Self>) -> Self {
        // SAFETY: the segment is ours, aligned, and larger than a header.
        unsafe { self.start.cast().write(older) };
        let tail = self.start.addr().get() + self.bytes() - cursor.addr().get();
        Self { sizes: self.sizes | (tail as u64) << u32::BITS, ..self }
    }

    /// # Safety
    ///
    /// No copy of `self` may be used again.
    #[inline(always)]
    pub(super) unsafe fn into_segment(self) -> Segment {
        // SAFETY: `new` was given a segment with this start and size, and it has no other owner.
        unsafe { Segment::new(self.start, SegmentSize::from_bytes(self.bytes())) }
    }

    /// The `current` segment, the `previous` one, and those before that. Each header is read before its
    /// segment is yielded, so the caller may give that segment up.
    ///
    /// # Safety
    ///
    /// The region must hold each of them until it has been yielded.
    #[inline(always)]
    pub(super) unsafe fn all(
        mut current: Option<Self>,
        mut previous: Option<Self>,
    ) -> impl Iterator<Item = Self> {
        iter::from_fn(move || {
            let yielded = current?;
            // SAFETY: the cursor has left that segment, so `left_at` wrote its header.
            (current, previous) =
                (previous, previous.and_then(|it| unsafe { it.start.cast().read() }));
            Some(yielded)
        })
    }
}
