//! Tests of reports through their public API, built from records as the profiler builds them.

mod diff;
#[cfg(feature = "json")]
mod json;
mod merge;
mod names;
mod samples;
mod select;
mod statistics;
mod text;
