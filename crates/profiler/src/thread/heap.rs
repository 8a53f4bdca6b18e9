//! What a thread does when `Heap` has left the short path.

use regionscope_tally::{BLOCK_EXTRA, Block, Observer, SELDOM, current_tally, filter};

use super::record::Record;
use super::sites::add_blocks;
use super::stack::{FrameKind, Stack};
use super::state::{ThreadState, Usual, need};
use super::{alarm, thread_ends, with, with_either};
use crate::shared::samples::{self, Sample, Weight};
use crate::shared::{Holder, LARGE, NO_STACK, STEP};

pub(super) const OBSERVER: Observer = Observer {
    before_request: alarm::before_request,
    refusal: alarm::note_refusal,
    request,
    resize,
    free,
    thread_ends,
};

/// A thread that cannot take its lock only counts, and is charged later.
fn request(block: Block) {
    let any = move |state: &mut ThreadState| {
        state.count_request(0, block);
        state.note_block(block, true);
    };
    if with_either(|usual| usual.count_request(block), any).is_none() {
        current_tally().inspect(|tally| tally.count_request(0, block.size));
    }
}

/// The sample leaves the table first, since another thread may get the address as soon as the block moves.
fn resize(old: Block, size: usize, resize: &mut dyn FnMut() -> usize) {
    let take = |_: &mut ThreadState| samples::take(old.address);
    let sample = filter::may_hold(old.address).then(|| with(take)).flatten().flatten();
    let address = resize();
    let count = |state: &mut ThreadState| match address {
        0 => sample.into_iter().for_each(|sample| state.keep_sample(old.address, sample)),
        _ => {
            state.count_resize(old.size, Block { address, size }, sample);
            state.note_resize(old, Block { address, size }, size.saturating_sub(old.size));
        }
    };
    if with(count).is_none() && address != 0 {
        current_tally().inspect(|tally| tally.count_request(old.size, size));
    }
}

fn free(block: Block) {
    if with_either(|usual| usual.count_free(block), move |state| state.count_free(block)).is_none()
    {
        current_tally().inspect(|tally| tally.count_free(block.size));
    }
}

impl Usual<'_> {
    /// Counts a new block, if it is like most: a small one, in a profile without detail that has run for a while.
    #[inline(always)]
    fn count_request(&mut self, Block { address, size }: Block) -> Option<()> {
        let (row, tally, record) = (self.row()?, *self.tally, &mut *self.record);
        let (position, length) = (tally.position(), size as i64 + BLOCK_EXTRA);
        need((1..LARGE).contains(&size) && !record.has_detail)?;
        need(record.sampler.is_steady(&record.heap_window, position, length))?;
        need(record.by_thread.is_name_current())?;
        let mut shard = samples::shard(address).try_lock().filter(|shard| shard.has_room())?;
        tally.count_request(0, size);
        *self.request = size;
        let windows = record.sampler.pass_to(&mut record.heap_window, position + length);
        tally.stop_at(record.sampler.next_stop(&record.heap_window, position + length), STEP);
        let bytes = (windows as u32 * size as u32 / length as u32).into();
        let weight = Weight { bytes, blocks: 0, is_estimate: true };
        if bytes > 0
            && let Some(sample) = shard.add(address)
        {
            (sample.holder, sample.weight, sample.ticket) = (record.holder, weight, 0);
            sample.holder.row = row;
        }
        drop(shard);
        record.count_weight(weight, 1);
        record.hold(Holder { row, ..record.holder }, weight.split(1));
        // A new peak need not be published yet: that happens before any holder loses bytes.
        if !record.is_quiet_after(0, self.reader.glance(tally).1) && self.read_heap().is_none() {
            *self.has_errands = true;
        }
        Some(())
    }

    /// Counts a free, if it is like most: that of a small block, which this profile may have sampled.
    #[inline(always)]
    fn count_free(&mut self, Block { address, size }: Block) -> Option<()> {
        let (most, live) = self.reader.glance(self.tally);
        need(size < LARGE && self.last_large.is_none() && !self.record.has_detail)?;
        if most - live + size as i64 > STEP || !self.record.is_quiet_after(most, live) {
            self.read_heap()?;
        }
        let mut shard = samples::shard(address).try_lock()?;
        let &Sample { holder, weight, .. } =
            shard.take(address, |it| it.holder.profile == self.record.id())?;
        drop(shard);
        self.tally.count_free(size);
        self.record.count_weight(weight, -1);
        self.record.hold(holder, weight.split(-1));
        Some(())
    }
}

impl ThreadState {
    /// Counts a block that is new, or has changed from `old` bytes, and may take it as a sample.
    fn count_request(&mut self, old: usize, block: Block) {
        let (tally, position) = (self.tally, self.tally.position());
        tally.count_request(old, block.size);
        let Some(record) = &mut self.records.current else { return tally.stop_seldom() };
        // A block that shrinks keeps its holder, and is not on the scale again.
        let size = if block.size > old { block.size as i64 } else { 0 };
        let (weight, stop) =
            record.sampler.weigh(&mut record.heap_window, position, size + BLOCK_EXTRA, size);
        tally.stop_at(stop, STEP);
        record.begin_move();
        let sample = weight.and_then(|weight| self.take_sample(block, weight, old));
        self.request = block.size;
        self.look_at_heap();
        if let Some((sample, record)) = sample.zip(self.records.current.as_mut()) {
            record.hold_sample(&sample, 1, true);
        }
    }

    /// Reads the tally, unless no other thread need know yet what that has counted.
    fn look_at_heap(&mut self) {
        let (most, live) = self.reader.glance(self.tally);
        let is_only = self.process == 0 || self.process == self.records.current_id();
        let record = self.records.current.as_ref().filter(|_| is_only);
        if !record.is_some_and(|record| record.is_quiet_after(most, live)) {
            self.read_heap();
        }
    }

    /// Puts a sample in the table, but does not yet give it to its holder.
    fn take_sample(&mut self, block: Block, weight: Weight, old: usize) -> Option<Sample> {
        self.records.current.as_mut()?.keep_name_current();
        let holder = self.holder(weight.bytes);
        let (record, mut sample) =
            (self.records.current.as_mut()?, Sample { holder, weight, ticket: 0, frame: 0 });
        if record.recording.options.sites.is_some() {
            let (new, stack) = (weight.scaled(block.size, block.size - old), &self.stack);
            record.add_stack(&mut sample.holder, new, true, stack.unit(record.id()), self.is_aside);
            let frame =
                stack.frames.last().filter(|it| it.kind != FrameKind::Ground && !self.is_aside);
            (sample.ticket, sample.frame) =
                frame.map_or((0, 0), |frame| (frame.ticket, stack.frames.len() as u32 - 1));
        }
        samples::insert(block.address, sample, &record.recording.room)?;
        record.count_weight(weight, 1);
        Some(sample)
    }

    /// Puts a sample back that was taken out of the table, but not from its holder.
    fn keep_sample(&mut self, address: usize, sample: Sample) {
        if let Some(record) = self.records.of(sample.holder.profile)
            && samples::insert(address, sample, &record.recording.room).is_none()
        {
            self.end_sample(&sample, 0, false, |_| ());
        }
    }

    fn count_resize(&mut self, old: usize, block: Block, sample: Option<Sample>) {
        let Some(sample) = sample else { return self.count_request(old, block) };
        self.read_heap();
        if block.size > old {
            return self.end_sample(&sample, 0, true, |state| state.count_request(old, block));
        }
        let rest = Sample { weight: sample.weight.scaled(old, block.size), ..sample };
        let profile = Some(sample.holder.profile).filter(|_| rest.weight.bytes > 0).unwrap_or(0);
        if let Some(record) = self.records.of(profile) {
            record.count_weight(rest.weight, 1);
        }
        self.end_sample(&sample, rest.weight.bytes, false, |state| state.count_request(old, block));
        if let Some(record) = self.records.of(profile) {
            record.hold_sample(&rest, 1, false);
            self.keep_sample(block.address, rest);
        }
    }

    fn count_free(&mut self, block: Block) {
        if self.tally.fall() + block.size as i64 > STEP {
            self.read_heap();
        }
        self.look_at_heap();
        self.note_freed(block, true);
        self.tally.count_free(block.size);
        self.tally.stop_fall_at(if self.records.current.is_some() { STEP } else { SELDOM });
        let fall = |state: &mut Self| _ = (block.size > STEP as usize).then(|| state.read_heap());
        let Some(sample) = samples::take(block.address) else { return fall(self) };
        if sample.ticket != 0 {
            self.note_if_temporary(&sample);
        }
        self.end_sample(&sample, 0, false, fall);
    }

    /// A block is temporary if the call that asked for it is still open on the thread that frees it.
    #[cold]
    fn note_if_temporary(&mut self, &Sample { holder, weight, ticket, frame }: &Sample) {
        let is_open =
            |stack: &Stack| stack.frames.get(frame as usize).is_some_and(|it| it.ticket == ticket);
        // Advice on temporary blocks is for the program's own, which it could put in a region.
        if !regionscope_tally::malloc::is_foreign_block()
            && self.stacks().any(is_open)
            && let Some(record) = self.records.of(holder.profile)
        {
            record.change_stack(holder, |entry| add_blocks(&mut entry.figures.temporary, weight));
        }
    }

    /// Ends a sample, of whose bytes some may be `kept` as another. It must `count` what has become of the
    /// block, which `grows` or else makes the level fall. Each peak has both changes or neither.
    fn end_sample(
        &mut self,
        sample: &Sample,
        kept: i64,
        grows: bool,
        count: impl FnOnce(&mut Self),
    ) {
        let (profile, bytes) = (sample.holder.profile, sample.weight.bytes);
        if let Some(record) = self.records.of(profile) {
            record.begin_move();
            record.count_weight(sample.weight, -1);
        }
        count(self);
        let is_fed = self.feeds(profile);
        if !is_fed {
            // The profile does not count this thread, so only its sample tells it of the free.
            self.move_level(profile, |record| record.move_heap(0, kept - bytes));
        }
        if let Some(record) = self.records.of(profile) {
            record.hold_sample(sample, -1, grows && is_fed);
        }
    }
}

impl Record {
    /// Gives a sample's bytes to its holder, or with a `sign` of -1 takes them away, as of the level's latest move.
    fn hold_sample(&mut self, &Sample { holder, weight, .. }: &Sample, sign: i64, is_rise: bool) {
        let peak = self.peak_before_move(is_rise);
        self.hold_after(peak, holder, weight.split(sign));
        if holder.stack != NO_STACK {
            self.hold_in_stack(peak, holder, weight, sign);
        }
    }

    /// Adds a sample to what all the samples stand for, or with a `sign` of -1 takes it away.
    #[inline(always)]
    fn count_weight(&mut self, weight: Weight, sign: i64) {
        self.unpublished.sampled += sign * weight.bytes;
        if weight.is_estimate {
            self.unpublished.variance += sign * weight.bytes * weight.bytes;
        }
    }
}
