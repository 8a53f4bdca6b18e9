//! Reports as plain data, and how they merge.
#![allow(missing_docs, reason = "the recorder fills in fields that are no part of the API")]

mod census;
mod distribution;
mod figures;
mod growth;
mod lazy;
mod macros;
mod mark;
mod names;
mod order;
mod peak;
mod report;
mod row;
mod run;
pub(crate) mod saved;
mod sites;
mod stacks;
mod statistics;
mod sums;
mod timeline;
mod trend;

pub use self::{census::*, distribution::*, figures::*, growth::*, mark::*, names::*, peak::*};
pub(crate) use self::{lazy::*, macros::*, order::*, saved::sparse, sums::*};
pub use self::{
    report::*, row::*, run::*, sites::*, stacks::*, statistics::*, timeline::*, trend::*,
};
