//! Reports as plain data, and how they merge.

pub(crate) mod cached;
pub(crate) mod census;
pub(crate) mod distribution;
#[allow(missing_docs)]
pub(crate) mod figures;
#[allow(missing_docs)]
pub(crate) mod growth;
pub(crate) mod heap;
pub(crate) mod keys;
pub(crate) mod mark;
pub(crate) mod merged;
pub(crate) mod name;
pub(crate) mod peak;
pub(crate) mod report;
pub(crate) mod row;
#[allow(missing_docs)]
pub(crate) mod run;
pub(crate) mod sites;
pub(crate) mod statistic_value;
pub(crate) mod statistics;
pub(crate) mod timeline;
pub(crate) mod tree;
