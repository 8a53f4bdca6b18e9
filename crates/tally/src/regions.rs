//! What regions tell the tally.
//!
//! A root can move, so nothing can poll the regions of a thread. Instead, on a thread that a profile
//! counts, regions keep their fast path closed and report each request here.

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "std"), expect(unused_variables, reason = "there is no tally"))]

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::event::{Block, RegionEvent, SpaceChange};
#[cfg(feature = "std")]
use crate::{
    event::{Origin, Request},
    local::ready_tally,
    observer::{LARGE, observer},
    tally::NO_STAMP,
    thread::{count_free_at_stop, counting_tally, pause_counting, tell_observer},
};

/// Says which profiles count a thread's regions. It changes when one starts or ends there, which is
/// how a region learns that it has to look again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(i64);

impl Stamp {
    /// The stamp of a region that no profile counts. No thread ever has it.
    pub const NONE: Self = Self(0);

    /// The id of the newest of the profiles.
    pub fn newest_profile(self) -> u64 {
        self.0.cast_unsigned() >> 1
    }

    /// Whether any of them wants bytes by type.
    #[inline(always)]
    pub fn has_census(self) -> bool {
        self.0 & 1 != 0
    }

    /// Whether the calling thread is ready to count, and has this stamp.
    #[inline(always)]
    pub fn is_current(self) -> bool {
        #[cfg(feature = "std")]
        return ready_tally().stamp.get() == self.0;
        #[cfg(not(feature = "std"))]
        false
    }

    /// The calling thread's stamp, if a profile counts its regions.
    pub fn of_thread() -> Option<Self> {
        #[cfg(feature = "std")]
        if may_be_counted() {
            let tally = counting_tally()?;
            if tally.stamp.get() == NO_STAMP {
                // A new thread joins the process's profile at its first stop.
                count_free(0);
            }
            return Some(tally.stamp.get()).filter(|&stamp| stamp != NO_STAMP).map(Self);
        }
        None
    }
}

static PROFILES: AtomicUsize = AtomicUsize::new(0);

/// Whether there is any profile in the process. While there is none, a region asks nothing more.
#[inline(always)]
pub fn may_be_counted() -> bool {
    cfg!(feature = "std") && PROFILES.load(Relaxed) != 0
}

/// Notes that a profile has started.
pub fn profile_starts() {
    PROFILES.fetch_add(1, Relaxed);
}

/// Notes that a profile has ended.
pub fn profile_ends() {
    PROFILES.fetch_sub(1, Relaxed);
}

/// Counts a new block and returns true, if the short path will do.
#[inline(always)]
pub fn count_quickly(block: Block) -> bool {
    #[cfg(feature = "std")]
    return ready_tally().count_before_stop(&Request::in_region(block));
    #[cfg(not(feature = "std"))]
    true
}

/// Counts a block that [`count_quickly`] did not, and says whether it was sampled. The region's `name`
/// and `space` come with it.
#[inline]
pub fn count_slowly(block: Block, name: Option<&str>, space: &SpaceChange) -> bool {
    // Only a profile makes a region count, so there is an observer.
    #[cfg(feature = "std")]
    if let Some((tally, observer)) = counting_tally().zip(observer()) {
        let _resume = pause_counting();
        return (observer.region_request)(tally, block, name, space);
    }
    false
}

/// Counts the release of `bytes`.
#[inline(always)]
pub fn count_free(bytes: usize) {
    #[cfg(feature = "std")]
    if !ready_tally().count_free_before_stop(Origin::Region, bytes) {
        count_free_at_stop(Origin::Region, bytes, None);
    }
}

/// Tells the profiler of a request that needs a new segment, before that is taken.
#[inline(always)]
pub fn before_segment(request: usize) {
    #[cfg(feature = "std")]
    if request > LARGE && may_be_counted() {
        tell_observer(&|observer, tally| (observer.large_request)(tally, request, request));
    }
}

/// Tells the profiler what has happened to a region. A root has no `name`.
pub fn tell(name: Option<&str>, event: RegionEvent<'_>) {
    #[cfg(feature = "std")]
    if let Some((tally, observer)) = counting_tally().zip(observer()) {
        let _resume = pause_counting();
        (observer.region)(tally, name, event);
    }
}
