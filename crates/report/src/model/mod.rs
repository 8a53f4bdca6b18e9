//! Reports as plain data, and how they merge.
#![allow(missing_docs, reason = "the recorder fills in fields that are no part of the API")]

pub(crate) mod arithmetic;
pub(crate) mod cached;
pub(crate) mod census;
pub(crate) mod distribution;
pub(crate) mod figures;
pub(crate) mod glob;
pub(crate) mod growth;
pub(crate) mod keys;
mod log_sums;
pub(crate) mod mark;
mod memory;
pub(crate) mod merged;
pub(crate) mod moments;
pub(crate) mod name;
pub(crate) mod order;
pub(crate) mod peak;
pub(crate) mod report;
pub(crate) mod row;
pub(crate) mod run;
pub(crate) mod saved;
pub(crate) mod sites;
pub(crate) mod stacks;
pub(crate) mod statistic_value;
pub(crate) mod statistics;
pub(crate) mod timeline;
pub(crate) mod tree;
pub(crate) mod trend;
pub(crate) mod usage;
