//! The guard that prints statistics and the process's own figures when `main` ends.
#![forbid(unsafe_code)]

use std::fmt;
use std::io::{self, Write};
use std::time::SystemTime;

use regionscope_memory::process::{self, Resident};
use regionscope_memory::{PoolProvider, SegmentProvider};
use regionscope_report::internal::Kb;

use crate::{ENABLED, os, set_mask_from_env, snapshot};

/// Prints a [`snapshot`] to standard error when dropped, unless the mask picks nothing.
///
/// After it come the date, the process's CPU time and resident memory, the default provider's bytes,
/// and a warning if any of that provider's segments were never returned.
///
/// Make it first in `main`, so that it is dropped after every region. It prints when a panic unwinds
/// too, but not on [`std::process::exit`], which runs no destructors.
///
/// ```
/// # use regionscope_stats as stats;
/// let _stats = stats::PrintAtExit::from_env();
/// ```
#[derive(Debug)]
#[must_use = "statistics are printed when this is dropped"]
#[non_exhaustive]
pub struct PrintAtExit;

impl PrintAtExit {
    /// Calls [`set_mask_from_env`] and makes the guard. A mask that is set from code before this is
    /// the default; one set after it overrides the environment.
    pub fn from_env() -> Self {
        set_mask_from_env();
        Self
    }
}

impl Drop for PrintAtExit {
    #[inline]
    fn drop(&mut self) {
        if ENABLED {
            print();
        }
    }
}

fn print() {
    let statistics = snapshot();
    if !statistics.is_empty() {
        // One write keeps the text together. If it fails, there is nowhere left to say so.
        let _ = io::stderr().write_all(format!("{statistics}\n{Process}").as_bytes());
    }
}

/// Displays the figures of this process at this moment.
struct Process;

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "date              {}", humantime::format_rfc3339_seconds(SystemTime::now()))?;
        if let Some(cpu) = os::process_cpu_time() {
            let (user, system) = (cpu.user.as_secs_f64(), cpu.system.as_secs_f64());
            writeln!(f, "process CPU time  {user:.3} s user, {system:.3} s system")?;
        }
        if let Some(Resident { current, peak }) = process::resident() {
            writeln!(f, "resident memory   {} kB now, {} kB at peak", Kb(current), Kb(peak))?;
        }
        let usage = PoolProvider.usage();
        let (current, peak) = (Kb(usage.current()), Kb(usage.peak()));
        writeln!(f, "default provider  {current} kB now with its cache, {peak} kB at peak")?;
        match usage.unreturned() {
            0 => Ok(()),
            bytes => writeln!(
                f,
                "warning: {} kB of segments were never returned: a region was leaked or is still alive",
                Kb(bytes)
            ),
        }
    }
}
