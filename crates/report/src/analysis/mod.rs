//! What is worked out from reports: selections, roll-ups and differences.

mod by_name;
pub(crate) mod change;
#[allow(missing_docs)]
pub(crate) mod columns;
pub(crate) mod comparable;
mod cut_short;
pub(crate) mod cutoff;
pub(crate) mod diff;
pub(crate) mod figure;
mod filter;
pub(crate) mod flat;
#[allow(missing_docs)]
pub(crate) mod gate;
pub(crate) mod levels;
pub(crate) mod line_diff;
mod measure;
mod moved_lines;
mod noise;
pub(crate) mod notices;
pub(crate) mod numbers;
pub(crate) mod remarks;
mod repeats;
pub(crate) mod select;
#[allow(missing_docs)]
pub(crate) mod sentence;
pub(crate) mod sides;
#[allow(missing_docs)]
pub(crate) mod statistics;
pub(crate) mod threshold;
pub(crate) mod type_names;
mod unusual;
pub(crate) mod view;
