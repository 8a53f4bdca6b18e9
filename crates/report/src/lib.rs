//! Memory reports of regionscope: merge, diff, text and JSON.
//!
//! A [`Report`] is plain data: a tree of [`Row`]s, the [`Peak`], types and a timeline. A [`View`]
//! chooses what its text shows. Programs get all of this through the `regionscope` crate.

#![forbid(unsafe_code)]

mod census;
mod diff;
mod distribution;
mod flat;
mod glob;
#[cfg(feature = "json")]
mod json;
mod keys;
mod levels;
mod mark;
mod name;
mod peak;
#[doc(hidden)]
pub mod record;
mod report;
mod row;
mod select;
mod size;
mod statistics;
mod text;
mod timeline;
mod type_names;
mod view;

pub use census::TypeUsage;
pub use diff::{Change, Diff};
pub use distribution::Distribution;
#[cfg(feature = "json")]
pub use json::JsonError;
pub use keys::{RegionKey, RowKind, TypeKey};
pub use mark::Mark;
pub use peak::{Peak, Waste};
pub use report::Report;
pub use row::Row;
pub use size::Threshold;
pub use statistics::{Statistic, StatisticValue, Statistics};
pub use timeline::{Span, Track};
pub use view::{ParseError, Section, Sort, View};

/// What the `regionscope` command shares with this crate. Not part of the public API.
#[doc(hidden)]
pub mod support {
    #[cfg(feature = "json")]
    pub use crate::json::{MAX_JSON_BYTES, replace_file};
    pub use crate::levels::Level;
    pub use crate::name::{Escaped, NESTED, prose, quoted};
    pub use crate::report::paths;
    pub use crate::type_names::TypeNames;
}
