//! Segments that check themselves.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use regionscope_segment::{Refusal, Segment, SegmentProvider, SegmentSize};

pub(crate) const KB: usize = 1 << 10;
pub(crate) const MB: usize = 1 << 20;

pub(crate) fn size(bytes: usize) -> SegmentSize {
    SegmentSize::at_least(bytes).unwrap()
}

/// Current, peak, total and unreturned, in kB.
pub(crate) fn figures(provider: &impl SegmentProvider) -> [usize; 4] {
    let usage = provider.usage();
    [usage.current(), usage.peak(), usage.total(), usage.unreturned()].map(|bytes| {
        assert_eq!(bytes as usize % Segment::ALIGN, 0);
        bytes as usize / KB
    })
}

/// A segment with a stamp of its own at both ends of every page. On drop it checks the stamps,
/// which any overlapping segment would have overwritten, and releases the segment.
pub(crate) struct Loan<'p> {
    provider: &'p dyn SegmentProvider,
    segment: ManuallyDrop<Segment>,
    stamp: u64,
}

impl<'p> Loan<'p> {
    pub(crate) fn new(provider: &'p dyn SegmentProvider, bytes: usize) -> Self {
        Self::try_new(provider, bytes).unwrap()
    }

    pub(crate) fn try_new(
        provider: &'p dyn SegmentProvider,
        bytes: usize,
    ) -> Result<Self, Refusal> {
        static STAMPS: AtomicU64 = AtomicU64::new(1);
        let segment = ManuallyDrop::new(provider.acquire(size(bytes))?);
        assert_eq!(segment.size(), size(bytes));
        assert_eq!(segment.start().addr().get() % Segment::ALIGN, 0);
        let loan = Self { provider, segment, stamp: STAMPS.fetch_add(1, Relaxed) };
        // SAFETY: the places are aligned words of a segment that this loan owns.
        loan.places().for_each(|place| unsafe { place.write(loan.stamp) });
        Ok(loan)
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.segment.start().as_ptr()
    }

    fn places(&self) -> impl Iterator<Item = *mut u64> {
        let pages = (0..self.segment.size().bytes()).step_by(Segment::ALIGN);
        let offsets = pages.flat_map(|page| [page, page + Segment::ALIGN - size_of::<u64>()]);
        offsets.map(|offset| self.start().wrapping_add(offset).cast())
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // SAFETY: `try_new` wrote these places.
        assert!(self.places().all(|place| unsafe { place.read() } == self.stamp), "overlap");
        // SAFETY: the segment came from this provider, and the field is not used again.
        unsafe { self.provider.release(ManuallyDrop::take(&mut self.segment)) };
    }
}
