//! The guards that keep a pass or a unit open.

use std::fmt;
use std::sync::Arc;

use regionscope_region::Region;

use crate::meter::{Arena, ForeignLevel, Meter};
use crate::name::Name;
use crate::recording::Recording;
use crate::thread::{self, Opening, Ticket, is_process_profiled};
use crate::{ENABLED, logging};

/// Opens a scope around one call of a pass, until the guard is dropped.
///
/// It is [`Profile::pass`](crate::Profile::pass) on the running
/// [`ProcessProfile`](crate::ProcessProfile). If there is none, it costs one branch and formats no
/// name, so a library can leave its passes in.
///
/// **Give the guard a name.** `let _ = pass(..)` drops it at once, and measures nothing.
///
/// ```
/// # use regionscope_profiler::pass;
/// # let level = "hot";
/// let _pass = pass(format_args!("opt/{level}/dce"));
/// ```
#[inline(always)]
pub fn pass(name: impl Name) -> PassGuard {
    if is_process_profiled() { PassGuard::open(None, name) } else { PassGuard(None) }
}

/// Names the function or file that is being compiled, until the guard is dropped.
///
/// It is [`Profile::unit`](crate::Profile::unit) on the running
/// [`ProcessProfile`](crate::ProcessProfile), and costs one branch if there is none.
///
/// ```
/// # use regionscope_profiler::{pass, unit};
/// # let (name, instructions) = ("main", [0u8; 10]);
/// let _unit = unit(name, instructions.len() as u64);
/// let _pass = pass("liveness");
/// ```
#[inline(always)]
pub fn unit(name: impl Name, size: u64) -> UnitGuard {
    if is_process_profiled() { UnitGuard::open(None, name, size) } else { UnitGuard(None) }
}

#[inline(never)]
fn open_pass(recording: Option<&Arc<Recording>>, name: &str) -> Option<Ticket> {
    thread::open_leaf(recording, name).or_else(|| open(recording, name, Opening::Pass(None)))
}

#[inline(never)]
fn open(recording: Option<&Arc<Recording>>, name: &str, opening: Opening) -> Option<Ticket> {
    thread::open(recording, name, opening)
}

#[inline(never)]
fn close_pass(ticket: Ticket) {
    if logging::is_level_on() || thread::close_leaf(ticket).is_none() {
        close(ticket, None);
    }
}

#[inline(never)]
fn close(ticket: Ticket, level: Option<ForeignLevel>) {
    if let Some(closed) = thread::close(ticket, level, logging::may_log()) {
        logging::log(closed);
    }
}

/// An open [`pass`].
///
/// It can be held across an `.await` in a future that [`Context::wrap`](crate::Context::wrap) has
/// wrapped. If it moves to another thread in any other way, its row is marked.
#[must_use = "the pass ends when the guard is dropped"]
pub struct PassGuard(pub(crate) Option<Ticket>);

impl PassGuard {
    #[inline(always)]
    pub(crate) fn open(recording: Option<&Arc<Recording>>, name: impl Name) -> Self {
        Self(name.__read(|name| open_pass(recording, name)))
    }
}

impl Drop for PassGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some(ticket) = self.0 {
            close_pass(ticket);
        }
    }
}

/// The current [`unit`](unit()). When it is dropped, the unit around it, if any, is current again.
#[must_use = "the unit ends when the guard is dropped"]
pub struct UnitGuard(pub(crate) Option<Ticket>);

impl UnitGuard {
    #[inline(always)]
    pub(crate) fn open(recording: Option<&Arc<Recording>>, name: impl Name, size: u64) -> Self {
        Self(name.__read(|name| open(recording, name, Opening::Unit(size))))
    }
}

impl Drop for UnitGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some(ticket) = self.0 {
            close(ticket, None);
        }
    }
}

/// A scope around one call of a pass, which names the region that the pass works in.
///
/// Like every scope, it records what its thread allocates and frees until it is dropped, on the heap
/// and in any region. Naming a region adds that its whole family is counted from now on, even if it
/// was in use before the profile began. A foreign arena is read through its [`Meter`].
///
/// It also logs one line, at debug level and with the target `regionscope`, such as
/// `opt/warm/dce: region +12.5 kB, segments +64.0 kB`.
///
/// **Give the guard a name.** `let _ = RegionProfiler::new(..)` drops it at once, and measures
/// nothing. [`Profile::scope`](crate::Profile::scope) cannot be misused in that way. The guard borrows
/// its region, so a pass that resets or moves the region uses [`Profile::pass`](crate::Profile::pass).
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
#[must_use = "the scope ends when the guard is dropped"]
pub struct RegionProfiler<'a, M: Meter + ?Sized = Region> {
    meter: &'a M,
    /// `None` if the profile is disabled.
    ticket: Option<Ticket>,
}

impl<'a, M: Meter + ?Sized> RegionProfiler<'a, M> {
    #[inline(always)]
    pub(crate) fn open(meter: &'a M, recording: Option<&Arc<Recording>>, name: impl Name) -> Self {
        let open = |name: &str| match meter.reading().0 {
            Arena::Foreign(level) => open(recording, name, Opening::Pass(Some(level))),
            Arena::Family(region) => {
                open_pass(recording, name).inspect(|_| region.__count_family())
            }
        };
        Self { meter, ticket: recording.and_then(|_| name.__read(open)) }
    }
}

impl<M: Meter + ?Sized> Drop for RegionProfiler<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some(ticket) = self.ticket {
            match self.meter.reading().0 {
                Arena::Foreign(level) => close(ticket, Some(level)),
                Arena::Family(_) => close_pass(ticket),
            }
        }
    }
}

impl<M: Meter + ?Sized> fmt::Debug for RegionProfiler<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegionProfiler").finish_non_exhaustive()
    }
}

impl fmt::Debug for PassGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassGuard").finish_non_exhaustive()
    }
}

impl fmt::Debug for UnitGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnitGuard").finish_non_exhaustive()
    }
}
