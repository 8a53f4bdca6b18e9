use crate::os::unix;
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// A provider for debugging, on Unix: touching a released segment faults.
///
/// It catches raw pointers that outlive a reset or a region. Released memory goes back to the
/// system, but its addresses are never reused, even after the provider is dropped.
///
/// ```
/// # use regionscope_memory::{GuardedProvider, Refusal, SegmentProvider, SegmentSize};
/// let provider = GuardedProvider::new();
/// let segment = provider.acquire(SegmentSize::at_least(4096).unwrap())?;
/// let stale = segment.start();
/// // SAFETY: the segment came from this provider, and nothing uses it.
/// unsafe { provider.release(segment) };
///
/// // Reading `stale` now would end the process with SIGSEGV, whatever is allocated later.
/// let segment = provider.acquire(SegmentSize::at_least(4096).unwrap())?;
/// assert_ne!(segment.start(), stale);
/// # Ok::<(), Refusal>(())
/// ```
#[derive(Debug, Default)]
pub struct GuardedProvider {
    counter: UsageCounter,
}

impl GuardedProvider {
    /// A provider that holds nothing yet.
    pub const fn new() -> Self {
        Self { counter: UsageCounter::new() }
    }
}

// SAFETY: each segment is a mapping of its own, sealed only by `release`.
unsafe impl SegmentProvider for GuardedProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        unix::map(size).inspect(|_| self.counter.add(size)).ok_or(Refusal::OutOfMemory)
    }

    unsafe fn release(&self, segment: Segment) {
        self.counter.sub(segment.size());
        // SAFETY: the caller promises that `acquire` mapped the segment, and that it is unused.
        unsafe { unix::seal(segment) }
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
