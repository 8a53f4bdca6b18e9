use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter, os};

/// Takes every segment from the system and gives it straight back.
///
/// On Unix, segments of 64 KiB and more are mapped. All others come from the global allocator.
///
/// ```
/// # use regionscope_memory::{Refusal, SegmentProvider, SegmentSize, SystemProvider};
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

// SAFETY: each segment is a system allocation of its own, freed only by `release`.
unsafe impl SegmentProvider for SystemProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        os::allocate(size).inspect(|_| self.counter.add(size)).ok_or(Refusal::OutOfMemory)
    }

    unsafe fn release(&self, segment: Segment) {
        self.counter.sub(segment.size());
        // SAFETY: the caller promises that `acquire` made the segment, and that it is unused.
        unsafe { os::free(segment) }
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
