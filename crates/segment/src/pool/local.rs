//! One thread's cache: the warm path, which takes no lock and writes nothing shared.
//!
//! The owner uses its cache either under the pool's lock, or while it has marked it busy and found
//! it open. Another thread may use it only under the lock, after it has closed the cache and then
//! seen that it is not busy. The [`fence`]s keep the two from missing each other.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::bins::Bins;
use super::fence;
use crate::class::{CLASSES, class_bytes, class_of};
use crate::{Segment, SegmentSize};

/// A cache is never freed. When its thread exits, it waits for another.
#[repr(C, align(128))]
pub(super) struct ThreadCache {
    is_busy: AtomicBool,
    /// Changed only under the lock. Once another thread has used the cache, only the owner sets it.
    is_open: AtomicBool,
    /// The quota minus the bytes in `bins`.
    room: AtomicUsize,
    /// With `room`, the bytes lent out minus those taken back. A segment of exactly its class's size
    /// leaves this as it is. It wraps, as a segment may come back on another thread.
    lent_beyond_room: AtomicUsize,
    bins: Bins,
    /// The most bytes that `bins` may hold. This and the fields below are used only under the lock.
    pub(super) quota: Cell<usize>,
    /// The [`thread_id`] of the owner, if there is one.
    pub(super) owner: Cell<Option<usize>>,
    pub(super) older: Option<&'static Self>,
}

// SAFETY: the rule at the top of this file lets one thread at a time use the cells.
unsafe impl Sync for ThreadCache {}

/// Stands in for a thread that has no cache. It is always closed.
static NONE: ThreadCache = ThreadCache::new(None);

std::thread_local! {
    /// This is a pointer because Rust 1.88 does not let a constant hold a reference to `NONE`.
    static CURRENT: Cell<*const ThreadCache> = const { Cell::new(&raw const NONE) };

    /// Whether the thread's exit has been reported, so that it could not hand another cache on.
    pub(super) static HAS_LEFT: Cell<bool> = const { Cell::new(false) };

    /// For each class, how many segments the thread has shown a use for.
    pub(super) static WANTED: [Cell<usize>; CLASSES] = const { [const { Cell::new(0) }; CLASSES] };
}

/// Tells running threads apart, even on macOS, which resets a thread's thread-locals before it exits.
pub(super) fn thread_id() -> usize {
    #[cfg(unix)]
    // SAFETY: the call has no requirements.
    return unsafe { libc::pthread_self() } as usize;
    #[cfg(not(unix))]
    CURRENT.with(|current| ptr::from_ref(current).addr())
}

#[inline(always)]
fn current_or_none() -> &'static ThreadCache {
    // SAFETY: the pointer is only ever set from a `&'static ThreadCache`.
    unsafe { &*CURRENT.get() }
}

impl ThreadCache {
    const fn new(older: Option<&'static Self>) -> Self {
        Self {
            is_busy: AtomicBool::new(false),
            is_open: AtomicBool::new(false),
            room: AtomicUsize::new(0),
            lent_beyond_room: AtomicUsize::new(0),
            bins: Bins::new(),
            quota: Cell::new(0),
            owner: Cell::new(None),
            older,
        }
    }

    /// A new cache, unless the heap is full.
    pub(super) fn leak(older: Option<&'static Self>) -> Option<&'static Self> {
        let mut block = Vec::new();
        regionscope_tally::uncounted(|| block.try_reserve_exact(1)).ok()?;
        block.push(Self::new(older));
        block.leak().first()
    }

    /// The calling thread's cache.
    pub(super) fn current() -> Option<&'static Self> {
        Some(current_or_none()).filter(|&local| !ptr::eq(local, &NONE))
    }

    pub(super) fn set_current(local: Option<&'static Self>) {
        CURRENT.set(local.unwrap_or(&NONE));
    }

    /// Runs `change` on the calling thread's cache, if that is open.
    #[inline(always)]
    pub(super) fn if_open<R>(change: impl FnOnce(OpenCache<'_>) -> Option<R>) -> Option<R> {
        let local = current_or_none();
        local.is_busy.store(true, Relaxed);
        fence::light();
        let result = if local.is_open.load(Relaxed) { change(OpenCache(local)) } else { None };
        local.is_busy.store(false, Release);
        result
    }

    /// Adds to the room and to the bytes lent, wrapping.
    #[inline(always)]
    fn count(&self, room: usize, lent: usize) {
        let add = |to: &AtomicUsize, bytes| to.store(to.load(Relaxed).wrapping_add(bytes), Relaxed);
        add(&self.room, room);
        if lent != room {
            add(&self.lent_beyond_room, lent.wrapping_sub(room));
        }
    }

    pub(super) fn lent(&self) -> usize {
        self.room.load(Relaxed).wrapping_add(self.lent_beyond_room.load(Relaxed))
    }

    pub(super) fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Relaxed);
    }

    pub(super) fn is_busy(&self) -> bool {
        self.is_busy.load(Acquire)
    }

    /// # Safety
    ///
    /// The caller must hold the lock, and be the owner or have shut the owner out.
    pub(super) unsafe fn bins(&self) -> &Bins {
        &self.bins
    }

    /// Sets the quota, moves what is over it to `others`, and returns the old quota.
    ///
    /// # Safety
    ///
    /// As for [`bins`](Self::bins).
    pub(super) unsafe fn set_quota(&self, quota: usize, others: &Bins) -> usize {
        self.bins.spill(others, quota);
        let more = (quota - self.bins.bytes()).wrapping_sub(self.room.load(Relaxed));
        self.count(more, 0);
        self.quota.replace(quota)
    }

    /// If the owner was halfway through a change, its lists cannot be trusted, and are dropped.
    ///
    /// # Safety
    ///
    /// The owner must be gone, as it is in a forked child, and the caller must hold the lock.
    pub(super) unsafe fn abandon_change(&self) {
        if self.is_busy.swap(false, Relaxed) {
            self.bins.forget();
        }
    }
}

/// The calling thread's cache, while it is busy and open.
pub(super) struct OpenCache<'a>(&'a ThreadCache);

impl OpenCache<'_> {
    /// `class` must be that of `size`.
    #[inline(always)]
    pub(super) fn pop(&self, class: usize, size: SegmentSize) -> Option<Segment> {
        let Self(local) = self;
        let start = if class < CLASSES { local.bins.pop(class) } else { None }?;
        local.count(class_bytes(class), size.bytes());
        // SAFETY: `start` begins an unused segment of at least `size` bytes.
        Some(unsafe { Segment::new(start, size) })
    }

    /// Keeps a segment, if there is room.
    ///
    /// # Safety
    ///
    /// The pool must have lent the segment, and if there was room it must not be used again.
    #[inline(always)]
    pub(super) unsafe fn push(&self, segment: &Segment) -> Option<()> {
        let (Self(local), size) = (self, segment.size());
        let class = Some(class_of(size)).filter(|&class| class < CLASSES)?;
        local.room.load(Relaxed).checked_sub(class_bytes(class))?;
        local.count(class_bytes(class).wrapping_neg(), size.bytes().wrapping_neg());
        // SAFETY: the caller is done with a segment that the pool made for this class.
        unsafe { local.bins.push(class, segment.start()) };
        Some(())
    }
}
