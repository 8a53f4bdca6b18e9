//! How a thread that has left the short path reaches the profiler.

#![forbid(unsafe_code)]

use core::sync::atomic::{Ordering::SeqCst, fence};

use once_cell::race::OnceRef;

use crate::event::{Block, Origin, RegionEvent, Request, SpaceChange};
use crate::tally::Tally;

/// The profiler's side. Each function is given the calling thread's tally, runs uncounted, and must
/// not unwind.
#[derive(Debug)]
pub struct Observer {
    /// Hears that a large request is about to be made: its size, and how many of those bytes are new.
    pub large_request: fn(&'static Tally, usize, usize),
    /// Hears that the heap has refused a request of this size.
    pub refusal: fn(usize),
    /// Counts a heap request that reached a stop, and sets the next stop.
    pub heap_request: fn(&'static Tally, &Request),
    /// The same for a region, with its name and its new space. It says whether it took a sample.
    pub region_request: fn(&'static Tally, Block, Option<&str>, &SpaceChange) -> bool,
    /// Counts a free of this many bytes, and sets the next stop. The address comes with it if the
    /// block may have been sampled.
    pub free: fn(&'static Tally, Origin, usize, Option<usize>),
    /// Moves any samples of the heap block at the first address to the second.
    pub move_samples: fn(&'static Tally, usize, usize),
    /// Hears from a region, which has a name unless it is a root.
    pub region: fn(&'static Tally, Option<&str>, RegionEvent<'_>),
    /// Hears that the thread is about to hand its tally on.
    pub thread_ends: fn(&'static Tally),
}

/// A request is large if it adds more bytes than this. Stops must be no further apart.
pub(crate) const LARGE: usize = 16 << 10;

static OBSERVER: OnceRef<'static, Observer> = OnceRef::new();

/// Sets the process's observer. Only the first call has an effect.
pub fn set_observer(observer: &'static Observer) {
    _ = OBSERVER.set(observer);
    fence(SeqCst);
}

#[inline]
pub(crate) fn observer() -> Option<&'static Observer> {
    OBSERVER.get()
}

/// The observer, for a thread that has reached a stop. If there is none, it will not stop again.
pub(crate) fn observer_at_stop(tally: &Tally) -> Option<&'static Observer> {
    observer().or_else(|| {
        tally.never_stop();
        // A profile that starts just now may have set a stop, which the line above has overwritten.
        // The two fences make sure that its observer is then seen here.
        fence(SeqCst);
        observer()
    })
}
