//! What an account keeps for a profile with `sites` or `types`.

use regionscope_region::accounting::{Growth, Resize};

use super::census::Census;
use super::runs::Run;
use crate::shared::samples::Weight;
use crate::shared::{Holder, NO_STACK, ProfileId, Recording, RegionId};
use crate::thread::sampler::Window;
use crate::thread::state::ThreadState;

#[derive(Default)]
pub(super) struct Detail {
    /// Whose it is, and that profile's id for the region's name.
    pub(super) profile: ProfileId,
    region: RegionId,
    /// The next bytes to be sampled: of all that are handed out, and of those that are left behind.
    window: Window,
    stranded_window: Window,
    /// The bytes that each stack has left behind, by estimate.
    stranded: Vec<(Holder, i64)>,
    census: Option<Census>,
}

impl Detail {
    #[cold]
    pub(super) fn new(of: &Recording, region: RegionId) -> Option<Box<Self>> {
        let census = of.options.census.then(Census::default);
        of.room.boxed(Self { profile: of.id, region, census, ..Self::default() })
    }

    /// About how much of the heap it takes.
    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.stranded)
            + self.census.as_ref().map_or(0, Census::heap_bytes)
    }

    /// Gives the run of a request its stack and its type. The region has handed out `position` bytes
    /// before it. Returns how long the next lease may be.
    pub(super) fn add(
        &mut self,
        state: &mut ThreadState,
        run: &mut Run,
        growth: &Growth,
        position: i64,
    ) -> usize {
        let Some(record) = &mut state.records.current else { return 0 };
        let (bytes, Holder { row, region, .. }, mut length) = (run.bytes as i64, run.holder, 0);
        if record.recording.options.sites.is_some() {
            let (weight, stop) = record.sampler.weigh(&mut self.window, position, bytes, bytes);
            length = usize::try_from(stop - position - bytes).unwrap_or(0);
            if let Some(weight) = weight {
                // Estimates are scaled to the heap's total, which says nothing of regions.
                run.weight = Weight { is_estimate: false, ..weight };
                let unit = state.stack.unit(record.id());
                record.add_stack(&mut run.holder, run.weight, false, unit, state.is_aside);
            }
        }
        let Some(census) = &mut self.census else { return length };
        let label = growth.part.label.filter(|_| census.make_room(&record.recording.room));
        // A block may fill only its own row's padding, or the row's types would not add up.
        let size = growth.part.size.min(run.bytes + record.types.padding(row, region));
        for change in census.add(label, u64::from(growth.earlier == 0), size, run.bytes) {
            record.types.change(row, region, change, &record.recording);
        }
        state.pending.sums.region_requests += 1;
        0
    }

    /// The thread need not be recording for its profile.
    pub(super) fn release(&mut self, state: &mut ThreadState, release: &Resize) {
        let (row, region) = (state.stack.place(self.profile).0, self.region);
        if let Some((census, record)) = self.census.as_mut().zip(state.records.of(self.profile)) {
            let tell = |change| record.types.change(row, region, change, &record.recording);
            census.remove(release.label, release.size, release.bytes, tell);
        }
    }

    /// Hears of a `release` that leaves `live` bytes, while the account serves another profile. The bytes that
    /// the census has not seen are taken to go first.
    pub(super) fn release_aside(&mut self, state: &mut ThreadState, release: &Resize, live: usize) {
        if let Some(bytes @ 1..) = self.census.as_ref().map(|it| it.live().saturating_sub(live)) {
            self.release(state, &Resize { bytes, size: release.size.min(bytes), ..*release });
        }
    }

    /// Its profile starts to record a region that has `live` bytes, for the first time or again.
    pub(super) fn catch_up(&mut self, live: usize) {
        if let Some(census) = &mut self.census {
            census.catch_up(live);
        }
    }

    /// Hears of `bytes` that take the count of those left behind to `all`. That count is a scale for
    /// sampling like any other. Returns the count past which it must hear of more, if lines are wanted.
    pub(super) fn strand(
        &mut self,
        state: &mut ThreadState,
        bytes: usize,
        all: usize,
    ) -> Option<usize> {
        let (mut holder, bytes, all) = (state.holder(0), bytes as i64, all as i64);
        let record = state.records.of(holder.profile)?;
        record.recording.options.sites?;
        let (weight, stop) =
            record.sampler.weigh(&mut self.stranded_window, all - bytes, bytes, bytes);
        if let Some(weight) = weight {
            record.find_stack(&mut holder, weight.bytes);
            if !self.stranded.iter().any(|known| known.0 == holder) {
                record.recording.room.push(&mut self.stranded, (holder, 0));
            }
            if let Some(known) = self.stranded.iter_mut().find(|known| known.0 == holder) {
                known.1 += weight.bytes;
                change_stranded(state, holder, weight.bytes);
            }
        }
        Some(stop as usize)
    }

    pub(super) fn release_stranded(&mut self, state: &mut ThreadState) {
        self.stranded.drain(..).for_each(|(holder, bytes)| change_stranded(state, holder, -bytes));
    }
}

fn change_stranded(state: &mut ThreadState, holder: Holder, bytes: i64) {
    if let Some(record) = state.records.of(holder.profile).filter(|_| holder.stack != NO_STACK) {
        let peak = record.recording.level.peak_number();
        record.change_stack(holder, |entry| entry.stranded.add(peak, [bytes]));
    }
}
