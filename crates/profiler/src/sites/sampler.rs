//! Choosing which requests get a stack.
//!
//! The gaps between samples are drawn from an exponential distribution, since a fixed stride would
//! lock on to a loop's rhythm. A request is then sampled with a chance that depends only on its
//! size, and counts for its size divided by that chance, which makes the estimate unbiased.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use regionscope_tally::{Attachment, Tally, set_sampler};

use super::samples::Samples;
use super::unwind;
use crate::{is_locked, lock};

/// Samples one thread at a time, for one recorder.
pub(crate) struct Sampler {
    draws: Arc<Mutex<Draws>>,
    /// The list that it is in.
    following: Option<&'static Followers>,
}

/// The samplers of one thread.
type Followers = Mutex<Vec<Arc<Mutex<Draws>>>>;

struct Draws {
    /// The mean gap in bytes. With 1, every request is taken.
    interval: u64,
    rng: Rng,
    /// The tally's count of bytes when this sampler last looked, and how many more may pass.
    position: u64,
    gap: u64,
    samples: Samples<()>,
}

impl Sampler {
    /// Each plain profile gets the next seed. With one seed, a profile for each small job would
    /// take the same first gap every time, and might never take a sample.
    pub(crate) fn with_next_seed(interval: u64) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        Self::new(interval, MADE.fetch_add(1, Relaxed))
    }

    /// Seeds are never random, so that estimates repeat from run to run.
    pub(crate) fn new(interval: u64, seed: usize) -> Self {
        set_sampler(at_checkpoint);
        let (rng, samples) = (Rng::with_seed(seed as u64), Samples::default());
        let draws = Draws { interval, rng, position: 0, gap: 0, samples };
        Self { draws: Arc::new(Mutex::new(draws)), following: None }
    }

    /// Samples the thread of `tally` from now on, or no thread.
    pub(crate) fn follow(&mut self, tally: Option<&'static Tally>) {
        match tally {
            Some(tally) => self.follow_from(tally, tally.sampled_bytes()),
            None => self.stop(),
        }
    }

    /// The same, from an earlier `position`. It changes nothing if it follows that tally already.
    pub(crate) fn follow_from(&mut self, tally: &'static Tally, position: u64) {
        let Some(followers) = tally.attachment::<Followers>(Attachment::Samplers) else { return };
        if !self.following.is_some_and(|following| std::ptr::eq(following, followers)) {
            self.stop();
            lock(&self.draws).restart_at(position);
            lock(self.following.insert(followers)).push(Arc::clone(&self.draws));
            tally.request_checkpoint();
        }
    }

    fn stop(&mut self) {
        if let Some(followers) = self.following.take() {
            lock(followers).retain(|draws| !Arc::ptr_eq(draws, &self.draws));
        }
    }

    /// Whether the thread that it follows is at a checkpoint now.
    pub(crate) fn is_locked(&self) -> bool {
        self.following.is_some_and(is_locked)
    }

    pub(crate) fn take_samples(&self) -> Samples<()> {
        mem::take(&mut lock(&self.draws).samples)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Draws {
    /// The old gap must not be kept. One that outlasted a short scope would outlast the next too.
    fn restart_at(&mut self, position: u64) {
        self.position = position;
        self.draw_gap();
    }

    fn draw_gap(&mut self) {
        let gap = -(1.0 - self.rng.f64()).ln() * self.interval as f64;
        self.gap = if self.interval == 1 { 0 } else { gap as u64 };
    }

    /// The bytes that a sampled request of `size` stands for.
    fn weight(&mut self, size: u64) -> u64 {
        if self.interval == 1 {
            return size;
        }
        let chance = -(-(size as f64) / self.interval as f64).exp_m1();
        // Rounding at random keeps the estimate unbiased, however small the interval is.
        (size as f64 / chance + self.rng.f64()) as u64
    }
}

/// Shows this thread's samplers a request of `size` bytes, and returns their smallest gap.
fn at_checkpoint(tally: &'static Tally, size: u64) -> u64 {
    crate::process::join_run();
    let Some(followers) = tally.attachment::<Followers>(Attachment::Samplers) else {
        return u64::MAX;
    };
    let position = tally.sampled_bytes();
    let see = |draws: &Arc<Mutex<Draws>>| {
        let mut draws = lock(draws);
        let passed = position.wrapping_sub(mem::replace(&mut draws.position, position));
        if passed > draws.gap && size > 0 {
            let bytes = draws.weight(size);
            draws.samples.add((), unwind::stack(&mut [0; unwind::MAX_DEPTH]), bytes);
            draws.draw_gap();
        } else {
            draws.gap = draws.gap.saturating_sub(passed);
        }
        draws.gap
    };
    lock(followers).iter().map(see).min().unwrap_or(u64::MAX)
}
