//! A dynamic library that starts a profile, for the tests to load.

use regionscope_profiler::{ProcessProfile, pass};

/// Starts a profile and a pass, and ends neither.
#[unsafe(no_mangle)]
pub extern "C" fn start() {
    std::mem::forget((ProcessProfile::from_env().unwrap(), pass("compile")));
}
