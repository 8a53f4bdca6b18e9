use std::io::{self, Write};

use crate::os::{lsan, pages::Pages};
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// A provider for debugging, on Unix: touching a released segment faults.
///
/// It catches raw pointers that outlive a reset or a region. Released memory goes back to the
/// system, but its addresses are never reused, even after the provider is dropped.
///
/// Each run of live segments between released ones costs two mappings, and Linux allows a process
/// 65,530 (`vm.max_map_count`). At that limit requests are refused as out of memory. A segment that
/// cannot be sealed gets a warning on standard error, and stays counted as unreturned.
///
/// ```
/// # use regionscope_segment::{GuardedProvider, Refusal, SegmentProvider, SegmentSize};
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
        let pages = Pages::map(size.bytes()).ok_or(Refusal::OutOfMemory)?;
        pages.advise_huge(false);
        lsan::scan(pages);
        self.counter.add(size);
        // SAFETY: the mapping is new, page-aligned and at least `size` bytes long.
        Ok(unsafe { Segment::new(pages.start, size) })
    }

    unsafe fn release(&self, segment: Segment) {
        let pages @ Pages { start, len } = Pages::of(&segment);
        // SAFETY: the caller promises that `acquire` mapped the segment, and that it is unused.
        if unsafe { pages.seal() } {
            lsan::stop_scanning(pages);
            return self.counter.sub(segment.size());
        }
        // Unlike `eprintln!`, this cannot panic.
        _ = writeln!(
            io::stderr(),
            "regionscope: warning: the {len} bytes at {start:p} could not be sealed, so a use after \
             their release will go unnoticed; the process may have too many mappings"
        );
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
