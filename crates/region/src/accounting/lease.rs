//! A stretch of a segment that the fast path may use without telling the profiler.
//!
//! The slow path *opens* a lease, and the profiler lists it with the calling thread. When that thread
//! next opens or closes a scope, it *ends* the lease: it closes the fast path, and charges how far the
//! cursor has moved. So the profiler pays nothing for each request, and nothing for an idle region.
//!
//! Nothing tells the profiler when a region moves to another thread. So it can *tie* a lease to its
//! thread: the fast path finds it closed, and a second test lets only that thread through.
//!
//! Another thread may also end a lease, as `take_report` does. The thread that has the region may then be in
//! the middle of a request:
//!
//! ```text
//! the thread that ends the lease              the thread that has the region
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

/// The words that a region shares with the profiler. They fill one cache line, and are never freed.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Lease {
    pub(super) bounds: Bounds,
    /// The limit of a tied lease, whose `bounds` have 0.
    pub(super) tied_limit: AtomicUsize,
    /// The address at which the stretch starts, and its length.
    start: AtomicUsize,
    length: AtomicUsize,
    /// The last block may be taken back without a word, as long as the cursor stays at or above this.
    floor: AtomicUsize,
    /// The highest cursor before such a release, and the bytes of them all.
    highest: AtomicUsize,
    released: AtomicUsize,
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
        let [tied_limit, start, length, floor, highest, released] = [0; 6].map(AtomicUsize::new);
        Self { bounds, tied_limit, start, length, floor, highest, released }
    }

    /// Only the thread that has the region may call this, with a `stop` in the current segment. It must
    /// hold the lock under which the lease is ended.
    #[inline(always)]
    pub(super) fn open(&self, start: usize, stop: usize, allows_releases: bool) {
        self.start.store(start, Ordering::Relaxed);
        self.length.store(stop.wrapping_sub(start), Ordering::Relaxed);
        self.floor.store(if allows_releases { start } else { usize::MAX }, Ordering::Relaxed);
        self.highest.store(start, Ordering::Relaxed);
        self.released.store(0, Ordering::Relaxed);
        self.bounds.limit.store(stop, Ordering::Relaxed);
    }

    /// Ties a lease that has just been opened, under the same lock.
    #[inline(always)]
    pub(super) fn tie(&self, stop: usize) {
        self.bounds.limit.store(0, Ordering::Relaxed);
        self.tied_limit.store(stop, Ordering::Relaxed);
    }

    /// Notes that the cursor is about to move back by `bytes`, and says whether that is all it takes. The caller must
    /// have found the fast path open.
    #[inline(always)]
    pub(super) fn release(&self, cursor: usize, bytes: usize) -> bool {
        let Self { floor, highest, released, .. } = self;
        if cursor > highest.load(Ordering::Relaxed) {
            highest.store(cursor, Ordering::Relaxed);
        }
        let is_inside = cursor - bytes >= floor.load(Ordering::Relaxed);
        if is_inside {
            released.store(released.load(Ordering::Relaxed).wrapping_add(bytes), Ordering::Relaxed);
        }
        is_inside
    }

    /// Has the stretch stop at the `cursor`, which may then go anywhere but back. Only the thread that
    /// has the region may call this.
    #[inline(always)]
    pub(super) fn seal(&self, cursor: usize) {
        self.close_fast_path();
        let live = cursor.wrapping_sub(self.start.load(Ordering::Relaxed));
        if live < self.length.load(Ordering::Relaxed) {
            self.length.store(live, Ordering::Relaxed);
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
        let live = cursor.wrapping_sub(start).min(self.length.load(Ordering::Relaxed));
        let most = self.highest.load(Ordering::Relaxed).wrapping_sub(start).max(live);
        LeaseUse { live, most, released: self.released.load(Ordering::Relaxed) }
    }

    /// Sends the region's next request or release to the slow path. The lease stays open.
    #[inline(always)]
    pub fn close_fast_path(&self) {
        self.bounds.limit.store(0, Ordering::Relaxed);
        self.tied_limit.store(0, Ordering::Relaxed);
    }

    /// Ends the open lease. The caller must charge the result, and forget the lease.
    #[inline(always)]
    pub fn end(&self) -> LeaseUse {
        self.close_fast_path();
        self.peek()
    }
}
