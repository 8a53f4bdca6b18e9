use crate::os::heap;
#[cfg(maps)]
use crate::os::{large, lsan, pages::Pages, pages::whole_pages};
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// A smaller segment is not worth a system call and a page fault each time.
#[cfg(maps)]
const LEAST_MAPPED: usize = 64 << 10;

/// Takes every segment from the system and gives it straight back.
///
/// On Unix, segments of 64 KiB and more are mapped. All others come from the global allocator.
///
/// ```
/// # use regionscope_segment::{Refusal, SegmentProvider, SegmentSize, SystemProvider};
/// let provider = SystemProvider::new();
/// let segment = provider.acquire(SegmentSize::at_least(5000).unwrap())?;
/// assert_eq!(provider.usage().current(), 8192);
///
/// // SAFETY: the segment came from this provider, and nothing uses it.
/// unsafe { provider.release(segment) };
/// assert_eq!((provider.usage().current(), provider.usage().peak()), (0, 8192));
/// # Ok::<(), Refusal>(())
/// ```
#[derive(Debug, Default)]
pub struct SystemProvider {
    counter: UsageCounter,
}

impl SystemProvider {
    /// A provider that holds nothing yet.
    pub const fn new() -> Self {
        Self { counter: UsageCounter::new() }
    }
}

// SAFETY: each segment is a heap block or a run of pages of its own, freed only by `release`. Its size
// tells which.
unsafe impl SegmentProvider for SystemProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.acquire_to_fill(size, 0)
    }

    fn acquire_to_fill(&self, size: SegmentSize, _filled: usize) -> Result<Segment, Refusal> {
        let segment = match size.bytes() {
            #[cfg(maps)]
            LEAST_MAPPED.. => large::allocate(whole_pages(size), _filled, self.counter.bytes())
                .map(|whole| {
                    lsan::scan(Pages::of(&whole));
                    // SAFETY: the pages have at least `size` bytes.
                    unsafe { Segment::new(whole.start(), size) }
                }),
            _ => heap::allocate(size),
        };
        segment.inspect(|_| self.counter.add(size)).ok_or(Refusal::OutOfMemory)
    }

    unsafe fn release(&self, segment: Segment) {
        let size = segment.size();
        self.counter.sub(size);
        // SAFETY: `acquire` took a segment of this size from there, and the caller is done with it.
        unsafe {
            #[cfg(maps)]
            if size.bytes() >= LEAST_MAPPED {
                let whole = Segment::new(segment.start(), whole_pages(size));
                lsan::stop_scanning(Pages::of(&whole));
                return large::free(whole);
            }
            heap::free(segment);
        }
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
