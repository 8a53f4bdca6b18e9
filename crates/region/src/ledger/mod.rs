//! A family's books, which the profiler reads. Not part of the public API.
//!
//! The fast path keeps no counter, so the ledger learns of allocation by *polling* cursors. Live
//! bytes fall only at a release, so polling before each release and at each reading finds every
//! peak. A child that stays idle is *parked*: it is no longer polled, and its fast path is closed
//! so that its next request announces itself.

#![forbid(unsafe_code)]

mod books;
mod census;
mod hooks;
mod roll;
mod watcher;

pub(crate) use books::Ledger;
pub use census::{Kind, Tally};
pub(crate) use hooks::Change;
pub use watcher::{Interval, Moment, Names, Space, Watcher};
