//! Taking a region's bytes from their holders.

use regionscope_region::accounting::{RegionView, Resize};

use super::RegionAccount;
use crate::shared::NO_STACK;
use crate::thread::regions::runs::Run;
use crate::thread::state::ThreadState;

impl RegionAccount {
    /// No other thread may have the lease listed.
    #[inline(always)]
    pub(super) fn close_here(
        mut self: Box<Self>,
        state: &mut ThreadState,
        region: RegionView<'_>,
        allocated: usize,
    ) {
        state.read_all();
        self.take_lease(state, region, allocated);
        self.release_all(state);
        self.keep_for(state);
    }

    /// Levels are about to fall, so every lease must be in them first.
    pub(super) fn release(
        &mut self,
        state: &mut ThreadState,
        address: Option<usize>,
        bytes: usize,
    ) {
        state.read_all();
        state.charge_region_bytes(-(bytes as i64));
        self.runs.take(address, bytes, |run| release_run(state, run));
    }

    /// Releases every run, and all the space.
    #[inline(always)]
    fn release_all(&mut self, state: &mut ThreadState) {
        let bytes = self.runs.bytes as i64;
        let [segments, tails, headers, left_behind] = self.posted;
        if !self.is_mixed
            && self.profile == state.usual
            && let Some(record) = &mut state.records.current
        {
            self.runs.take_all(|run| record.hold(run.holder, [-(run.bytes as i64), 0]));
            record.change_regions(self.region, [-bytes, -segments, -tails, -headers, -left_behind]);
            for sums in [&mut state.pending.sums, &mut record.unpublished.flow.sums] {
                (sums.regions_live, sums.segments_live) =
                    (sums.regions_live - bytes, sums.segments_live - segments);
            }
            (self.posted, state.has_pending) = ([0; 4], true);
            if record.must_publish() {
                state.publish(self.profile);
            }
        } else {
            self.release_all_in_any_way(state);
        }
    }

    #[cold]
    fn release_all_in_any_way(&mut self, state: &mut ThreadState) {
        let bytes = self.runs.bytes;
        self.release_types(state, &Resize { address: 0, bytes, label: None, size: bytes });
        self.end_detail(state);
        self.release(state, None, bytes);
        self.post(state, [0; 4]);
    }

    #[cold]
    pub(super) fn end_detail(&mut self, state: &mut ThreadState) {
        self.detail.take().into_iter().for_each(|detail| detail.release_stranded(state));
    }

    pub(super) fn release_types(&mut self, state: &mut ThreadState, release: &Resize) {
        if let Some(detail) = &mut self.detail {
            detail.release(state, self.region, release);
        }
    }
}

fn release_run(state: &mut ThreadState, &Run { holder, bytes, weight, .. }: &Run) {
    if holder.stack != NO_STACK
        && let Some(record) = state.records.of(holder.profile)
    {
        record.hold_in_stack(holder, weight, -1);
    }
    state.hold_and_publish(&holder, 0, -(bytes as i64));
}
