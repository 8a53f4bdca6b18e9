//! The list of every declared statistic. It is put together before `main`, not on first use, so a
//! statistic that is never hit is known all the same.

use std::fmt::Debug;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::{iter, ptr};

use crate::header::Header;
use crate::{ENABLED, Statistic, Statistics};

/// A statistic of any kind.
pub trait Declared: Debug + Sync {
    /// Its name and switch.
    fn header(&self) -> &Header;

    /// Its rows in a snapshot.
    fn read(&self) -> Vec<Statistic>;

    /// Called each time before it is switched on.
    fn prepare(&'static self) {}

    /// The names of the rows that it has under its own.
    fn members(&self) -> &'static [&'static str] {
        &[]
    }
}

/// The start of the list. It takes no lock, so a forked child can always read it.
static NEWEST: AtomicPtr<Registration> = AtomicPtr::new(ptr::null_mut());

/// One entry of the list, which only grows.
#[derive(Debug)]
pub struct Registration {
    statistic: &'static dyn Declared,
    is_submitted: AtomicBool,
    /// The entry that was newest when this one was submitted.
    older: AtomicPtr<Self>,
}

impl Registration {
    /// An entry that is not on the list yet.
    pub const fn new(statistic: &'static dyn Declared) -> Self {
        Self {
            statistic,
            is_submitted: AtomicBool::new(false),
            older: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// Adds the entry, unless it is there: a WebAssembly host may run initialisers more than once.
    pub fn submit(&'static self) {
        if !self.is_submitted.swap(true, Relaxed) {
            _ = NEWEST.fetch_update(Release, Relaxed, |newest| {
                self.older.store(newest, Relaxed);
                Some(ptr::from_ref(self).cast_mut())
            });
        }
    }
}

pub(crate) fn declared() -> impl Iterator<Item = &'static dyn Declared> {
    // SAFETY: a link is null, or `submit` made it from a `&'static Registration`.
    let follow = |link: &AtomicPtr<Registration>| unsafe { link.load(Acquire).as_ref() };
    let first = if ENABLED { follow(&NEWEST) } else { None };
    iter::successors(first, move |entry| follow(&entry.older)).map(|entry| entry.statistic)
}

/// Reads every statistic that the mask picks, used or not.
///
/// The figures are those of the whole process since it began, and reading does not reset them. So
/// attach one snapshot to one report, after merging the workers' reports. They are exact once the
/// threads that record have been joined; until then a snapshot may hold part of an update.
#[must_use]
pub fn snapshot() -> Statistics {
    let on = declared().filter(|statistic| statistic.header().is_on());
    regionscope_report::internal::statistics(on.flat_map(Declared::read))
}
