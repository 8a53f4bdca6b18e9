//! The guard that prints statistics and the process's own figures when `main` ends.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use regionscope_report::internal::kb;
use regionscope_segment::process::{self, Resident};
use regionscope_segment::{PoolProvider, SegmentProvider};
use regionscope_tally::uncounted;

use crate::{ENABLED, os, set_mask_from_env, snapshot};

/// Prints a [`snapshot`] to standard error when dropped, unless the mask picks nothing.
///
/// After it come the date, the process's CPU time and resident memory, the default provider's bytes,
/// and a warning if any of that provider's segments were never returned.
///
/// Make it first in `main`, so that it is dropped after every region. It also prints when a panic
/// unwinds, and on [`std::process::exit`] (except on Windows), but only once.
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
        if ENABLED {
            WAITING.fetch_add(1, Relaxed);
            if OWNER.swap(process_id(), Relaxed) == 0 {
                process::at_exit!(print_if_waiting);
            }
        }
        Self
    }
}

/// How many guards have yet to print.
static WAITING: AtomicUsize = AtomicUsize::new(0);
/// The process that made the last guard. A forked child that exits must not print its parent's.
static OWNER: AtomicU32 = AtomicU32::new(0);

fn process_id() -> u32 {
    if cfg!(unix) { std::process::id() } else { 1 }
}

impl Drop for PrintAtExit {
    #[inline]
    fn drop(&mut self) {
        if ENABLED && WAITING.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok() {
            print(PoolProvider.usage().unreturned());
        }
    }
}

fn print_if_waiting() {
    if OWNER.load(Relaxed) == process_id() && WAITING.swap(0, Relaxed) > 0 {
        // No destructors have run, so regions are expected to be alive.
        print(0);
    }
}

fn print(unreturned: u64) {
    uncounted(|| {
        let statistics = snapshot();
        if !statistics.is_empty() {
            // One write keeps the text together.
            process::write_stderr(&format!("{statistics}\n{}", footer(unreturned)));
        }
    });
}

/// The figures of this process at this moment.
fn footer(unreturned: u64) -> String {
    let mut text = String::new();
    #[cfg(feature = "stats")]
    if os::HAS_CLOCK {
        let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now());
        text += &format!("date              {now}\n");
    }
    if let Some(cpu) = os::cpu_time(os::Of::Process) {
        let (user, system) = ((cpu.total - cpu.system).as_secs_f64(), cpu.system.as_secs_f64());
        text += &format!("process CPU time  {user:.3} s user, {system:.3} s system\n");
    }
    if let Some(Resident { current, peak, .. }) = process::resident() {
        text += &format!("resident memory   {} kB now, {} kB at peak\n", kb(current), kb(peak));
    }
    let usage = PoolProvider.usage();
    let (current, peak) = (kb(usage.current()), kb(usage.peak()));
    text += &format!("default provider  {current} kB now with its cache, {peak} kB at peak\n");
    if unreturned > 0 {
        let cause = "a region was leaked or is still alive";
        text +=
            &format!("warning: {} kB of segments were never returned: {cause}\n", kb(unreturned));
    }
    text
}
