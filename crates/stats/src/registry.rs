//! The list of every declared statistic. It is put together before `main`, not on first use, so a
//! statistic that is never hit is known all the same.
#![forbid(unsafe_code)]

use std::fmt::Debug;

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

/// A statistic's entry in the list. Reading the list takes no lock, so a forked child always can.
#[derive(Debug)]
pub struct Registration(pub &'static dyn Declared);

inventory::collect!(Registration);

pub(crate) fn declared() -> impl Iterator<Item = &'static dyn Declared> {
    ENABLED.then_some(inventory::iter::<Registration>).into_iter().flatten().map(|entry| entry.0)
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
