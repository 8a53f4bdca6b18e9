mod bins;
#[cfg(maps)]
mod borrowed;
mod demand;
mod fence;
#[cfg(maps)]
mod large;
mod local;
mod shared;
mod source;

use core::iter;

use self::local::ThreadCache;
pub use self::shared::pooled;
use self::shared::{count_lent, lock, shrink_to_fit, take_fresh};
use self::source::rounded;
use crate::class::{CLASSES, class_of, is_large};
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
        shared::trim(true);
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
    /// region gets them early, from the heap if that has them. They are used only where base pages are 4 kB.
    pub fn set_huge_pages(&self, allowed: bool) {
        #[cfg(maps)]
        crate::os::huge::ARE_ALLOWED.store(allowed, core::sync::atomic::Ordering::Relaxed);
        #[cfg(not(maps))]
        let _ = allowed;
    }
}

/// Lends a segment that the calling thread's cache does not have.
#[cold]
fn acquire_shared(size: SegmentSize, filled: usize) -> Option<Segment> {
    let (shared, whole) = (lock()?, rounded(size));
    let filled = if size == whole { filled } else { 0 };
    let cached = if is_large(size) { None } else { shared.pop(class_of(size)) };
    let start = match cached {
        Some(start) => start,
        #[cfg(maps)]
        None if is_large(size) => large::acquire(shared, whole, filled)?.start(),
        None => take_fresh(shared, whole, filled)?.start(),
    };
    count_lent(size.bytes());
    // SAFETY: `start` begins an unused segment of at least `size` bytes.
    Some(unsafe { Segment::new(start, size) })
}

/// Takes back a segment that the calling thread's cache had no room for.
///
/// # Safety
///
/// As for [`SegmentProvider::release`].
#[cold]
unsafe fn release_shared(segment: Segment) {
    let (Some(mut shared), size) = (lock(), segment.size()) else { return };
    count_lent(size.bytes().wrapping_neg());
    // SAFETY: the segment has all the bytes of its rounded size. The caller's promise is passed on.
    unsafe {
        if is_large(size) {
            #[cfg(maps)]
            return large::release(shared, Segment::new(segment.start(), rounded(size)));
            #[cfg(not(maps))]
            {
                drop(shared);
                return source::give_back(segment, true);
            }
        }
        shared.small_demand.end_round();
        shared.push(class_of(size), segment.start());
    }
    shrink_to_fit(shared);
}

// SAFETY: a segment is either lent out or in one cache. It is memory of the source, or a block in the
// list of borrowed ones. Its size is rounded up, and `acquire` and `release` find the same rounded size
// from the one that was asked for.
unsafe impl SegmentProvider for PoolProvider {
    #[inline]
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.acquire_to_fill(size, 0)
    }

    #[inline]
    fn acquire_to_fill(&self, size: SegmentSize, filled: usize) -> Result<Segment, Refusal> {
        ThreadCache::if_open(|cache| cache.pop(class_of(size), size))
            .or_else(|| acquire_shared(size, filled))
            .ok_or(Refusal::OutOfMemory)
    }

    #[inline]
    unsafe fn release(&self, segment: Segment) {
        // SAFETY: the caller's promise is passed on, and only one of the two keeps the segment.
        unsafe {
            if ThreadCache::if_open(|cache| cache.push(&segment)).is_none() {
                release_shared(segment);
            }
        }
    }

    #[inline(always)]
    unsafe fn cached(&self, doublings: impl FnOnce() -> Option<usize>) -> Option<Segment> {
        ThreadCache::if_open(
            #[inline(always)]
            |cache| {
                let class = doublings().filter(|&class| class < CLASSES)?;
                cache.pop(class, SegmentSize::doubled(class))
            },
        )
    }

    #[inline(always)]
    unsafe fn release_all(&self, mut segments: impl Iterator<Item = Segment>) {
        // SAFETY: the caller's promise is passed on, and the cache has not kept the segments that are left.
        unsafe {
            let left =
                ThreadCache::if_open(|cache| Some(segments.find(|it| cache.push(it).is_none())));
            if let Some(first) = left.unwrap_or_else(|| segments.next()) {
                // A reference to a provider releases them one by one.
                <&Self>::release_all(&&Self, iter::once(first).chain(segments));
            }
        }
    }

    unsafe fn resize(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let old = segment.size();
        // SAFETY: a segment has all the bytes of its rounded size, and is replaced by the new one.
        // The caller's promise is passed on.
        unsafe {
            let whole = &mut Segment::new(segment.start(), rounded(old));
            let is_resized = whole.size() == rounded(size);
            #[cfg(maps)]
            let is_resized =
                is_resized || (is_large(old.min(size)) && large::resize(whole, rounded(size)));
            if !is_resized {
                return resize_by_copy(self, segment, size);
            }
            asan::unpoison(whole.start(), size.bytes());
            *segment = Segment::new(whole.start(), size);
        }
        count_lent(size.bytes().wrapping_sub(old.bytes()));
        true
    }

    #[cfg(maps)]
    unsafe fn zero(&self, start: core::ptr::NonNull<u8>, len: usize) {
        // SAFETY: the caller's promise is passed on.
        unsafe { large::zero(start, len) }
    }

    fn usage(&self) -> ProviderUsage {
        shared::usage()
    }
}
