//! What is worked out from reports: selections, roll-ups and differences.

#[allow(missing_docs)]
pub(crate) mod columns;
pub(crate) mod diff;
pub(crate) mod flat;
pub(crate) mod levels;
pub(crate) mod line_diff;
#[allow(missing_docs)]
pub(crate) mod memory;
pub(crate) mod notices;
pub(crate) mod numbers;
pub(crate) mod select;
#[allow(missing_docs)]
pub(crate) mod statistics;
pub(crate) mod summary;
pub(crate) mod threshold;
pub(crate) mod type_names;
mod unusual;
pub(crate) mod view;
