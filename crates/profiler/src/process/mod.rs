//! The profile of the whole process: its start, and its end.
//!
//! `running` and `signals` note why a report is wanted, and the `watch` decides what the `output` gets.
//! On Unix, the `keeper` thread runs the watch.

#![cfg_attr(unix, allow(unsafe_code, reason = "it works with signals, threads and descriptors"))]

mod cgroup;
mod claim;
mod descriptor;
#[cfg(unix)]
mod keeper;
mod output;
mod running;
#[cfg(unix)]
mod signals;
mod spare;
mod trail;
mod watch;

use std::fmt;
use std::ops::Deref;

use regionscope_tally::Uncounted;

use crate::ENABLED;
use crate::options::{ProfileOptions, StartError};
use crate::profile::Profile;

/// The seconds for which a thread waits for a report that is stuck, before it goes on without it.
const PATIENCE: u32 = 10;

/// A [`Profile`] that sees every thread, and that the free functions [`pass`](crate::pass) and
/// [`unit`](crate::unit()) find by themselves. It derefs to that profile.
///
/// ```
/// # use regionscope_profiler::{ProcessProfile, ProfileOptions, pass};
/// # use regionscope_region::Region;
/// # use regionscope_tally::Heap;
/// #[global_allocator]
/// static HEAP: Heap = Heap::system();
///
/// # fn main() -> Result<(), regionscope_profiler::StartError> {
/// let profile = ProcessProfile::start(ProfileOptions::new())?;
/// {
///     let _pass = pass("parse");
///     let tokens = std::hint::black_box(vec![0u32; 1000]);
///     Region::new().alloc_slice_copy(&tokens[..500]);
/// }
/// let report = profile.report();
/// let row = report.pass(&["parse"]).unwrap();
/// assert_eq!((row.allocated(), row.regions().allocated()), (6000, 2000));
/// # Ok(())
/// # }
/// ```
///
/// Only one can run at a time. It ends when it is dropped.
#[derive(Debug)]
#[must_use = "the profile ends when this is dropped"]
pub struct ProcessProfile(Profile);

impl ProcessProfile {
    /// Starts a profile with the [`ProfileOptions`] in the variable `REGIONSCOPE`, such as `on` or
    /// `summary,sites`. It is disabled if the variable is unset.
    ///
    /// It prints its report to standard error when it is dropped, or when the process calls
    /// [`exit`](std::process::exit) on any system but Windows. On Unix it also prints when the
    /// process aborts, or is ended by a signal such as SIGINT or SIGTERM. For that it starts a thread
    /// and installs signal handlers, which leave the program's own in effect.
    #[track_caller]
    pub fn from_env() -> Result<Self, StartError> {
        Self::begin(ProfileOptions::from_env()?.unwrap_or_else(ProfileOptions::off), true)
    }

    /// Starts a profile with these options. It prints only if it reaches its limit, or cannot save.
    #[track_caller]
    pub fn start(options: ProfileOptions) -> Result<Self, StartError> {
        Self::begin(options, false)
    }

    #[track_caller]
    fn begin(mut options: ProfileOptions, prints: bool) -> Result<Self, StartError> {
        let prints = !options.save_for_run() && prints;
        let profile = Profile::begin(options, true);
        let (true, Some(recording)) = (ENABLED, profile.recording()) else {
            return Ok(Self(profile));
        };
        let failure = Uncounted::new(|| running::start(recording, prints).err());
        #[cfg(feature = "tracing")]
        crate::layer::refresh_call_sites();
        failure.as_deref().map_or_else(|| Ok(Self(profile)), |why| Err(StartError(why.into())))
    }
}

impl Deref for ProcessProfile {
    type Target = Profile;

    #[inline]
    fn deref(&self) -> &Profile {
        &self.0
    }
}

impl Drop for ProcessProfile {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn end(profile: &Profile) {
            if ENABLED && let Some(recording) = profile.recording() {
                running::finish(recording);
                #[cfg(feature = "tracing")]
                crate::layer::refresh_call_sites();
            }
        }
        if self.is_enabled() {
            end(self);
        }
    }
}

/// It displays as its report, in the view of its options. A disabled one displays as nothing.
impl fmt::Display for ProcessProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
