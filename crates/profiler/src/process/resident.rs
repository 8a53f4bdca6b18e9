//! Resident memory as a level for the limit, the trail and the saves, where the counted bytes fall short.

use std::time::{Duration, Instant};

use super::spare::Spare;
use crate::shared::Recording;
use crate::thread::stop_all;

/// While resident memory is within this of the counted bytes, those are followed, since they repeat.
const NEAR: i64 = 16 << 20;
/// For this long after a rise, another is likely.
const RISING_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct ResidentLevel {
    /// The resident peak without mapped files, as of the last time that it was far above the counted bytes.
    pub(super) bytes: i64,
    seen_peak: u64,
    rose_at: Option<Instant>,
}

impl ResidentLevel {
    /// Takes a reading if the peak may have risen. That gives a long call its rise while it still runs.
    pub(super) fn update(&mut self, recording: &Recording, spare: &mut Spare) {
        let Some(log) = &recording.resident else { return };
        if log.lock().may_have_risen() {
            spare.give_back();
            stop_all().read_resident(recording);
            *spare = Spare::take();
        }
        let highest = log.lock().highest;
        let seen_peak = std::mem::replace(&mut self.seen_peak, highest.peak);
        if highest.peak > seen_peak {
            self.rose_at = Some(Instant::now());
            let bytes = highest.peak.saturating_sub(highest.mapped).cast_signed();
            // Until a rise has been read, the peak may be one from before the profile.
            let is_new = highest.peak > log.lock().first.peak;
            if is_new && bytes > recording.level.state.lock().all.flow.peaks.both + NEAR {
                self.bytes = bytes;
            }
        }
    }

    pub(super) fn is_rising(&self) -> bool {
        self.rose_at.is_some_and(|moment| moment.elapsed() < RISING_FOR)
    }
}
