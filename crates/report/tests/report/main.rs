//! Tests of reports through their public API, built from records as the profiler builds them.

#![expect(clippy::disallowed_methods, reason = "users do not build the tests")]

mod advice;
mod diff;
mod gate;
mod growth;
mod heap;
#[cfg(feature = "json")]
mod json;
mod line_diff;
mod merge;
mod names;
#[cfg(feature = "json")]
mod old;
mod samples;
mod select;
mod sites;
mod statistics;
mod summary;
mod text;
mod whole;
