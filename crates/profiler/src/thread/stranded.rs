//! Which lines leave buffers behind in one region.
//!
//! The region counts those bytes, and that count is a scale for sampling like any other.

use super::sampler::Window;
use super::state::ThreadState;
use crate::shared::{Holder, LARGE, NO_STACK};

#[derive(Default)]
pub(super) struct Stranded {
    window: Window,
    /// The bytes that each stack has left behind, by estimate.
    samples: Vec<(Holder, i64)>,
}

impl Stranded {
    /// Hears of `bytes` that take the region's count to `all`. Returns the count past which it must
    /// hear of more.
    pub(super) fn add(&mut self, state: &mut ThreadState, bytes: i64, all: i64) -> i64 {
        let record = state.records.get_mut(state.current);
        // Without lines, only a large block matters, since it may have been replaced.
        let Some(record) = record.filter(|record| record.recording.options.sites.is_some()) else {
            return all + LARGE as i64 - 1;
        };
        let (weight, stop) = record.sampler.weigh(&mut self.window, all - bytes, bytes, bytes);
        if let Some(weight) = weight {
            let mut holder = state.holder(0);
            state.find_stack(&mut holder, weight.bytes);
            let record = &state.records[state.current];
            if !self.samples.iter().any(|known| known.0 == holder) {
                record.recording.room.push(&mut self.samples, (holder, 0));
            }
            if let Some(known) = self.samples.iter_mut().find(|known| known.0 == holder) {
                known.1 += weight.bytes;
                strand(state, holder, weight.bytes);
            }
        }
        stop
    }

    /// The region has released them all.
    #[inline(always)]
    pub(super) fn release(&mut self, state: &mut ThreadState) {
        self.window = Window::default();
        while let Some((holder, bytes)) = self.samples.pop() {
            strand(state, holder, -bytes);
        }
    }
}

#[cold]
fn strand(state: &mut ThreadState, holder: Holder, bytes: i64) {
    if let Some(index) = state.record_of(holder.profile).filter(|_| holder.stack != NO_STACK) {
        let record = &state.records[index];
        let peak = record.recording.level.peak_number();
        record.change_stack(holder, |entry| entry.stranded.add(peak, [bytes]));
    }
}
