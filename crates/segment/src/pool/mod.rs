mod bins;
mod borrowed;
mod demand;
mod fence;
mod lending;
mod local;
mod shared;

use core::ptr::NonNull;

use self::lending::rounded;
use self::local::ThreadCache;
use self::shared::SOURCE;
pub use self::shared::pooled;
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, asan, resize_by_copy};

/// The default provider: the process's one pool of segments, with a cache for each thread.
///
/// A region of up to 500 kB whose segments are in its thread's cache takes no lock, system call or
/// page fault. Beyond 640 KiB for each thread, the pool keeps only as much as the program has freed
/// and asked for again four times, and at most 64 MiB or [another limit](Self::set_cache_limit).
/// The rest goes back to the system at once, so that the heap can have it. When a thread exits, its
/// cache passes to the other threads.
///
/// ```
/// # use regionscope_segment::{PoolProvider, Refusal, SegmentProvider, SegmentSize};
/// let provider = PoolProvider;
/// for _job in 0..10 {
///     let segment = provider.acquire(SegmentSize::at_least(4096).unwrap())?;
///     // SAFETY: the segment came from this provider, and nothing uses it.
///     unsafe { provider.release(segment) };
/// }
/// assert_eq!((provider.usage().current(), provider.usage().unreturned()), (4096, 0));
///
/// provider.trim();
/// assert_eq!(provider.usage().current(), 0);
/// # Ok::<(), Refusal>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PoolProvider;

impl PoolProvider {
    /// Gives the system every cached segment, those in other threads' caches included.
    ///
    /// Reaching those takes Linux's `membarrier` call. Where a sandbox refuses it, they are left. In
    /// one that kills the process instead, set a cache limit of 0 before other threads start.
    pub fn trim(&self) {
        shared::trim();
    }

    /// Sets the most bytes that the pool keeps for reuse, and gives the system what is over that.
    ///
    /// Raise it above the default of 64 MiB if a program fills and frees more, again and again.
    ///
    /// ```
    /// # use regionscope_segment::PoolProvider;
    /// PoolProvider.set_cache_limit(256 << 20);
    /// ```
    pub fn set_cache_limit(&self, bytes: usize) {
        shared::set_limit(bytes);
    }

    /// Sets whether new segments may use Linux's huge pages, here and in a
    /// [`SystemProvider`](crate::SystemProvider). By default they may.
    ///
    /// A region gets them once it holds 40 MiB, so the untouched end of its last one adds a
    /// twentieth at most. If the process has huge pages already, as it does on mimalloc, its largest
    /// region gets them from 2 MiB on. They are used only where base pages are 4 kB.
    pub fn set_huge_pages(&self, allowed: bool) {
        #[cfg(unix)]
        crate::os::huge::ARE_ALLOWED.store(allowed, core::sync::atomic::Ordering::Relaxed);
        #[cfg(not(unix))]
        let _ = allowed;
    }
}

#[inline(always)]
pub(crate) fn cached(size: SegmentSize) -> Option<Segment> {
    // SAFETY: `start` begins an unused segment of at least `size` bytes.
    ThreadCache::pop(size).map(|start| unsafe { Segment::new(start, size) })
}

#[inline(always)]
fn acquire(size: SegmentSize, filled: usize) -> Result<Segment, Refusal> {
    // SAFETY: `start` begins an unused segment of at least `size` bytes.
    let shared =
        || lending::acquire(size, filled).map(|start| unsafe { Segment::new(start, size) });
    cached(size).or_else(shared).ok_or(Refusal::OutOfMemory)
}

// SAFETY: a segment is either lent out or in one cache. It is memory of `SOURCE`, or a block
// in the list of borrowed ones. Its size is rounded up, and
// `acquire` and `release` find the same rounded size from the one that was asked for.
unsafe impl SegmentProvider for PoolProvider {
    #[inline]
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        acquire(size, 0)
    }

    fn acquire_to_fill(&self, size: SegmentSize, filled: usize) -> Result<Segment, Refusal> {
        acquire(size, filled)
    }

    #[inline]
    unsafe fn release(&self, segment: Segment) {
        // SAFETY: the caller's promise is passed on, and only one of the two keeps the segment.
        unsafe {
            if !ThreadCache::push(segment.start(), segment.size()) {
                lending::release(segment);
            }
        }
    }

    unsafe fn resize(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let old = segment.size();
        // SAFETY: a segment has all the bytes of its rounded size, and is replaced by the new one.
        // The caller's promise is passed on.
        unsafe {
            #[cfg_attr(not(unix), expect(unused_mut, reason = "only mappings are resized"))]
            let mut whole = Segment::new(segment.start(), rounded(old));
            let is_resized = whole.size() == rounded(size);
            #[cfg(unix)]
            let is_resized = is_resized || lending::resize(&mut whole, rounded(size));
            if !is_resized {
                return resize_by_copy(self, segment, size);
            }
            asan::unpoison(whole.start(), size.bytes());
            *segment = whole.with_size(size);
        }
        lending::count_lent(size.bytes().wrapping_sub(old.bytes()));
        true
    }

    unsafe fn zero(&self, start: NonNull<u8>, len: usize) {
        // SAFETY: any other segment is memory of `SOURCE`, and the caller's promise is passed on.
        unsafe {
            match lending::may_be_borrowed(start) {
                true => start.write_bytes(0, len),
                false => SOURCE.zero(start, len),
            }
        }
    }

    fn usage(&self) -> ProviderUsage {
        shared::usage()
    }
}
