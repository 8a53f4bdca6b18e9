//! The profile: the recorder's public face, and the only place where users' code is called.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;

use regionscope_region::Region;
use regionscope_report::Report;
use regionscope_report::internal::{Escaped, Kb};

use crate::meter::{Arena, Level};
use crate::open::Mailbox;
use crate::recorder::{Closed, Recorder, Ticket};
use crate::{
    ENABLED, Meter, Name, OpenScope, OptionsError, ProfileOptions, Reading, RegionProfiler,
};

const LOG_TARGET: &str = "regionscope";

/// Records scopes, and makes [`Report`]s of them.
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
pub struct Profile(Option<Box<Session>>);

/// An enabled profile. Names, meters and loggers are users' code, which may use the profile itself,
/// so none is called while the recorder is borrowed.
pub(crate) struct Session {
    recorder: RefCell<Recorder>,
    name: Cell<String>,
    /// Handles for [`OpenScope`]s, reused so that a scope changes no reference count.
    spare_handles: RefCell<Vec<Arc<Mailbox>>>,
    mailbox: Arc<Mailbox>,
    options: ProfileOptions,
}

impl Profile {
    /// A profile with the default [`ProfileOptions`].
    #[inline]
    pub fn new() -> Self {
        if ENABLED { Self::with_options(ProfileOptions::new()) } else { Self::disabled() }
    }

    /// A profile that records nothing. Each scope costs one branch, and formats no name.
    #[inline]
    pub const fn disabled() -> Self {
        Self(None)
    }

    /// A profile with these options.
    pub fn with_options(options: ProfileOptions) -> Self {
        Self((ENABLED && options.enabled).then(|| {
            let mailbox = Arc::default();
            let recorder = RefCell::new(Recorder::new(&options, Arc::clone(&mailbox)));
            let (name, spare_handles) = Default::default();
            Box::new(Session { recorder, name, spare_handles, mailbox, options })
        }))
    }

    /// A profile with the [`ProfileOptions`] in the variable `REGIONSCOPE`, such as `on` or
    /// `types,peak,time`. It is disabled if the variable is unset.
    pub fn from_env() -> Result<Self, OptionsError> {
        Ok(ProfileOptions::from_env()?.map_or_else(Self::disabled, Self::with_options))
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
            name.__read(&session.name, |name| session.recorder.borrow_mut().set_unit(Some(name)));
        }
    }

    /// Ends the current unit without starting another.
    #[inline(always)]
    pub fn clear_unit(&self) {
        if let Some(session) = self.session() {
            session.recorder.borrow_mut().set_unit(None);
        }
    }

    /// What has been recorded so far.
    ///
    /// A profile learns of a family only when a scope on it opens or closes. So a scope that is still
    /// open shows what it had by the last such moment, and is marked.
    pub fn report(&self) -> Report {
        self.session().map_or_else(Report::default, |session| session.recorder.borrow().report())
    }

    /// Like [`report`](Self::report), and starts afresh. Open scopes go on into the next report.
    pub fn take_report(&self) -> Report {
        let report = self.report();
        if let Some(session) = self.session() {
            session.recorder.borrow_mut().restart(&session.options);
        }
        report
    }
}

impl Session {
    #[inline(always)]
    pub(crate) fn open(&self, meter: &(impl Meter + ?Sized), name: impl Name) -> Ticket {
        name.__read(&self.name, |name| match meter.reading().0 {
            Arena::Family(region) => self.open_family(region, name),
            Arena::Foreign(level) => self.recorder.borrow_mut().open_foreign(level, name),
        })
    }

    fn open_family(&self, region: &Region, name: &str) -> Ticket {
        self.recorder.borrow_mut().open(region, name)
    }

    #[inline(always)]
    pub(crate) fn close(&self, ticket: Ticket, reading: Reading<'_>) {
        match reading.0 {
            Arena::Family(region) => self.close_family(ticket, region),
            Arena::Foreign(level) => self.close_foreign(ticket, level),
        }
    }

    fn close_family(&self, ticket: Ticket, region: &Region) {
        let closed = self.recorder.borrow_mut().close(ticket, region);
        self.announce(closed);
    }

    fn close_foreign(&self, ticket: Ticket, level: Level) {
        let closed = self.recorder.borrow_mut().close_foreign(ticket, level);
        self.announce(closed);
    }

    #[inline(always)]
    fn announce(&self, closed: Option<Closed>) {
        if let Some(closed) = closed
            && log::log_enabled!(target: LOG_TARGET, log::Level::Debug)
        {
            self.log(&closed);
        }
    }

    #[cold]
    fn log(&self, closed: &Closed) {
        let name = self.recorder.borrow().name_of(closed).to_owned();
        let (name, region, segments) =
            (Escaped(&name), Kb(closed.bytes.allocated), Kb(closed.bytes.segments));
        log::debug!(target: LOG_TARGET, "{name}: region +{region} kB, segments +{segments} kB");
    }

    fn handle(&self) -> Arc<Mailbox> {
        self.spare_handles.borrow_mut().pop().unwrap_or_else(|| Arc::clone(&self.mailbox))
    }

    /// A scope of another profile is dropped here, which tells that profile.
    fn exit(&self, mut open: OpenScope, reading: Reading<'_>) {
        if let Some((ticket, handle)) =
            open.0.take_if(|(_, handle)| Arc::ptr_eq(handle, &self.mailbox))
        {
            self.spare_handles.borrow_mut().push(handle);
            self.close(ticket, reading);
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
