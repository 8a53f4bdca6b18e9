mod bins;
mod cache;
mod class;

use core::ptr::NonNull;

use self::cache::{LOCAL, SOURCE, Shared};
use self::class::{CLASSES, class_of, size_of_class};
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize};

/// The default provider: the process's one pool of segments, with a cache for each thread.
///
/// A region whose segments are in its thread's cache takes no lock, system call or page fault.
/// The pool keeps at most 64 MiB for reuse; the rest goes back to the system, as does any segment
/// over 32 MiB. One thread caches at most 16 MiB of that, and less beside many others. When a
/// thread exits, its cache passes to the other threads.
///
/// ```
/// # use regionscope_memory::{PoolProvider, Refusal, SegmentProvider, SegmentSize};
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
    /// Gives the system every cached segment, except those in other running threads' caches.
    pub fn trim(&self) {
        _ = LOCAL.try_with(|local| local.set_quota(&mut Shared::lock(), 0));
        Shared::shrink_to(Shared::lock(), 0);
    }
}

// SAFETY: a segment is either lent out or in one bin, and is at least as large as asked for, since
// `acquire` and `release` find the same class from its size.
unsafe impl SegmentProvider for PoolProvider {
    #[inline]
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        let class = class_of(size);
        let start = if class < CLASSES
            && let Ok(Some(start)) = LOCAL
                .try_with(|local| local.bins.pop(class).inspect(|_| local.lent.add(size.bytes())))
        {
            start
        } else {
            acquire_shared(size).ok_or(Refusal::OutOfMemory)?
        };
        // SAFETY: `start` begins an unused segment of at least `size` bytes.
        Ok(unsafe { Segment::new(start, size) })
    }

    #[inline]
    unsafe fn release(&self, segment: Segment) {
        let (start, size) = (segment.start(), segment.size());
        let class = class_of(size);
        let cached = class < CLASSES
            && LOCAL
                .try_with(|local| {
                    // SAFETY: the caller is done with a segment that `acquire` made for this class.
                    unsafe { local.bins.push(class, start) };
                    local.lent.sub(size.bytes());
                    if local.is_over_quota() {
                        local.settle();
                    }
                })
                .is_ok();
        if !cached {
            // SAFETY: the caller's promise is passed on.
            unsafe { release_shared(segment) };
        }
    }

    fn usage(&self) -> ProviderUsage {
        let lent = Shared::lock().all_lent();
        SOURCE.usage().with_unreturned(lent as u64)
    }
}

#[cold]
fn acquire_shared(size: SegmentSize) -> Option<NonNull<u8>> {
    let class = class_of(size);
    let fresh = |size: SegmentSize| SOURCE.acquire(size).ok().map(|segment| segment.start());
    let take = || {
        if class >= CLASSES {
            return fresh(size);
        }
        let cached = Shared::lock().bins.pop(class);
        cached.or_else(|| fresh(size_of_class(class)))
    };
    // Memory that sits in the cache must not be the reason for a refusal.
    let start = take().or_else(|| {
        PoolProvider.trim();
        take()
    })?;
    Shared::lock().lent.add(size.bytes());
    Some(start)
}

/// Releases a segment that is too large to cache, or whose thread's cache is already gone.
///
/// # Safety
///
/// As for [`SegmentProvider::release`].
#[cold]
unsafe fn release_shared(segment: Segment) {
    let (shared, class) = (Shared::lock(), class_of(segment.size()));
    shared.lent.sub(segment.size().bytes());
    if class < CLASSES {
        // SAFETY: the caller is done with a segment that `acquire` made for this class.
        unsafe { shared.bins.push(class, segment.start()) };
        Shared::enforce_cap(shared);
    } else {
        drop(shared);
        // SAFETY: a segment of this size came from `SOURCE` as it is.
        unsafe { SOURCE.release(segment) };
    }
}
