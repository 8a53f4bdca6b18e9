//! Memory reports of regionscope: merge, diff, text and JSON.
//!
//! A [`Report`] is plain data: a tree of [`Row`]s, the [`Peak`], types and a timeline. A [`View`]
//! chooses what its text shows. Programs get all of this through the `regionscope` crate.

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "json"), allow(unused, unreachable_pub, reason = "see `internal`"))]

// Imports run one way: `model`, then `analysis`, `diff`, `summary` and `sections`. `format` needs only `model`.
#[allow(missing_docs)]
mod analysis;
mod diff;
#[cfg(feature = "json")]
mod format;
mod model;
#[allow(missing_docs)]
mod sections;
#[allow(missing_docs)]
mod summary;

pub use analysis::{Section, Sort, Threshold, View};
pub use diff::{Breach, Change, Diff, Figure, Gate, Sides};
pub use model::{
    Distribution, Ends, Error, Mark, MemoryUsage, Peak, RegionKey, Report, Row, RowKind, Site,
    SpanBytes, SpanRecord, Statistic, StatisticValue, Statistics, Track, TypeKey, TypeUsage,
    UnusualUnit, Waste,
};

/// Whether anything can record or load figures, and source lines. Large functions branch on these first,
/// so that they are not compiled for nothing. They are never inlined, since all that an inline
/// function mentions is compiled.
const HAS_FIGURES: bool = cfg!(feature = "figures");
const HAS_LINES: bool = cfg!(feature = "lines");

/// What the other regionscope crates share with this one. It is not part of the public API.
/// A large function that only the text and the command call is `#[inline]`, so that exporting it does not compile it.
#[doc(hidden)]
pub mod internal {
    pub use crate::analysis::{Kb, Part, kb, set_view_option, size, view_options};
    pub use crate::{model::*, summary::*};
    // What is exported is compiled, and only the command needs these.
    #[cfg(feature = "json")]
    pub use crate::{analysis::*, diff::*, format::*, sections::*};

    /// `regionscope run` sets this variable to a folder, in which each process then saves its report.
    pub const RUN_FOLDER: &str = "REGIONSCOPE_RUN";
}
