//! Keeping the scope and the profiles up to date with how a region's segments are used.

use std::{array, mem};

use regionscope_region::accounting::{RegionView, Space};

use super::RegionAccount;
use crate::thread::state::ThreadState;

pub(super) fn to_post(
    Space { segments, allocated, free, headers, left_behind }: Space,
) -> [i64; 4] {
    let tails = segments.saturating_sub(allocated + free + headers);
    [segments as i64, tails as i64, headers as i64, left_behind as i64]
}

impl RegionAccount {
    #[inline(always)]
    pub(super) fn has_other_space(&self, region: RegionView<'_>) -> bool {
        // Tails change only as a segment is started, which adds a header.
        let (space, [segments, _, headers, left_behind]) =
            (region.space(), self.posted.map(|it| it as usize));
        space.left_behind != left_behind || space.segments != segments || space.headers != headers
    }

    /// Tells the scope and the profiles of a change in the region's space.
    #[inline(always)]
    pub(super) fn post_space(&mut self, state: &mut ThreadState, region: RegionView<'_>) {
        #[inline(never)]
        fn post(account: &mut RegionAccount, state: &mut ThreadState, region: RegionView<'_>) {
            account.post(state, to_post(region.space()));
        }
        state.read_heap();
        post(self, state, region);
    }

    #[inline(always)]
    pub(super) fn post(&mut self, state: &mut ThreadState, space: [i64; 4]) {
        let before = mem::replace(&mut self.posted, space);
        let [segments, tails, headers, left_behind] = array::from_fn(|it| space[it] - before[it]);
        state.pending.move_segments(segments);
        state.has_pending = true;
        if self.profile == state.usual
            && let Some(record) = &mut state.records.current
            && let Some(regions) = record.regions.get_mut(usize::from(self.region))
        {
            let peak = record.recording.level.peak_number();
            regions.add(peak, [0, segments, tails, headers, left_behind]);
            record.unpublished.flow.move_segments(segments);
        } else {
            self.show_space(state, [segments, tails, headers, left_behind], true);
        }
    }

    /// Changes the space that the profile has for the region's name. The process's level follows only
    /// a change that `is_real`, and not one that passes the region from profile to profile.
    #[cold]
    pub(super) fn show_space(&self, state: &mut ThreadState, change: [i64; 4], is_real: bool) {
        let [segments, tails, headers, left_behind] = change;
        if let Some(record) = state.records.of(self.profile) {
            record.change_regions(self.region, [0, segments, tails, headers, left_behind]);
            if is_real || !record.recording.is_process {
                record.unpublished.flow.move_segments(segments);
            }
        }
        if is_real {
            state.lend_to_process(self.profile, move |it| {
                it.unpublished.flow.move_segments(segments)
            });
        }
    }
}
