//! Which profile an account serves, and what happens to the region's bytes when that changes.

use regionscope_region::accounting::{RegionView, Space};

use super::space::to_post;
use super::{Detail, RegionAccount};
use crate::shared::{Holder, LARGE, OUTSIDE};
use crate::thread::regions::runs::{Place, Run};
use crate::thread::state::ThreadState;

impl RegionAccount {
    /// Takes on what a region had before it was counted. No profile holds that yet.
    #[cold]
    pub(super) fn start_from(&mut self, space: Space) {
        (self.profile, self.process, self.posted) = (0, 0, to_post(space));
        self.is_mixed = true;
        self.runs.push(Run::new(Holder::default(), Place::Unknown, space.allocated));
    }

    /// Brings the profiles up to date with a region that had `allocated` bytes.
    #[cold]
    pub(super) fn catch_up(
        &mut self,
        state: &mut ThreadState,
        region: RegionView<'_>,
        allocated: usize,
    ) {
        state.read_heap();
        if self.process < state.process {
            self.process = state.process;
            let (bytes, segments) = (self.runs.bytes as i64, self.posted[0]);
            // They stay out of the next peak until their holders are known.
            state.move_level(self.process, |record| {
                record.unpublished.flow.sums.regions_live += bytes;
                record.entry(OUTSIDE).own.regions_live += bytes;
                record.unpublished.flow.move_segments(segments);
            });
        }
        if self.profile != state.records.current_id() {
            self.change_profile(state, region);
        }
        // This thread may have used the fast path just as another was ending the lease.
        match allocated.checked_sub(self.runs.bytes) {
            Some(0) => {}
            Some(bytes) => {
                let run = Run::new(self.holder(state, bytes), Place::Chained, bytes);
                self.add(state, run);
            }
            None => self.release(state, None, self.runs.bytes - allocated),
        }
    }

    /// Starts to serve the profile that the thread records for, if there is one.
    #[inline(always)]
    pub(super) fn serve(&mut self, state: &mut ThreadState, region: RegionView<'_>) {
        let Some(record) = &mut state.records.current else { return self.profile = 0 };
        (self.profile, self.region) = (
            record.id(),
            region.with_name(
                #[inline(always)]
                |name| record.region_id(name),
            ),
        );
        if record.has_detail {
            self.detail = Some(Detail::new(&record.recording.options, self.runs.bytes));
        }
        // Without lines, only a large block that is left behind matters, since it may have been replaced.
        region.report_left_behind_past(if record.has_detail { 0 } else { LARGE - 1 });
    }

    /// Bytes that no running profile holds are older than this one. They are in its level, and held by
    /// its outside row, but no row has allocated them.
    fn change_profile(&mut self, state: &mut ThreadState, region: RegionView<'_>) -> Option<()> {
        self.is_mixed = true;
        self.end_detail(state);
        self.show_space(state, self.posted.map(|bytes| -bytes), false);
        self.serve(state, region);
        self.show_space(state, self.posted, false);
        let holder = state.records.current.as_ref()?.holder;
        let holder = Holder { row: OUTSIDE, region: self.region, ..holder };
        let (mut found, mut unseen) = (0, 0);
        // The runs change where they are, since there may be no memory for another list.
        for run in &mut self.runs.list {
            let (owner, bytes) = (run.holder.profile, run.bytes as i64);
            if state.records.of(owner).is_none() {
                *run = Run::new(holder, run.place, run.bytes);
                found += bytes;
                // A later profile's scopes were inside this one's, which have retained the bytes.
                unseen += if owner < self.profile { bytes } else { 0 };
            }
        }
        // The process's profile has them in its level and its rows already.
        if self.profile != state.process {
            state.records.current.as_mut()?.entry(OUTSIDE).own.regions_live += unseen;
        }
        if let Some(process) = state.records.of(state.process) {
            process.unpublished.flow.sums.regions_live -= found;
        }
        state.hold_and_publish(&holder, found, found);
        Some(())
    }
}
