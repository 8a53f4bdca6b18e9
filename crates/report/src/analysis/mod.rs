//! What is worked out from reports: selections, roll-ups and differences.

#[allow(missing_docs)]
pub(crate) mod columns;
mod cut_short;
pub(crate) mod cutoff;
pub(crate) mod diff;
mod filter;
pub(crate) mod flat;
pub(crate) mod levels;
pub(crate) mod line_diff;
#[allow(missing_docs)]
pub(crate) mod memory;
pub(crate) mod notices;
pub(crate) mod numbers;
pub(crate) mod select;
#[allow(missing_docs)]
pub(crate) mod sentence;
#[allow(missing_docs)]
pub(crate) mod statistics;
pub(crate) mod threshold;
pub(crate) mod type_names;
mod unusual;
pub(crate) mod view;
