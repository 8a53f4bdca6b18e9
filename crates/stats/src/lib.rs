//! The counters and timers that a virtual machine keeps beside its memory figures.
//!
//! [`declare!`] a statistic in one line and use it from any thread. It is off, at the cost of a load
//! and a branch, until a [mask](set_mask) picks it.
//!
//! ```
//! # use regionscope_stats as stats;
//! use stats::{Counter, Timer};
//!
//! stats::declare! {
//!     static FOLDS: Counter = ("opt/folds", "Constants folded");
//!     static OPTIMISE: Timer = ("opt/time", "Time in the optimiser");
//! }
//!
//! fn main() {
//!     let _stats = stats::PrintAtExit::from_env(); // run with REGIONSCOPE_STATS=opt
//!     let _timing = OPTIMISE.start();
//!     FOLDS.hit();
//! }
//! ```
//!
//! | kind | keeps |
//! |---|---|
//! | [`Counter`], [`EnumCounter`] | hits, in all or for each variant of an enum |
//! | [`Gauge`] | a level that goes up and down, and its extremes |
//! | [`Distribution`] | count, sum, extremes, percentiles and buckets of values |
//! | [`Timer`] | calls, and wall, user and system time |
//! | [`Section`] | text from a callback |
//! | [`Sum`] | the total of a group, and each member's share |

#![deny(unsafe_code)]

mod exit;
mod kinds;
mod macros;
mod mask;
#[allow(unsafe_code)]
mod os;
mod registry;
mod timer;

pub use exit::PrintAtExit;
pub use kinds::{Counter, Distribution, EnumCounter, Gauge, Key, Section, Sum};
pub use mask::{set_mask, set_mask_from_env};
pub use regionscope_report::{Statistic, StatisticValue, Statistics};
pub use registry::snapshot;
pub use timer::{Timer, Timing};

/// Whether statistics are compiled in. Everything that records branches on it first.
const ENABLED: bool = cfg!(feature = "stats");

/// What the macros expand to. Not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;

    pub use crate::registry::{Declared, Headed, Header, Registration};
}
