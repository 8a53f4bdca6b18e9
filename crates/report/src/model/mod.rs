//! Reports as plain data, and how they merge.
#![allow(missing_docs, reason = "the recorder fills in fields that are no part of the API")]

mod census;
mod distribution;
mod error;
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

pub use self::{census::*, distribution::*, error::*, figures::*, growth::*, map::*, mark::*};
pub(crate) use self::{lazy::*, lists::*, macros::*};
pub use self::{names::*, report::*, row::*, run::*, sites::*, stack::*, statistics::*};
pub use self::{timeline::*, trend::*};
