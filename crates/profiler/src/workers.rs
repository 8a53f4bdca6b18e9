//! Profiles for a pool of threads.

use std::fmt;
use std::mem;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use regionscope_report::Report;
use regionscope_report::internal::note_workers_out;
use regionscope_tally::uncounted;

use crate::session::{Session, State};
use crate::{ENABLED, OptionsError, Profile, ProfileOptions, lock, sites};

/// Lends profiles to the workers of a thread pool, and merges what they record.
///
/// It makes only as many profiles as are in use at once. A family may pass from one [`Worker`] to
/// another, and its bytes are still counted once.
///
/// ```
/// # use regionscope_profiler::Profiles;
/// # use regionscope_region::Region;
/// let profiles = Profiles::new();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| {
///             let (profile, region) = (profiles.worker(), Region::new());
///             profile.scope(&region, "parse", || region.alloc([0u8; 1000]));
///         });
///     }
/// });
/// assert_eq!(profiles.report().pass(&["parse"]).unwrap().allocated(), 4000);
/// ```
#[derive(Default)]
pub struct Profiles {
    options: ProfileOptions,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Profile>,
    /// Of every profile, idle or not.
    states: Vec<Arc<Mutex<State>>>,
}

/// A [`Profile`] on loan from [`Profiles`]. Dropping it hands it back.
#[derive(Debug)]
pub struct Worker<'a> {
    profile: Profile,
    lender: &'a Profiles,
}

impl Profiles {
    /// Lends profiles with the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lends profiles like [`Profile::from_env`]'s, which are disabled if the variable is unset.
    #[track_caller]
    pub fn from_env() -> Result<Self, OptionsError> {
        Ok(Self::with_options(ProfileOptions::for_plain_profile()?))
    }

    /// Lends profiles with these options.
    #[track_caller]
    pub fn with_options(options: ProfileOptions) -> Self {
        sites::note_workspace(&options);
        Self { options, pool: Mutex::default() }
    }

    /// Lends a profile. With rayon, call this from the first closure of `map_init`.
    pub fn worker(&self) -> Worker<'_> {
        let lend = || {
            let mut pool = lock(&self.pool);
            pool.idle.pop().unwrap_or_else(|| {
                let (session, state) = Session::lent(&self.options);
                pool.states.push(state);
                Profile(Some(Box::new(session)))
            })
        };
        let is_enabled = ENABLED && self.options.enabled;
        Worker {
            profile: if is_enabled { uncounted(lend) } else { Profile::disabled() },
            lender: self,
        }
    }

    /// All that the workers have recorded so far. If some are still out, the report says so.
    pub fn report(&self) -> Report {
        self.merged(false)
    }

    /// Like [`report`](Self::report), and starts afresh. Open scopes go on into the next report.
    pub fn take_report(&self) -> Report {
        self.merged(true)
    }

    fn merged(&self, restart: bool) -> Report {
        uncounted(|| {
            let (pool, mut symbols) = (lock(&self.pool), sites::Symbols::default());
            let mut report = Report::default();
            for state in &pool.states {
                report.merge(&lock(state).record(&self.options, restart, &mut symbols).finish());
            }
            note_workers_out(&mut report, (pool.states.len() - pool.idle.len()) as u64);
            report
        })
    }
}

impl Drop for Profiles {
    fn drop(&mut self) {
        uncounted(|| drop(mem::take(&mut self.pool)));
    }
}

impl fmt::Debug for Profiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiles").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Deref for Worker<'_> {
    type Target = Profile;

    #[inline]
    fn deref(&self) -> &Profile {
        &self.profile
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if self.profile.is_enabled() {
            self.profile.clear_unit();
            let profile = mem::replace(&mut self.profile, Profile::disabled());
            uncounted(|| lock(&self.lender.pool).idle.push(profile));
        }
    }
}
