//! Reports as plain data, and how they merge.
#![allow(missing_docs, reason = "the recorder fills in fields that are no part of the API")]

mod census;
mod distribution;
mod figures;
mod growth;
mod lazy;
mod lists;
pub(crate) mod macros;
mod map;
mod mark;
mod names;
mod report;
mod row;
mod run;
mod sites;
mod stack;
mod statistics;
mod timeline;
mod trend;

pub use self::{census::*, distribution::*, figures::*, growth::*, map::*, mark::*, names::*};
pub(crate) use self::{lazy::*, lists::*, macros::*};
pub use self::{
    report::*, row::*, run::*, sites::*, stack::*, statistics::*, timeline::*, trend::*,
};
