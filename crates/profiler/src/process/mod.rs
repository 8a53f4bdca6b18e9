//! The profile of the whole process.
//!
//! Each thread records into a *lane* of its own, which hangs from the thread's tally. A report
//! visits every lane and merges them.

mod guards;
mod lane;
mod output;
mod run;
mod snapshot;

use std::fmt;

use regionscope_report::Report;

pub use self::guards::{PassGuard, UnitGuard, pass, unit};
#[cfg(feature = "tracing")]
pub(crate) use self::lane::LaneRef;
pub(crate) use self::run::{is_running, join_run};
use crate::{ENABLED, OptionsError, ProfileOptions};

/// Records every [`pass`] on every thread until it is dropped: all regions, and with `Heap`
/// installed, the heap.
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
/// assert_eq!((row.heap().unwrap().allocated(), row.allocated()), (4000, 2000));
/// # Ok(())
/// # }
/// ```
///
/// Only one can run at a time. While it does, regions report each request, which costs them a few
/// instructions. A region that was already in use is seen from its next segment or reset on.
#[must_use = "the profile ends when this is dropped"]
pub struct ProcessProfile {
    /// The id of its run, or `None` if it is disabled.
    run: Option<u64>,
}

impl ProcessProfile {
    /// Starts a profile with the [`ProfileOptions`] in the variable `REGIONSCOPE`, such as `on` or
    /// `summary,sites`. It is disabled if the variable is unset.
    ///
    /// It prints its report to standard error when it is dropped, or when the process calls
    /// [`exit`](std::process::exit) on any system but Windows.
    #[track_caller]
    pub fn from_env() -> Result<Self, StartError> {
        Self::begin(ProfileOptions::from_env()?.unwrap_or_else(ProfileOptions::off), true)
    }

    /// Starts a profile with these options. It prints nothing by itself.
    #[track_caller]
    pub fn start(options: ProfileOptions) -> Result<Self, StartError> {
        Self::begin(options, false)
    }

    #[track_caller]
    fn begin(options: ProfileOptions, prints: bool) -> Result<Self, StartError> {
        if !(ENABLED && options.enabled) {
            return Ok(Self { run: None });
        }
        crate::sites::note_workspace(&options);
        run::start(options, prints).map(|id| Self { run: Some(id) })
    }

    /// Whether passes are recorded. Never true without the `profile` feature.
    pub fn is_enabled(&self) -> bool {
        self.run.is_some()
    }

    /// What every thread has done so far. A pass that is still open shows what it has, and is marked.
    pub fn report(&self) -> Report {
        self.run.and_then(run::report).unwrap_or_default()
    }
}

impl Drop for ProcessProfile {
    #[inline]
    fn drop(&mut self) {
        if ENABLED && let Some(id) = self.run {
            run::finish(id);
        }
    }
}

/// It displays as its report, in the view of its options. A disabled one displays as nothing.
impl fmt::Display for ProcessProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.run.and_then(run::view).map_or(Ok(()), |view| self.report().display(&view).fmt(f))
    }
}

impl fmt::Debug for ProcessProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProcessProfile").field("is_enabled", &self.is_enabled()).finish()
    }
}

/// A [`ProcessProfile`] could not start. The message says why.
#[derive(Clone, PartialEq, Eq)]
pub struct StartError(String);

impl From<OptionsError> for StartError {
    fn from(error: OptionsError) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The message as it is, since `?` in `main` shows this form to the person who ran the program.
impl fmt::Debug for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}
