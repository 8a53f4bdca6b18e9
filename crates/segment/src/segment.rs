use core::alloc::Layout;
use core::ptr::NonNull;

/// The size of a segment: a non-zero multiple of [`Segment::ALIGN`], at most `isize::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentSize(usize);

impl SegmentSize {
    /// The least size. Only the pool is asked for one below a page, and such a segment is aligned to
    /// its size, which is a power of two.
    #[doc(hidden)]
    pub const TINY: Self = Self(512);

    /// The smallest size that holds `bytes`, or `None` if no segment can be that large.
    #[inline]
    pub const fn at_least(bytes: usize) -> Option<Self> {
        match bytes {
            0 => Some(Self(Segment::ALIGN)),
            _ if bytes > isize::MAX as usize - (Segment::ALIGN - 1) => None,
            _ => Some(Self(bytes.next_multiple_of(Segment::ALIGN))),
        }
    }

    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> usize {
        self.0
    }

    /// The reverse of [`bytes`](Self::bytes).
    ///
    /// # Safety
    ///
    /// `bytes` must be those of some `SegmentSize`.
    #[doc(hidden)]
    #[inline]
    pub const unsafe fn from_bytes(bytes: usize) -> Self {
        Self(bytes)
    }

    /// The size `TINY` doubled so many times.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn doubled(times: usize) -> Self {
        assert!(Self::TINY.0.ilog2() as usize + times < isize::BITS as usize - 1);
        Self(Self::TINY.0 << times)
    }

    /// How much larger this is than `other`, if it is.
    pub(crate) fn beyond(self, other: Self) -> Option<Self> {
        (self > other).then(|| Self(self.0 - other.0))
    }

    /// The layout to ask an allocator for.
    #[inline]
    pub const fn layout(self) -> Layout {
        let align = if self.0 < Segment::ALIGN { self.0 } else { Segment::ALIGN };
        // SAFETY: that is a power of two, and the size is a multiple of it within `isize::MAX`.
        unsafe { Layout::from_size_align_unchecked(self.0, align) }
    }
}

/// A run of bytes that a [`SegmentProvider`](crate::SegmentProvider) has lent out.
///
/// A segment has one owner. Dropping it, where it should have been released, leaks it.
#[derive(Debug)]
#[must_use = "a segment leaks unless it is released to its provider"]
pub struct Segment {
    start: NonNull<u8>,
    size: SegmentSize,
}

// SAFETY: a segment is the only owner of plain bytes, and `&Segment` gives no access to them.
unsafe impl Send for Segment {}
// SAFETY: as for `Send`.
unsafe impl Sync for Segment {}

impl Segment {
    /// The alignment of every segment's start and size.
    pub const ALIGN: usize = 4096;

    /// Takes ownership of `size` bytes at `start`.
    ///
    /// # Safety
    ///
    /// `start` must be aligned to [`Segment::ALIGN`] and valid for reads and writes of `size`
    /// bytes, which nothing else may use until the segment is released or its provider dropped.
    #[inline]
    pub unsafe fn new(start: NonNull<u8>, size: SegmentSize) -> Self {
        debug_assert!(
            start.addr().get().is_multiple_of(size.layout().align()),
            "misaligned segment"
        );
        Self { start, size }
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// The size that was asked for.
    #[inline]
    pub fn size(&self) -> SegmentSize {
        self.size
    }
}

/// Only for mapped pages, which the system takes back in any pieces.
#[cfg(feature = "std")]
impl Segment {
    /// Leaves at most `size` bytes in this segment, and returns the rest if there is any.
    pub(crate) fn split_off(&mut self, size: SegmentSize) -> Option<Self> {
        let rest = self.size.beyond(size)?;
        self.size = size;
        Some(Self { start: self.start.map_addr(|start| start.saturating_add(size.0)), size: rest })
    }

    /// Whether `next` starts where this segment ends, and the two together are not too large.
    pub(crate) fn can_join(&self, next: &Self) -> bool {
        self.start.addr().get() + self.size.0 == next.start.addr().get()
            && SegmentSize::at_least(self.size.0 + next.size.0).is_some()
    }

    pub(crate) fn join(&mut self, next: Self) {
        assert!(self.can_join(&next));
        self.size.0 += next.size.0;
    }
}
