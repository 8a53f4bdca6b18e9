//! A stretch of a segment that the fast path may use without telling the profiler.
//!
//! The slow path *opens* a lease, and the profiler lists it with the calling thread. When that thread
//! next opens or closes a scope, it *ends* the lease: it closes the fast path, and charges how far the
//! cursor has moved. So the profiler pays nothing for each request, and nothing for an idle region.
//!
//! By then the region may be on another thread, in the middle of a request:
//!
//! ```text
//! the thread that has the lease listed        the thread that has the region
//!                                             sees that the request fits
//! sets the limit to 0
//! reads the cursor, and charges that much
//!                                             moves the cursor
//!                                             next request: the slow path finds the bytes
//!                                             that the lease did not charge, and charges them
//! ```
//!
//! Neither side can harm the other. The first writes only a limit of 0, and reads only numbers. The
//! second *seals* the lease before it moves the cursor in any other way than the fast path does.

use super::{AtomicUsize, Bounds, Ordering, fence};

/// What [`Lease::charged`] holds while the lease is open.
const OPEN: usize = usize::MAX;

/// The words that a region shares with the profiler. They fill one cache line, and are never freed.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Lease {
    pub(super) bounds: Bounds,
    /// The addresses at which the stretch starts and stops.
    start: AtomicUsize,
    stop: AtomicUsize,
    /// The last block may be taken back without a word, as long as the cursor stays at or above this.
    floor: AtomicUsize,
    /// The highest cursor before such a release, and the bytes of them all.
    highest: AtomicUsize,
    released: AtomicUsize,
    /// [`OPEN`], or the live bytes that were charged when the lease ended.
    charged: AtomicUsize,
}

/// What has been done with a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeaseUse {
    /// The bytes that are still live.
    pub live: usize,
    /// The most that have been live.
    pub most: usize,
    /// The bytes that have been taken back.
    pub released: usize,
}

impl Lease {
    pub(super) fn with_bounds(bounds: Bounds) -> Self {
        let [start, stop, highest, released, charged] = [0; 5].map(AtomicUsize::new);
        Self {
            bounds,
            start,
            stop,
            floor: AtomicUsize::new(usize::MAX),
            highest,
            released,
            charged,
        }
    }

    /// Only the thread that has the region may call this, with a `stop` in the current segment.
    #[inline(always)]
    pub(super) fn open(&self, start: usize, stop: usize, allows_releases: bool) {
        self.start.store(start, Ordering::Relaxed);
        self.stop.store(stop, Ordering::Relaxed);
        self.floor.store(if allows_releases { start } else { usize::MAX }, Ordering::Relaxed);
        self.highest.store(start, Ordering::Relaxed);
        self.released.store(0, Ordering::Relaxed);
        self.charged.store(OPEN, Ordering::Relaxed);
        self.bounds.limit.store(stop, Ordering::Relaxed);
    }

    /// Notes that the cursor is about to move back by `bytes`, and says whether that is all it takes.
    #[inline(always)]
    pub(super) fn release(&self, cursor: usize, bytes: usize) -> bool {
        let is_inside = cursor - bytes >= self.floor.load(Ordering::Relaxed);
        if is_inside {
            let (highest, released) = (&self.highest, &self.released);
            if cursor > highest.load(Ordering::Relaxed) {
                highest.store(cursor, Ordering::Relaxed);
            }
            released.store(released.load(Ordering::Relaxed).wrapping_add(bytes), Ordering::Relaxed);
        }
        is_inside
    }

    /// Has the stretch stop at the `cursor`, which may then go anywhere but back. Only the thread that
    /// has the region may call this.
    #[inline(always)]
    pub(super) fn seal(&self, cursor: usize) {
        self.close_fast_path();
        let start = self.start.load(Ordering::Relaxed);
        if cursor.wrapping_sub(start) < self.stop.load(Ordering::Relaxed).wrapping_sub(start) {
            self.stop.store(cursor, Ordering::Relaxed);
        }
        fence(Ordering::Release);
    }

    /// What has been done with the open lease so far.
    #[inline(always)]
    pub fn peek(&self) -> LeaseUse {
        let start = self.start.load(Ordering::Relaxed);
        let cursor = self.bounds.cursor.load(Ordering::Relaxed).addr();
        // A cursor that has left the stretch is seen only together with the seal.
        fence(Ordering::Acquire);
        let live =
            cursor.wrapping_sub(start).min(self.stop.load(Ordering::Relaxed).wrapping_sub(start));
        let most = self.highest.load(Ordering::Relaxed).wrapping_sub(start).max(live);
        LeaseUse { live, most, released: self.released.load(Ordering::Relaxed) }
    }

    /// Sends the region's next request or release to the slow path. The lease stays open.
    #[inline(always)]
    pub fn close_fast_path(&self) {
        self.bounds.limit.store(0, Ordering::Relaxed);
        self.floor.store(usize::MAX, Ordering::Relaxed);
    }

    /// Ends the open lease. The caller must charge the result, and forget the lease.
    #[inline(always)]
    pub fn end(&self) -> LeaseUse {
        self.close_fast_path();
        let used = self.peek();
        self.charged.store(used.live, Ordering::Release);
        used
    }

    /// Whether some thread has it listed.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.charged.load(Ordering::Acquire) == OPEN
    }

    /// The live bytes that the last lease charged, once. It must have ended.
    #[inline(always)]
    pub fn take_charged(&self) -> usize {
        let charged = self.charged.load(Ordering::Acquire);
        self.charged.store(0, Ordering::Relaxed);
        charged
    }
}
