#[cfg(all(feature = "std", unix))]
use crate::class::{CLASSES, class_bytes, is_large};
use crate::os::heap;
#[cfg(all(feature = "std", unix))]
use crate::os::{large, pages, slabs};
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
    pub(crate) counter: UsageCounter,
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

    /// Takes back any run of pages that were lent in large segments, however short it is.
    ///
    /// # Safety
    ///
    /// As for [`release`](SegmentProvider::release). A block of the heap must be whole.
    #[cfg(feature = "std")]
    pub(crate) unsafe fn release_large(&self, segment: Segment) {
        #[cfg(unix)]
        if crate::os::ARE_LARGE_SEGMENTS_MAPPED {
            self.counter.sub(segment.size());
            // SAFETY: the caller's promise is passed on.
            return unsafe { large::free(segment) };
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.release(segment) }
    }

    #[cfg(all(feature = "std", unix))]
    fn maps(&self, size: SegmentSize) -> bool {
        (self.maps_all || size.bytes() > SMALL) && !cfg!(miri)
    }
}

// SAFETY: each segment is a heap block, a slot or a run of pages of its own, freed only by `release`.
// Its size tells which.
unsafe impl SegmentProvider for SystemProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.acquire_to_fill(size, 0)
    }

    fn acquire_to_fill(&self, size: SegmentSize, _filled: usize) -> Result<Segment, Refusal> {
        let segment = match size {
            #[cfg(all(feature = "std", unix))]
            _ if self.maps(size) && is_large(size) => {
                let pages = large::allocate(pages::whole_pages(size), _filled);
                // SAFETY: the pages are new, and have at least `size` bytes.
                pages.map(|pages| unsafe { pages.with_size(size) })
            }
            #[cfg(all(feature = "std", unix))]
            _ if self.maps(size) => slabs::allocate(size),
            _ => heap::allocate(size),
        };
        segment.inspect(|_| self.counter.add(size)).ok_or(Refusal::OutOfMemory)
    }

    unsafe fn release(&self, segment: Segment) {
        self.counter.sub(segment.size());
        #[cfg(all(feature = "std", unix))]
        if self.maps(segment.size()) {
            let size = segment.size();
            // SAFETY: `acquire` took a segment of this size from there, and the caller is done with it.
            return unsafe {
                match is_large(size) {
                    true => large::free(segment.with_size(pages::whole_pages(size))),
                    false => slabs::free(segment),
                }
            };
        }
        // SAFETY: `acquire` took a segment of this size from the heap, and the caller is done with it.
        unsafe { heap::free(segment) }
    }

    #[cfg(all(feature = "std", unix))]
    unsafe fn resize(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let old = segment.size();
        if !(self.maps(size) && is_large(old) && is_large(size)) {
            return false;
        }
        // SAFETY: a large segment has all the bytes of its pages, and is replaced by the new one.
        unsafe {
            let mut whole = Segment::new(segment.start(), pages::whole_pages(old));
            let new = pages::whole_pages(size);
            if new < whole.size() {
                large::free(large::split_off(&mut whole, new));
            } else if new > whole.size() && !large::lengthen(&mut whole, new) {
                return false;
            }
            *segment = whole.with_size(size);
        }
        if let Some(more) = size.beyond(old) {
            self.counter.add(more);
        } else if let Some(less) = old.beyond(size) {
            self.counter.sub(less);
        }
        true
    }

    #[cfg(all(feature = "std", unix))]
    unsafe fn zero(&self, start: core::ptr::NonNull<u8>, len: usize) {
        // SAFETY: only a large segment has so many bytes, and the caller's promise is passed on.
        unsafe {
            match len > class_bytes(CLASSES - 1) && !cfg!(miri) {
                true => pages::zero(start, len),
                false => start.write_bytes(0, len),
            }
        }
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
