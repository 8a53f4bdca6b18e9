//! The profile that is a plain value.

use std::fmt;

use regionscope_report::Report;
use regionscope_tally::uncounted;

use crate::session::Session;
use crate::{ENABLED, Meter, Name, OpenScope, OptionsError, ProfileOptions, RegionProfiler};

/// Records the scopes that it is given, and makes [`Report`]s of them.
///
/// Start with a [`ProcessProfile`](crate::ProcessProfile), which sees everything. Use this one to
/// measure particular regions at no cost per allocation, as a test or a JIT in production would.
///
/// A profile is a plain value with no global state. It may move to another thread, but two threads
/// cannot share one: give each thread or task its own, and merge the reports, as
/// [`Profiles`](crate::Profiles) does.
///
/// It displays as its report, in the view of its options; a disabled one displays as nothing.
///
/// ```compile_fail,E0277
/// let profile = regionscope_profiler::Profile::new();
/// std::thread::scope(|threads| _ = threads.spawn(|| profile.report())); // not `Sync`
/// ```
pub struct Profile(pub(crate) Option<Box<Session>>);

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
        crate::sites::note_workspace(&options);
        Self((ENABLED && options.enabled).then(|| {
            // The caller's options are freed before the counting starts.
            let copy = uncounted(|| options.clone());
            drop(options);
            uncounted(|| Box::new(Session::new(copy)))
        }))
    }

    /// A profile with the [`ProfileOptions`] in the variable `REGIONSCOPE`, such as `on` or
    /// `types,peak,time`. It is disabled if the variable is unset.
    #[track_caller]
    pub fn from_env() -> Result<Self, OptionsError> {
        Ok(Self::with_options(ProfileOptions::for_plain_profile()?))
    }

    /// Whether scopes are recorded. Never true without the `profile` feature.
    #[inline(always)]
    pub fn is_enabled(&self) -> bool {
        self.session().is_some()
    }

    #[inline(always)]
    pub(crate) fn session(&self) -> Option<&Session> {
        if ENABLED { self.0.as_deref() } else { None }
    }

    /// Runs `pass` in a scope that watches `meter`.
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

    /// Opens a scope that borrows nothing, so that the pass may take the region by `&mut`, reset or
    /// move it, or `.await`. Close it with [`exit`](Self::exit).
    ///
    /// ```
    /// # use regionscope_profiler::Profile;
    /// # use regionscope_region::Region;
    /// fn lower(region: &mut Region) {
    ///     region.alloc([0u8; 1000]);
    ///     region.reset();
    /// }
    ///
    /// let (profile, mut region) = (Profile::new(), Region::new());
    /// let open = profile.enter(&region, "lower");
    /// lower(&mut region);
    /// profile.exit(open, &region);
    /// assert_eq!(profile.report().pass(&["lower"]).unwrap().peak(), 1000);
    /// ```
    #[inline(always)]
    pub fn enter(&self, meter: &(impl Meter + ?Sized), name: impl Name) -> OpenScope {
        OpenScope(self.session().map(|session| (session.open(meter, name), session.handle())))
    }

    /// Closes a scope from [`enter`](Self::enter). `meter` must be the same arena, or a region of
    /// the same family. A wrong region is marked on the row, but a wrong foreign arena cannot be
    /// told from one that has moved, and gives wrong figures.
    #[inline(always)]
    pub fn exit(&self, open: OpenScope, meter: &(impl Meter + ?Sized)) {
        if let Some(session) = self.session() {
            session.exit(open, meter.reading());
        }
    }

    /// Names the function or file that is being compiled, from now on. It adds no rows: each pass
    /// keeps its five worst units, and the peak says in which it came.
    ///
    /// A scope belongs to the unit that is set when it closes, unless the unit changed more than
    /// once meanwhile.
    #[inline(always)]
    pub fn set_unit(&self, name: impl Name) {
        if let Some(session) = self.session() {
            name.__read(|name| session.set_unit(Some((name, None))));
        }
    }

    /// Like [`set_unit`](Self::set_unit), for a unit of `size` instructions, tokens or the like.
    /// Reports then show how fast each pass grows with its input.
    #[inline(always)]
    pub fn set_unit_with_size(&self, name: impl Name, size: u64) {
        if let Some(session) = self.session() {
            name.__read(|name| session.set_unit(Some((name, Some(size)))));
        }
    }

    /// Ends the current unit without starting another.
    #[inline(always)]
    pub fn clear_unit(&self) {
        if let Some(session) = self.session() {
            session.set_unit(None);
        }
    }

    /// What has been recorded so far.
    ///
    /// A profile learns of a family only when a scope on it opens or closes. So a scope that is still
    /// open shows what it had by the last such moment, and is marked.
    pub fn report(&self) -> Report {
        self.session().map_or_else(Report::default, |session| session.report(false))
    }

    /// Like [`report`](Self::report), and starts afresh. Open scopes go on into the next report.
    pub fn take_report(&self) -> Report {
        self.session().map_or_else(Report::default, |session| session.report(true))
    }
}

/// A scope that a panic cuts short is closed and marked, so a profile stays valid.
impl std::panic::UnwindSafe for Profile {}

impl Drop for Profile {
    #[inline]
    fn drop(&mut self) {
        if ENABLED && let Some(session) = self.0.take() {
            uncounted(|| drop(session));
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
        self.session()
            .map_or(Ok(()), |session| self.report().display(session.options.view()).fmt(f))
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Profile").field(&self.session().map(|session| &session.options)).finish()
    }
}
