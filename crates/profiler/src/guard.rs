//! The scope guard.

use std::fmt;

use regionscope_region::Region;

use crate::recorder::Ticket;
use crate::{Meter, Name, Profile};

/// A scope around one call of a pass. When dropped, it records what the pass allocated.
///
/// It also logs one line, at debug level and with the target `regionscope`, such as
/// `opt/warm/dce: region +12.5 kB, segments +64.0 kB`.
///
/// **Give the guard a name.** `let _ = RegionProfiler::new(..)` drops it at once, and measures
/// nothing. [`Profile::scope`] cannot be misused in that way. Where the guard's borrow of the region
/// is in the way, use [`Profile::enter`].
///
/// ```
/// # use regionscope_profiler::{Profile, RegionProfiler};
/// # use regionscope_region::Region;
/// let (profile, ir) = (Profile::new(), Region::new());
/// {
///     let _pass = RegionProfiler::new(&ir, &profile, "liveness");
///     ir.child("bits").alloc_slice_fill_copy(4096, 0u64);
/// }
/// let report = profile.report();
/// let row = report.pass(&["liveness"]).unwrap();
/// assert_eq!((row.allocated(), row.peak(), row.retained()), (32_768, 32_768, 0));
/// ```
///
/// The guard cannot outlive its region, or see it reset:
///
/// ```compile_fail,E0502
/// # use regionscope_profiler::{Profile, RegionProfiler};
/// let (profile, mut ir) = (Profile::new(), regionscope_region::Region::new());
/// let _pass = RegionProfiler::new(&ir, &profile, "restart");
/// ir.reset();
/// ```
#[must_use = "the scope ends when the guard is dropped"]
pub struct RegionProfiler<'a, M: Meter + ?Sized = Region> {
    meter: &'a M,
    profile: &'a Profile,
    /// `None` if the profile is disabled.
    ticket: Option<Ticket>,
}

impl<'a, M: Meter + ?Sized> RegionProfiler<'a, M> {
    /// Opens a scope that watches `meter`: for a region, its whole family.
    #[inline(always)]
    pub fn new(meter: &'a M, profile: &'a Profile, name: impl Name) -> Self {
        Self { meter, profile, ticket: profile.session().map(|session| session.open(meter, name)) }
    }
}

impl<M: Meter + ?Sized> Drop for RegionProfiler<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket
            && let Some(session) = self.profile.session()
        {
            session.close(ticket, self.meter.reading());
        }
    }
}

impl<M: Meter + ?Sized> fmt::Debug for RegionProfiler<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegionProfiler").finish_non_exhaustive()
    }
}
