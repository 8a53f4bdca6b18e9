//! The guards that keep a pass or a unit open.

use std::fmt;
use std::thread::panicking;

use regionscope_region::Region;
use regionscope_report::internal::{Mark, Marks};

use crate::meter::{Arena, ForeignLevel, Meter};
use crate::name::Name;
use crate::shared::ProfileId;
use crate::thread::{self, Thread, Ticket, process_profile};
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
    PassGuard::open(process_profile(), name)
}

/// Opens a [`pass`] that other threads' work goes under, until the guard is dropped.
///
/// Threads with no [`Context`](crate::Context) follow the thread that started the profile. Name your
/// phases if the driver runs on another thread, or inside its own pool. From the first phase on, other
/// threads follow only the thread that is in a phase, and go under its innermost one.
///
/// ```
/// # use regionscope_profiler::phase;
/// std::thread::spawn(|| {
///     let _phase = phase("check");
///     // What a pool does now is under `check`.
/// });
/// ```
#[inline(always)]
pub fn phase(name: impl Name) -> PassGuard {
    PassGuard::open_phase(process_profile(), name)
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
    UnitGuard::open(process_profile(), name, size)
}

#[inline(never)]
fn open_pass(profile: ProfileId, name: &str) -> Option<Ticket> {
    #[cold]
    fn in_any_way(profile: ProfileId, name: &str) -> Option<Ticket> {
        thread::with(|state| state.open_pass(profile, name, false))?
    }
    if !panicking()
        && let ticket @ Some(_) = thread::if_free(|it| it.open_usual_pass(profile, name))
    {
        return ticket;
    }
    in_any_way(profile, name)
}

#[inline(never)]
fn open_phase(profile: ProfileId, name: &str) -> Option<Ticket> {
    thread::with(|state| state.open_pass(profile, name, true))?
}

#[inline(never)]
fn open_unit(profile: ProfileId, name: &str, size: u64) -> Option<Ticket> {
    thread::with(|state| state.open_unit(profile, name, size))?
}

#[inline(always)]
fn close_pass(ticket: Ticket) {
    if logging::is_level_on() { close_and_log(ticket) } else { close_quietly(ticket) }
}

#[inline(never)]
fn close_quietly(ticket: Ticket) {
    #[cold]
    fn in_any_way(ticket: Ticket) {
        if thread::with(|state| state.close_pass(ticket, Marks::default())) == Some(false) {
            let marks = Marks::from_iter([Mark::OtherThread]);
            Thread::visit_opener(ticket, |state| state.close_pass(ticket, marks));
        }
    }
    if panicking() || thread::if_usual(|usual| usual.close_pass(ticket)).is_none() {
        in_any_way(ticket);
    }
}

#[cold]
#[inline(never)]
fn close_and_log(ticket: Ticket) {
    if !ENABLED {
        return;
    }
    let describe = || thread::with(|state| state.describe(ticket.get()))?;
    let closed = logging::may_log().then(describe).flatten();
    close_quietly(ticket);
    closed.into_iter().for_each(logging::log);
}

#[inline(never)]
fn close_unit(ticket: Ticket) {
    if thread::with(|state| state.close_unit(ticket.get())) == Some(false) {
        Thread::visit_opener(ticket, |state| state.close_unit(ticket.get()));
    }
}

#[inline(never)]
fn open_watched(profile: ProfileId, name: &str, level: ForeignLevel) -> Option<Ticket> {
    let ticket = open_pass(profile, name)?;
    thread::with(|state| state.open_watch(level));
    Some(ticket)
}

#[inline(never)]
fn close_watch(ticket: Ticket, level: ForeignLevel) {
    thread::with(|state| state.close_watch(ticket.get(), level));
}

/// An open [`pass`] or [`phase`].
///
/// It can be held across an `.await` in a future that [`Context::wrap`](crate::Context::wrap) has
/// wrapped. If it moves to another thread in any other way, its row is marked.
#[must_use = "the pass ends when the guard is dropped"]
pub struct PassGuard(Option<Ticket>);

impl PassGuard {
    #[inline(always)]
    pub(crate) fn open(profile: Option<ProfileId>, name: impl Name) -> Self {
        Self(profile.and_then(|profile| name.__read(|name| open_pass(profile, name))))
    }

    #[inline(always)]
    pub(crate) fn open_phase(profile: Option<ProfileId>, name: impl Name) -> Self {
        Self(profile.and_then(|profile| name.__read(|name| open_phase(profile, name))))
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
pub struct UnitGuard(Option<Ticket>);

impl UnitGuard {
    #[inline(always)]
    pub(crate) fn open(profile: Option<ProfileId>, name: impl Name, size: u64) -> Self {
        Self(profile.and_then(|profile| name.__read(|name| open_unit(profile, name, size))))
    }
}

impl Drop for UnitGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some(ticket) = self.0 {
            close_unit(ticket);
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
    pub(crate) fn open(meter: &'a M, profile: Option<ProfileId>, name: impl Name) -> Self {
        let open = |profile: ProfileId, name: &str| match meter.reading().0 {
            Arena::Foreign(level) => open_watched(profile, name, level),
            Arena::Family(region) => {
                let ticket = open_pass(profile, name);
                region.__count_family(profile);
                ticket
            }
        };
        Self { meter, ticket: profile.and_then(|profile| name.__read(|name| open(profile, name))) }
    }
}

impl<M: Meter + ?Sized> Drop for RegionProfiler<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        if ENABLED && let Some(ticket) = self.ticket {
            if let Arena::Foreign(level) = self.meter.reading().0 {
                close_watch(ticket, level);
            }
            close_pass(ticket);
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
