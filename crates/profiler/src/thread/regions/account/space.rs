//! Keeping the scope and the profiles up to date with how a region's segments are used.

use std::mem;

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
    /// Tells the scope and the profiles of a change in the region's space.
    #[inline(always)]
    pub(super) fn post_space(&mut self, state: &mut ThreadState, region: RegionView<'_>) {
        let space @ Space { segments, headers, left_behind, .. } = region.space();
        // Tails change only as a segment is started, which adds a header.
        let [known_segments, _, known_headers, known_left] =
            self.posted.map(|bytes| bytes as usize);
        if segments != known_segments || headers != known_headers || left_behind != known_left {
            state.read_heap();
            self.post(state, to_post(space));
        }
    }

    #[inline(always)]
    pub(super) fn post(&mut self, state: &mut ThreadState, space: [i64; 4]) {
        let before = mem::replace(&mut self.posted, space);
        let change = std::array::from_fn(|index| space[index] - before[index]);
        state.pending.move_segments(change[0]);
        state.has_pending = true;
        self.show_space(state, change, true);
    }

    /// Changes the space that the profile has for the region's name. The process's level follows only
    /// a change that `is_real`, and not one that passes the region from profile to profile.
    #[inline(always)]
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
