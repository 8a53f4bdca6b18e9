use crate::os::heap;
#[cfg(all(feature = "std", unix))]
use crate::os::slabs;
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// A segment this small is not worth a system call and a page fault each time.
#[cfg(all(feature = "std", unix))]
const SMALL: usize = 60 << 10;

/// Takes every segment from the system and gives it straight back.
///
/// On Unix, segments of 64 KiB and more are cut from mappings. All others come from the global allocator.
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
    /// Whether even small segments come from slabs.
    #[cfg_attr(not(all(feature = "std", unix)), expect(dead_code, reason = "there are no slabs"))]
    maps_all: bool,
}

impl SystemProvider {
    /// A provider that holds nothing yet.
    pub const fn new() -> Self {
        Self { counter: UsageCounter::new(), maps_all: false }
    }

    /// The source of the pool, whose cache makes it cheap to map small segments too. Under
    /// AddressSanitizer they stay on the heap, which is where it looks for leaks and for pointers.
    #[cfg(feature = "std")]
    pub(crate) const fn for_pool() -> Self {
        Self { counter: UsageCounter::new(), maps_all: !cfg!(asan) }
    }

    #[cfg(all(feature = "std", unix))]
    pub(crate) fn maps(&self, size: SegmentSize) -> bool {
        (self.maps_all || size.bytes() > SMALL) && !cfg!(miri)
    }
}

// SAFETY: each segment is a heap block or a slot of its own, freed only by `release`. Its size
// tells which.
unsafe impl SegmentProvider for SystemProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.acquire_to_fill(size, 0)
    }

    fn acquire_to_fill(&self, size: SegmentSize, _filled: usize) -> Result<Segment, Refusal> {
        let segment = match size {
            #[cfg(all(feature = "std", unix))]
            _ if self.maps(size) => slabs::allocate(size, _filled),
            _ => heap::allocate(size),
        };
        segment.inspect(|_| self.counter.add(size)).ok_or(Refusal::OutOfMemory)
    }

    unsafe fn release(&self, segment: Segment) {
        self.counter.sub(segment.size());
        #[cfg(all(feature = "std", unix))]
        if self.maps(segment.size()) {
            // SAFETY: `acquire` cut a segment of this size from a slab, and the caller is done with it.
            return unsafe { slabs::free(segment) };
        }
        // SAFETY: `acquire` took a segment of this size from the heap, and the caller is done with it.
        unsafe { heap::free(segment) }
    }

    #[cfg(all(feature = "std", unix))]
    unsafe fn grow(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let Some(more) = size.beyond(segment.size()).filter(|_| self.maps(segment.size())) else {
            return false;
        };
        // SAFETY: the segment is from a slab, and is replaced by the longer one.
        unsafe {
            let Some(start) = slabs::lengthen(segment, size) else { return false };
            *segment = Segment::new(start, size);
        }
        self.counter.add(more);
        true
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
