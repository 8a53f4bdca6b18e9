//! Tests of reports through their public API, built from records as the profiler builds them.

mod diff;
mod growth;
mod heap;
#[cfg(feature = "json")]
mod json;
mod merge;
mod names;
mod samples;
mod select;
mod sites;
mod statistics;
mod summary;
mod text;
mod whole;
