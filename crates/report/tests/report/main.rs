//! Tests of reports through their public API, built from records as the profiler builds them.

#[cfg(feature = "json")]
mod json;
mod merge;
mod samples;
