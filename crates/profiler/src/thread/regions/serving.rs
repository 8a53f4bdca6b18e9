//! Which profile an account serves, and what happens to the region's bytes when that changes.

use regionscope_region::accounting::RegionView;

use super::accounts::Index;
use super::detail::Detail;
use super::growth::space_of;
use super::runs::{Place, Run};
use crate::shared::{Holder, LARGE, OUTSIDE, Room};
use crate::thread::state::ThreadState;

impl ThreadState {
    /// Takes on what a region had before it was counted. No profile holds that yet.
    pub(super) fn start_from(&mut self, index: Index, region: RegionView<'_>) {
        let (account, bytes) = (&mut self.accounts[index], region.space().allocated);
        (account.profile, account.process, account.bytes) = (0, 0, bytes as i64);
        (account.space, account.posted_space, account.is_posted) =
            (space_of(region), space_of(region), true);
        account.runs.push(Run::new(Holder::default(), Place::Unknown, bytes));
    }

    /// Brings the profiles up to date with a region that had `allocated` bytes, and has no open lease. The
    /// account then serves the profile that the thread records for. The heap must have been read.
    pub(super) fn catch_up(&mut self, index: Index, region: RegionView<'_>, allocated: usize) {
        let account = &mut self.accounts[index];
        if account.process < self.process {
            account.process = self.process;
            let (bytes, segments) = (account.bytes, account.space[0]);
            // They stay out of the next peak until their holders are known.
            self.move_level(self.process, |record| {
                record.unpublished.flow.sums.regions_live += bytes;
                record.entry(OUTSIDE).own.regions_live += bytes;
                record.unpublished.flow.move_segments(segments);
            });
        }
        if self.accounts[index].profile != self.records.current_id() {
            self.change_profile(index, region);
        }
        // This thread may have used the fast path just as another was ending the lease.
        let known = self.accounts[index].bytes as usize;
        if allocated > known {
            let holder = self.holder_in(index, allocated - known);
            self.accounts.post(&mut self.records);
            self.add_run(index, Run::new(holder, Place::Chained, allocated - known));
        } else if allocated < known {
            self.release(index, None, known - allocated);
        }
    }

    /// Starts to serve the profile that the thread records for, if there is one.
    pub(super) fn serve(&mut self, index: Index, region: RegionView<'_>) {
        let account = &mut self.accounts[index];
        let Some(record) = &mut self.records.current else { return account.profile = 0 };
        account.profile = record.id();
        account.region = region.with_name(|name| record.region_id(name));
        if record.has_detail {
            let earlier = &mut account.earlier_details;
            account.detail = match earlier.iter().position(|it| it.profile == record.id()) {
                Some(place) => Some(earlier.swap_remove(place)),
                None => Detail::new(&record.recording, account.region),
            };
            if let Some(detail) = &mut account.detail {
                detail.catch_up(account.bytes as usize);
            }
            // There may be no memory left when the detail is put aside.
            record.recording.room.note(earlier.try_reserve(1));
            account.is_posted = true;
        }
        region.report_left_behind_after(if record.has_detail { 0 } else { LARGE - 1 });
    }

    /// Runs `work` on the detail of an account, if it has any.
    pub(super) fn with_detail<R>(
        &mut self,
        index: Index,
        work: impl FnOnce(&mut Detail, &mut Self) -> R,
    ) -> Option<R> {
        let mut detail = self.accounts[index].detail.take()?;
        let result = work(&mut detail, self);
        self.accounts[index].detail = Some(detail);
        Some(result)
    }

    /// Keeps an account's detail until its profile comes back, or the region is emptied.
    pub(super) fn put_detail_aside(&mut self, index: Index) {
        if let Some(mut detail) = self.accounts[index].detail.take() {
            detail.release_stranded(self);
            let earlier = &mut self.accounts[index].earlier_details;
            earlier.retain(|detail| self.records.of(detail.profile).is_some());
            Room::default().push(earlier, detail);
        }
    }

    /// Bytes that no running profile holds are older than this one. They are in its level, and held by
    /// its outside row, but no row has allocated them.
    fn change_profile(&mut self, index: Index, region: RegionView<'_>) -> Option<()> {
        self.put_detail_aside(index);
        self.accounts.post(&mut self.records);
        self.show_space(index, -1);
        self.serve(index, region);
        self.show_space(index, 1);
        let account = &mut self.accounts[index];
        account.is_posted = true;
        let holder = self.records.current.as_ref()?.holder;
        let holder = Holder { row: OUTSIDE, region: account.region, ..holder };
        let (mut found, mut unseen) = (0, 0);
        // The runs change where they are, since there may be no memory for another list.
        for run in &mut account.runs.list {
            let (owner, bytes) = (run.holder.profile, run.bytes as i64);
            if self.records.of(owner).is_none() {
                *run = Run::new(holder, run.place, run.bytes);
                found += bytes;
                // A later profile's scopes were inside this one's, which have retained the bytes.
                unseen += if owner < holder.profile { bytes } else { 0 };
            }
        }
        let record = self.records.current.as_mut()?;
        // The process's profile has them in its level and its rows already.
        if holder.profile != self.process {
            record.entry(OUTSIDE).own.regions_live += unseen;
        }
        if let Some(process) = self.records.of(self.process) {
            process.unpublished.flow.sums.regions_live -= found;
        }
        self.hold_run(&Run::new(holder, Place::Unknown, found as usize), 1);
        Some(())
    }

    /// Gives a region's space to its profile, or with a `sign` of -1 takes it away. The process's level has it
    /// whichever profile that is.
    fn show_space(&mut self, index: Index, sign: i64) {
        let account = &self.accounts[index];
        let [segments, tails, headers, left_behind] = account.space.map(|bytes| sign * bytes);
        if let Some(record) = self.records.of(account.profile) {
            record.change_regions(account.region, [0, segments, tails, headers, left_behind]);
            if !record.recording.is_process {
                record.unpublished.flow.move_segments(segments);
            }
        }
    }
}
