//! What is worked out from reports: selections, roll-ups and differences.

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
pub(crate) mod notices;
pub(crate) mod numbers;
pub(crate) mod pairing;
mod scheduling;
pub(crate) mod select;
#[allow(missing_docs)]
pub(crate) mod sentence;
pub(crate) mod sides;
#[allow(missing_docs)]
pub(crate) mod statistics;
pub(crate) mod threshold;
mod tolerance;
pub(crate) mod type_names;
mod unusual;
pub(crate) mod view;
