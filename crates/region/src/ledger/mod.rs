//! What a family records for the profiles that watch it. Not part of the public API.
//!
//! The fast path keeps no counter, so the ledger learns of allocation by *polling* cursors. Live
//! bytes fall only at a release, so polling before each release and at each reading finds every
//! peak. A child that stays idle is *parked*: it is no longer polled, and its fast path is closed
//! so that its next request announces itself.
//!
//! It runs inside `try_` methods, so when the heap refuses it drops detail: types, names, and who
//! held the peak. Totals need no memory, and stay exact.
//!
//! The ledger sees regions only through `Member`, and imports nothing from the rest of the crate.

#![forbid(unsafe_code)]

mod census;
mod heap;
mod intervals;
mod members;
mod moment;
mod process_census;
mod profile_state;
mod watcher;

pub use census::{Kind, TypeCounts};
pub(crate) use intervals::{Change, Ledger};
pub(crate) use members::{ChildState, Member};
pub use moment::{Moment, Names, Space, holder};
#[cfg(feature = "std")]
pub use process_census::{TypeSink, set_process_census};
pub use watcher::{Interval, Query, Shared, Watcher};
