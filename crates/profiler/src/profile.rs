//! The profile itself.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use regionscope_report::Report;
use regionscope_tally::{pause_counting, uncounted};

use crate::ENABLED;
use crate::guards::{PassGuard, RegionProfiler, UnitGuard};
use crate::meter::Meter;
use crate::name::Name;
use crate::options::{ProfileOptions, StartError};
use crate::shared::{ProfileId, Recording};
use crate::snapshot;
use crate::thread::{begin_profile, end_profile, is_process_profiled};

/// Records passes and units, and makes [`Report`]s of them.
///
/// Threads share it by reference. It has no global state, and sees only the threads that open its
/// scopes or enter a [`Context`](crate::Context) from them, so parallel tests stay apart. What such a
/// thread does between scopes goes to the row `<outside>`, until another `Profile` uses that thread.
/// A [`ProcessProfile`](crate::ProcessProfile) is one that sees every thread.
///
/// It displays as its report, in the view of its options. A disabled one displays as nothing.
///
/// ```
/// # use regionscope_profiler::Profile;
/// # use regionscope_region::Region;
/// let profile = Profile::new();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| {
///             let ir = Region::new();
///             profile.scope(&ir, "parse", || ir.alloc([0u8; 1000]));
///         });
///     }
/// });
/// assert_eq!(profile.report().pass(&["parse"]).unwrap().allocated(), 4000);
/// ```
pub struct Profile(Option<Arc<Recording>>);

impl Profile {
    /// A profile with the default [`ProfileOptions`].
    #[inline]
    #[track_caller]
    pub fn new() -> Self {
        if ENABLED { Self::with_options(ProfileOptions::new()) } else { Self::disabled() }
    }

    /// A profile that records nothing. Each scope costs one branch, and formats no name.
    #[inline]
    pub const fn disabled() -> Self {
        Self(None)
    }

    /// A profile with these options.
    #[track_caller]
    pub fn with_options(options: ProfileOptions) -> Self {
        Self::begin(options, false)
    }

    /// A profile with the [`ProfileOptions`] in the variable `REGIONSCOPE`, such as `on` or
    /// `types,peak,time`. It is disabled if the variable is unset.
    #[track_caller]
    pub fn from_env() -> Result<Self, StartError> {
        let options = ProfileOptions::from_env()?.unwrap_or_else(ProfileOptions::off);
        if !is_process_profiled() {
            options.refuse_those_of_a_process()?;
        }
        Ok(Self::with_options(options))
    }

    #[track_caller]
    pub(crate) fn begin(options: ProfileOptions, is_process: bool) -> Self {
        if !ENABLED || !options.enabled {
            return Self::disabled();
        }
        #[cfg(feature = "sites")]
        if options.sites.is_some() {
            let _uncounted = pause_counting();
            regionscope_stacks::prepare();
        }
        Self(begin_profile(&options, is_process))
    }

    /// Whether scopes are recorded. Never true without the `profile` feature.
    #[inline(always)]
    pub fn is_enabled(&self) -> bool {
        self.recording().is_some()
    }

    #[inline(always)]
    pub(crate) fn recording(&self) -> Option<&Arc<Recording>> {
        if ENABLED { self.0.as_ref() } else { None }
    }

    #[inline(always)]
    fn id(&self) -> Option<ProfileId> {
        self.recording().map(|recording| recording.id)
    }

    /// Runs `pass` in a scope that names `meter`, as a [`RegionProfiler`] does.
    #[inline(always)]
    pub fn scope<T>(
        &self,
        meter: &(impl Meter + ?Sized),
        name: impl Name,
        pass: impl FnOnce() -> T,
    ) -> T {
        let _scope = RegionProfiler::new(meter, self, name);
        pass()
    }

    /// Opens a scope around one call of a pass, until the guard is dropped. It records what the thread
    /// allocates and frees meanwhile, on the heap and in any region.
    ///
    /// The guard borrows nothing, so the pass may reset or move its regions. A region that was in use
    /// before the profile was made is counted from its next segment or reset, and one from a thread that the profile
    /// does not record once it has grown by 32 kB. A [`RegionProfiler`] has the region that it names counted at once.
    ///
    /// ```
    /// # use regionscope_profiler::Profile;
    /// # use regionscope_region::Region;
    /// let (profile, mut ir) = (Profile::new(), Region::new());
    /// {
    ///     let _pass = profile.pass("lower");
    ///     ir.alloc([0u8; 1000]);
    ///     ir.reset();
    /// }
    /// assert_eq!(profile.report().pass(&["lower"]).unwrap().peak(), 1000);
    /// ```
    #[inline(always)]
    pub fn pass(&self, name: impl Name) -> PassGuard {
        PassGuard::open(self.id(), name)
    }

    /// Opens a [`phase`](crate::phase). In a plain profile, which follows no other threads, it is a pass.
    #[inline(always)]
    pub fn phase(&self, name: impl Name) -> PassGuard {
        PassGuard::open_phase(self.id(), name)
    }

    /// Names the function or file that is being compiled, until the guard is dropped.
    ///
    /// It adds no rows, and may be opened around its passes or inside them. Each pass keeps its five
    /// worst units, and fits its bytes to their `size` to show whether it grows faster than its input.
    /// The size may count instructions, tokens or the like. Give 0 if there is none.
    #[inline(always)]
    pub fn unit(&self, name: impl Name, size: u64) -> UnitGuard {
        UnitGuard::open(self.id(), name, size)
    }

    /// What every thread has recorded so far. A pass that is still open shows what it has, and is marked.
    pub fn report(&self) -> Report {
        self.take(false)
    }

    /// Like [`report`](Self::report), and starts afresh, as a JIT needs.
    ///
    /// Open scopes go on into the next report, and are one call when the two are merged. Bytes that
    /// are still live are then held by the row `<outside>`.
    pub fn take_report(&self) -> Report {
        self.take(true)
    }

    #[inline(never)]
    fn end(&mut self) {
        if ENABLED && let Some(recording) = self.0.take() {
            let _uncounted = pause_counting();
            end_profile(recording.id);
            drop(recording);
        }
    }

    fn take(&self, restarts: bool) -> Report {
        if ENABLED && let Some(recording) = &self.0 {
            return uncounted(|| snapshot::take(recording, restarts, true).with_lines().finish());
        }
        Report::default()
    }
}

impl<'a, M: Meter + ?Sized> RegionProfiler<'a, M> {
    /// Opens a scope in `profile` that names `meter`, which is usually a region.
    #[inline(always)]
    pub fn new(meter: &'a M, profile: &'a Profile, name: impl Name) -> Self {
        Self::open(meter, profile.id(), name)
    }
}

/// A scope that a panic cuts short is closed and marked, so a profile stays valid.
impl UnwindSafe for Profile {}
impl RefUnwindSafe for Profile {}

impl Drop for Profile {
    #[inline]
    fn drop(&mut self) {
        if self.is_enabled() {
            self.end();
        }
    }
}

impl Default for Profile {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if ENABLED && let Some(recording) = &self.0 {
            return self.report().display(recording.options.view()).fmt(f);
        }
        Ok(())
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Profile").field(&self.recording().map(|it| &it.options)).finish()
    }
}
