//! One thread's running counts.

#![forbid(unsafe_code)]

use core::any::Any;
use core::sync::atomic::AtomicBool;
use std::boxed::Box;

use once_cell::race::{OnceBox, OnceRef};

use crate::count::Count;
use crate::event::{Origin, Request};

/// A stop that every count has passed already, and one that none will reach.
const AT_ONCE: i64 = i64::MIN;
const NEVER: i64 = i64::MAX;

/// The stamp of a thread that no profile counts. No region ever has it.
pub(crate) const NO_STAMP: i64 = -1;

/// The counts for blocks of one origin.
#[derive(Debug)]
pub(crate) struct Counts {
    /// A `realloc` counts here as a free and an allocation, each of the whole block.
    pub(crate) allocated: Count,
    pub(crate) freed: Count,
    /// The part of `allocated` that a `realloc` only carried over.
    pub(crate) carried: Count,
    pub(crate) requests: Count,
    /// The most bytes that were live just before a free, since the last reading.
    pub(crate) most_live: Count,
    /// A request or a free that would take its count past these leaves the short path. They are
    /// apart from the counts, so that another thread can move them.
    allocation_stop: Count,
    free_stop: Count,
}

impl Counts {
    const fn new() -> Self {
        Self {
            allocated: Count::new(0),
            freed: Count::new(0),
            carried: Count::new(0),
            requests: Count::new(0),
            most_live: Count::new(0),
            allocation_stop: Count::new(AT_ONCE),
            free_stop: Count::new(AT_ONCE),
        }
    }

    /// This is negative on a thread that frees what others allocate.
    #[inline(always)]
    pub(crate) fn live(&self) -> i64 {
        self.allocated.get().wrapping_sub(self.freed.get())
    }
}

/// The running counts of one thread, which only that thread adds to.
///
/// A tally is never freed. When its thread exits, a later thread takes it over and counts on from
/// there, so the tallies always add up to the whole process, and their number stays bounded.
#[derive(Debug)]
#[repr(C, align(128))]
pub struct Tally {
    pub(crate) heap: Counts,
    pub(crate) regions: Counts,
    /// The most bytes of both origins that were live just before a free, since the last reading.
    pub(crate) most_live: Count,
    /// A region may count on the short path only while it has this stamp too.
    pub(crate) stamp: Count,
    pub(crate) is_owned: AtomicBool,
    pub(crate) next: OnceRef<'static, Tally>,
    attachment: OnceBox<Box<dyn Any + Send + Sync>>,
}

impl Tally {
    pub(crate) const fn new() -> Self {
        Self {
            heap: Counts::new(),
            regions: Counts::new(),
            most_live: Count::new(0),
            stamp: Count::new(NO_STAMP),
            is_owned: AtomicBool::new(true),
            next: OnceRef::new(),
            attachment: OnceBox::new(),
        }
    }

    #[inline(always)]
    fn counts(&self, origin: Origin) -> &Counts {
        match origin {
            Origin::Heap => &self.heap,
            Origin::Region => &self.regions,
        }
    }

    /// Counts a request and returns true, unless it would pass the stop.
    #[inline(always)]
    pub(crate) fn count_before_stop(&self, request: &Request) -> bool {
        let counts = self.counts(request.origin);
        let allocated = counts.allocated.get().wrapping_add(request.block.size as i64);
        let is_before_stop = allocated <= counts.allocation_stop.get();
        if is_before_stop {
            counts.set_allocated(allocated, request);
        }
        is_before_stop
    }

    /// Whether a heap request of `size` bytes could be counted on the short path.
    #[inline(always)]
    pub(crate) fn is_before_stop(&self, size: usize) -> bool {
        self.heap.allocated.get().wrapping_add(size as i64) <= self.heap.allocation_stop.get()
    }

    /// Counts a request that has stopped. Only the tally's own thread may call this.
    #[inline]
    pub fn count(&self, request: &Request) {
        let counts = self.counts(request.origin);
        counts
            .set_allocated(counts.allocated.get().wrapping_add(request.block.size as i64), request);
    }

    /// Counts a free and returns true, unless it would pass the stop.
    #[inline(always)]
    pub(crate) fn count_free_before_stop(&self, origin: Origin, size: usize) -> bool {
        let counts = self.counts(origin);
        let freed = counts.freed.get();
        let is_before_stop = freed.wrapping_add(size as i64) <= counts.free_stop.get();
        if is_before_stop {
            self.add_to_freed(origin, freed, size);
        }
        is_before_stop
    }

    /// Counts a free that has stopped. Only the tally's own thread may call this.
    #[inline]
    pub fn count_free(&self, origin: Origin, size: usize) {
        self.add_to_freed(origin, self.counts(origin).freed.get(), size);
    }

    /// Levels fall only at a free, so this is where peaks are noted.
    #[inline(always)]
    fn add_to_freed(&self, origin: Origin, freed: i64, size: usize) {
        let (own, other) = match origin {
            Origin::Heap => (&self.heap, &self.regions),
            Origin::Region => (&self.regions, &self.heap),
        };
        let live = own.allocated.get().wrapping_sub(freed);
        own.most_live.raise_to(live);
        self.most_live.raise_to(live.wrapping_add(other.live()));
        own.freed.set(freed.wrapping_add(size as i64));
    }

    /// The size of all the blocks of `origin` so far. Stops are positions on this scale.
    #[inline]
    pub fn position(&self, origin: Origin) -> i64 {
        self.counts(origin).allocated.get()
    }

    /// Stops the request that passes `position`.
    #[inline]
    pub fn stop_at(&self, origin: Origin, position: i64) {
        self.counts(origin).allocation_stop.set(position);
    }

    /// Stops the free that comes after this many more `bytes` have been freed.
    #[inline]
    pub fn stop_frees_after(&self, origin: Origin, bytes: i64) {
        let counts = self.counts(origin);
        counts.free_stop.set(counts.freed.get().wrapping_add(bytes));
    }

    /// Stops the thread's next request or free.
    pub fn stop_at_once(&self) {
        self.set_stops(AT_ONCE);
    }

    /// Lets the thread count without ever stopping.
    pub fn never_stop(&self) {
        self.set_stops(NEVER);
    }

    fn set_stops(&self, stop: i64) {
        for counts in [&self.heap, &self.regions] {
            counts.allocation_stop.set(stop);
            counts.free_stop.set(stop);
        }
    }

    /// Has the thread's regions count their requests for the profiles up to the one with the id
    /// `newest`, or with `None`, for no profile. With `has_census` they report each one's type.
    pub fn count_regions_for(&self, newest: Option<u64>, has_census: bool) {
        self.stamp.set(newest.map_or(NO_STAMP, |id| (id << 1 | u64::from(has_census)) as i64));
    }

    /// What the profiler keeps for this thread, if it has attached a `T`.
    #[inline]
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachment.get()?.downcast_ref()
    }

    /// Attaches `value` for good, or drops it if another thread has been quicker.
    pub fn attach(&self, value: impl Any + Send + Sync) {
        _ = self.attachment.set(Box::new(Box::new(value)));
    }
}

impl Counts {
    /// `carried` is raised first, so that a reader on another thread never sees too many bytes.
    #[inline(always)]
    fn set_allocated(&self, allocated: i64, request: &Request) {
        if request.carried > 0 {
            self.carried.add(request.carried as i64);
        }
        self.allocated.set(allocated);
        self.requests.add(1);
    }
}
