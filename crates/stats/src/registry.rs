//! The list of every declared statistic. It is put together before `main`, not on first use, so a
//! statistic that is never hit is known all the same.
#![forbid(unsafe_code)]

use std::fmt::Debug;
use std::iter;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::header::Header;
use crate::{ENABLED, Statistic, Statistics};

/// A statistic of any kind.
pub trait Declared: Debug + Sync {
    /// Its name and switch.
    fn header(&self) -> &Header;

    /// Its rows in a snapshot.
    fn read(&self) -> Vec<Statistic>;

    /// The names of the rows that it has under its own.
    fn members(&self) -> &'static [&'static str] {
        &[]
    }
}

/// One entry of the list, which only grows.
#[derive(Debug)]
pub struct Registration {
    statistic: &'static dyn Declared,
    /// The entry that was newest when this one was submitted.
    older: OnceLock<Option<&'static Self>>,
}

impl Registration {
    /// An entry that is not on the list yet.
    pub const fn new(statistic: &'static dyn Declared) -> Self {
        Self { statistic, older: OnceLock::new() }
    }

    /// Adds the entry, unless it is there: a WebAssembly host may run initialisers more than once.
    pub fn submit(&'static self) {
        let mut newest = newest();
        if self.older.set(*newest).is_ok() {
            *newest = Some(self);
        }
    }
}

fn newest() -> MutexGuard<'static, Option<&'static Registration>> {
    static NEWEST: Mutex<Option<&Registration>> = Mutex::new(None);
    NEWEST.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn declared() -> impl Iterator<Item = &'static dyn Declared> {
    let first = if ENABLED { *newest() } else { None };
    iter::successors(first, |entry| *entry.older.get()?).map(|entry| entry.statistic)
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
