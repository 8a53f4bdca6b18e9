//! One sample: one workload on one arena, in a process of its own.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// How long a batch of iterations must last, and how long batches are run for one sample.
const BATCH: Duration = Duration::from_micros(200);
const SAMPLE: Duration = Duration::from_millis(10);

/// An arena that keeps only its largest chunk needs a few rounds to stop growing, and the pool a few
/// to learn how much to keep.
const WARM_UP: u64 = 12;

/// What one process measured.
#[derive(Clone, Copy)]
pub struct Sample {
    /// Nanoseconds per step. Each workload says what its step is.
    pub nanos: f64,
    /// The most by which resident memory rose once the inputs were ready. `NaN` except on Linux.
    pub resident: f64,
    /// The steps in one iteration.
    pub steps: usize,
    /// A hash of the workload's output, which must not depend on the arena. 0 if it has none.
    pub digest: u64,
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {:x}", self.nanos, self.resident, self.steps, self.digest)
    }
}

impl FromStr for Sample {
    type Err = anyhow::Error;

    fn from_str(line: &str) -> Result<Self> {
        let [nanos, resident, steps, digest] = Vec::from_iter(line.split_whitespace())[..] else {
            bail!("expected four figures in {line:?}");
        };
        let digest = u64::from_str_radix(digest, 16)?;
        Ok(Self {
            nanos: nanos.parse()?,
            resident: resident.parse()?,
            steps: steps.parse()?,
            digest,
        })
    }
}

/// Times an iteration of `steps` steps. It is called through `dyn`, so that nothing is hoisted out
/// of it and the loop around it is the same code for every arena.
#[derive(Clone, Copy)]
pub struct Clock {
    pub(crate) is_counting: bool,
}

impl Clock {
    /// The fastest of many short batches, since a shared machine only ever adds time. Memory is
    /// that of the first iteration, so that it does not depend on how many there were.
    pub fn warm(self, steps: usize, iteration: &mut dyn FnMut()) -> Sample {
        if self.is_counting {
            time(WARM_UP, iteration);
            return self.once(steps, iteration);
        }
        let first = self.once(steps, iteration);
        time(WARM_UP, iteration);
        let mut count = 1;
        while time(count, iteration).min(time(count, iteration)) < BATCH {
            count *= 2;
        }
        let (start, mut fastest) = (Instant::now(), time(count, iteration));
        while start.elapsed() < SAMPLE {
            fastest = fastest.min(time(count, iteration));
        }
        Sample { nanos: per_step(fastest, count, steps), ..first }
    }

    /// A single iteration, with no warm-up.
    pub fn once(self, steps: usize, iteration: &mut dyn FnMut()) -> Sample {
        // Pages of code that run for the first time are not the arena's memory.
        let data = |field| status(field) - status("RssFile:");
        let before = data("VmRSS:");
        let start = Instant::now();
        measured(iteration);
        let nanos = per_step(start.elapsed(), 1, steps);
        Sample { nanos, resident: data("VmHWM:") - before, steps, digest: 0 }
    }
}

fn per_step(elapsed: Duration, iterations: u64, steps: usize) -> f64 {
    elapsed.as_nanos() as f64 / (iterations as f64 * steps as f64)
}

/// One iteration. Instructions are counted in the function of this name.
#[unsafe(no_mangle)]
#[inline(never)]
fn measured(iteration: &mut dyn FnMut()) {
    std::hint::black_box(iteration)();
    // Keeps the call above from becoming a jump, after which callgrind could stop counting.
    std::hint::black_box(());
}

#[inline(never)]
fn time(count: u64, iteration: &mut dyn FnMut()) -> Duration {
    let (iteration, start) = (std::hint::black_box(iteration), Instant::now());
    (0..count).for_each(|_| iteration());
    start.elapsed()
}

/// One of the kernel's memory figures for this process, in bytes.
fn status(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mut words = status.split_whitespace().skip_while(|&word| word != field);
    words.nth(1).and_then(|kb| kb.parse().ok()).unwrap_or(f64::NAN) * 1024.0
}
