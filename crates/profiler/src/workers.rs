//! Profiles for a pool of threads.

use std::mem;
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use regionscope_report::Report;

use crate::{OptionsError, Profile, ProfileOptions};

/// Lends profiles to the workers of a thread pool, and merges what they record.
///
/// It makes only as many profiles as are in use at once. Keep each family of regions to one
/// [`Worker`]: to any other, that family's bytes look as if they were allocated between passes.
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
#[derive(Debug, Default)]
pub struct Profiles {
    options: ProfileOptions,
    idle: Mutex<Vec<Profile>>,
}

/// A [`Profile`] on loan from [`Profiles`]. Dropping it hands in what it recorded.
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
    pub fn from_env() -> Result<Self, OptionsError> {
        Ok(Self::with_options(ProfileOptions::from_env()?.unwrap_or_else(ProfileOptions::off)))
    }

    /// Lends profiles with these options.
    pub fn with_options(options: ProfileOptions) -> Self {
        Self { options, idle: Mutex::default() }
    }

    /// Lends a profile. With rayon, call this from the first closure of `map_init`.
    pub fn worker(&self) -> Worker<'_> {
        let idle = self.idle().pop();
        Worker {
            profile: idle.unwrap_or_else(|| Profile::with_options(self.options.clone())),
            lender: self,
        }
    }

    /// All that has been handed in. A worker that is still in use is left out, with its profile's
    /// earlier work.
    pub fn report(&self) -> Report {
        self.merged(Profile::report)
    }

    /// Like [`report`](Self::report), and starts afresh. What it leaves out comes in a later one.
    pub fn take_report(&self) -> Report {
        self.merged(Profile::take_report)
    }

    fn merged(&self, report_of: fn(&Profile) -> Report) -> Report {
        let mut report = Report::default();
        self.idle().iter().for_each(|profile| report.merge(&report_of(profile)));
        report
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Profile>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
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
        self.profile.clear_unit();
        self.lender.idle().push(mem::replace(&mut self.profile, Profile::disabled()));
    }
}
