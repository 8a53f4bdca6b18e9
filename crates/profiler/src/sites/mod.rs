//! Which source lines ask for memory.
//!
//! A [`Sampler`] takes a stack of addresses now and then, and the recorder keeps them by row. Names
//! are looked up only for a report. Without the feature `sites`, no option can start a sampler.

mod paths;
mod sampler;
mod samples;
mod symbols;
mod unwind;

pub(crate) use paths::note_workspace;
pub(crate) use sampler::Sampler;
pub(crate) use samples::Samples;
pub(crate) use symbols::Symbols;
