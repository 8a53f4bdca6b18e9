//! What a thread does when `Heap` has left the short path.

use regionscope_tally::{BLOCK_EXTRA, Block, Observer, Tally, filter};

use super::record::Record;
use super::sites::add_blocks;
use super::stack::{FrameKind, Stack};
use super::state::ThreadState;
use super::{alarm, thread_ends, with_paused};
use crate::shared::samples::{self, Sample, Weight};
use crate::shared::{NO_STACK, STEP};

pub(super) static OBSERVER: Observer = Observer {
    before_request: alarm::before_request,
    refusal: alarm::note_refusal,
    request,
    resize,
    free,
    thread_ends,
};

/// A thread that cannot take its lock only counts, and is charged later.
fn request(tally: &'static Tally, block: Block) {
    let count = |state: &mut ThreadState| {
        state.count_request(0, block);
        state.note_block(block, true);
    };
    if with_paused(count).is_none() {
        tally.count_request(0, block.size);
    }
}

/// The sample leaves the table first, since another thread may get the address as soon as the block moves.
fn resize(tally: &'static Tally, old: Block, size: usize, resize: &mut dyn FnMut() -> usize) {
    let take = |_: &mut ThreadState| samples::take(old.address);
    let sample = filter::may_hold(old.address).then(|| with_paused(take)).flatten().flatten();
    let address = resize();
    let count = |state: &mut ThreadState| match address {
        0 => sample.into_iter().for_each(|sample| state.keep_sample(old.address, sample)),
        _ => {
            state.count_resize(old.size, Block { address, size }, sample);
            state.note_resize(old, Block { address, size }, size.saturating_sub(old.size));
        }
    };
    if with_paused(count).is_none() && address != 0 {
        tally.count_request(old.size, size);
    }
}

fn free(tally: &'static Tally, block: Block) {
    if with_paused(|state| state.count_free(block)).is_none() {
        tally.count_free(block.size);
    }
}

impl ThreadState {
    /// Counts a block that is new, or has changed from `old` bytes, and may take it as a sample.
    #[inline(always)]
    fn count_request(&mut self, old: usize, block: Block) {
        let (tally, position) = (self.tally, self.tally.position());
        tally.count_request(old, block.size);
        let Some(Record { sampler, heap_window, .. }) = self.records.current.as_deref_mut() else {
            return tally.stop_seldom();
        };
        // A block that shrinks keeps its holder, and is not on the scale again.
        let size = if block.size > old { block.size as i64 } else { 0 };
        let (weight, stop) = sampler.weigh(heap_window, position, size + BLOCK_EXTRA, size);
        tally.stop_at(stop);
        tally.stop_fall_at(STEP);
        if let Some(weight) = weight {
            self.take_sample(block, weight, old);
        }
        self.request = block.size;
        self.read_heap();
    }

    #[inline(always)]
    fn take_sample(&mut self, block: Block, weight: Weight, old: usize) -> Option<()> {
        let holder = self.holder(weight.bytes);
        let (record, mut sample) =
            (self.records.current.as_mut()?, Sample { holder, weight, ticket: 0, frame: 0 });
        if record.has_detail && record.recording.options.sites.is_some() {
            let (new, stack) = (weight.scaled(block.size, block.size - old), &self.stack);
            record.add_stack(&mut sample.holder, new, true, stack.unit(record.id()), self.is_aside);
            let frame =
                stack.frames.last().filter(|it| it.kind != FrameKind::Ground && !self.is_aside);
            (sample.ticket, sample.frame) =
                frame.map_or((0, 0), |frame| (frame.ticket, stack.frames.len() as u32 - 1));
        }
        samples::insert(block.address, sample, &record.recording.room)?;
        record.hold_sample(&sample, 1);
        Some(())
    }

    /// Puts a sample back that was taken out of the table, but not from its holder.
    fn keep_sample(&mut self, address: usize, sample: Sample) {
        if let Some(record) = self.records.of(sample.holder.profile)
            && samples::insert(address, sample, &record.recording.room).is_none()
        {
            self.end_sample(&sample);
        }
    }

    fn count_resize(&mut self, old: usize, block: Block, sample: Option<Sample>) {
        if let Some(sample) = sample {
            self.read_heap();
            let is_fed = self.feeds(sample.holder.profile);
            if block.size <= old
                && let weight @ Weight { bytes: 1.., .. } = sample.weight.scaled(old, block.size)
                && let Some(record) = self.records.of(sample.holder.profile)
            {
                let sample = Sample { weight, ..sample };
                record.hold_sample(&sample, 1);
                record.unpublished.flow.sums.heap_live += if is_fed { 0 } else { weight.bytes };
                self.keep_sample(block.address, sample);
            }
            self.end_sample(&sample);
        }
        self.count_request(old, block);
    }

    #[inline(always)]
    fn count_free(&mut self, block: Block) {
        self.read_heap();
        self.note_freed(block, true);
        self.tally.count_free(block.size);
        if let Some(sample) = samples::take(block.address) {
            if sample.ticket != 0 {
                self.note_if_temporary(&sample);
            }
            self.end_sample(&sample);
        }
        if block.size > STEP as usize {
            self.read_heap();
        }
        self.tally.stop_fall_at(if self.records.current.is_some() { STEP } else { i64::MAX });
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

    #[inline(always)]
    fn end_sample(&mut self, sample: &Sample) {
        let (profile, bytes) = (sample.holder.profile, sample.weight.bytes);
        if let Some(record) = self.records.of(profile) {
            record.hold_sample(sample, -1);
        }
        if !self.feeds(profile) {
            // The profile does not count this thread, so only its sample tells it of the free.
            self.move_level(profile, |record| record.move_heap(0, -bytes));
        }
    }
}

impl Record {
    /// Gives a sample's bytes to its holder, or with a `sign` of -1 takes them away.
    #[inline(always)]
    fn hold_sample(&mut self, &Sample { holder, weight, .. }: &Sample, sign: i64) {
        self.hold(holder, weight.split(sign));
        self.unpublished.sampled += sign * weight.bytes;
        if weight.is_estimate {
            self.unpublished.variance += sign * weight.bytes * weight.bytes;
        }
        if holder.stack != NO_STACK {
            self.hold_in_stack(holder, weight, sign);
        }
    }
}
