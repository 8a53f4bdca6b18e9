//! Memory reports of regionscope: merge, diff, text and JSON.
//!
//! A [`Report`] is plain data: a tree of [`Row`]s, the [`Peak`], types and a timeline. A [`View`]
//! chooses what its text shows. Programs get all of this through the `regionscope` crate.

#![forbid(unsafe_code)]

// Imports run one way: `model`, then `analysis`, `summary`, `sections` and `render`. `format` needs only `model`.
mod analysis;
#[cfg(feature = "json")]
mod format;
#[doc(hidden)]
pub mod internal;
mod model;
#[allow(missing_docs)]
mod render;
#[allow(missing_docs)]
mod sections;
#[allow(missing_docs)]
mod summary;

pub use analysis::change::Change;
pub use analysis::columns::Sort;
pub use analysis::diff::Diff;
pub use analysis::figure::Figure;
pub use analysis::gate::{Breach, Gate, GateError};
pub use analysis::sides::Sides;
pub use analysis::threshold::{ParseError, Threshold};
pub use analysis::view::{Section, View};
#[cfg(feature = "json")]
pub use format::JsonError;
pub use model::census::TypeUsage;
pub use model::distribution::Distribution;
pub use model::keys::{RegionKey, RowKind, TypeKey};
pub use model::mark::Mark;
pub use model::peak::{Peak, Waste};
pub use model::report::Report;
pub use model::row::Row;
pub use model::sites::Site;
pub use model::statistic_value::StatisticValue;
pub use model::statistics::{Statistic, Statistics};
pub use model::timeline::{Ends, Span, SpanBytes, Track};
pub use model::trend::UnusualUnit;
pub use model::usage::MemoryUsage;
