//! What a thread does when `Heap` has left the short path.

use regionscope_report::internal::Blocks;
use regionscope_tally::{BLOCK_EXTRA, Block, Observer, Tally, filter};

use super::record::Record;
use super::stack::FrameKind;
use super::state::{NONE, ThreadState};
use super::{alarm, thread_ends, with_paused};
use crate::flow::unsigned;
use crate::shared::samples::{self, Sample, Weight};
use crate::shared::{Holder, NO_STACK, Recording, STEP, StackEntry};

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
        let Some(Record { sampler, .. }) = self.records.get_mut(self.current) else {
            return tally.stop_seldom();
        };
        // A block that shrinks keeps its holder, and is not on the scale again.
        let size = if block.size > old { block.size as i64 } else { 0 };
        let mut window = sampler.heap;
        let (weight, stop) = sampler.weigh(&mut window, position, size + BLOCK_EXTRA, size);
        sampler.heap = window;
        tally.stop_at(stop);
        tally.stop_fall_at(STEP);
        if let Some(weight) = weight {
            self.take_sample(block, weight, old);
        }
        self.request = block.size;
        self.read_heap();
    }

    #[inline(always)]
    fn take_sample(&mut self, block: Block, weight: Weight, old: usize) {
        let mut holder = self.holder(weight.bytes);
        if self.records[self.current].recording.options.sites.is_some() {
            self.add_stack(&mut holder, weight.scaled(block.size, block.size - old), true);
        }
        let frames = &self.stack.frames;
        let frame = frames.last().filter(|frame| frame.kind != FrameKind::Ground && !self.is_aside);
        let (ticket, frame) = (frame.map_or(0, |frame| frame.ticket), frames.len() as u32 - 1);
        let (record, sample) =
            (&mut self.records[self.current], Sample { holder, weight, ticket, frame });
        if samples::insert(block.address, sample, &record.recording.room).is_some() {
            record.hold_sample(&sample, 1);
        }
    }

    /// Gives `holder` the stack of the running code, for a sample of `bytes`.
    #[inline(always)]
    pub(super) fn find_stack(&self, holder: &mut Holder, bytes: i64) {
        #[cfg(feature = "sites")]
        let buffer = &mut [0; regionscope_stacks::MAX_DEPTH];
        #[cfg(feature = "sites")]
        let addresses = regionscope_stacks::capture(buffer);
        #[cfg(not(feature = "sites"))]
        let addresses = &[];
        let Recording { stacks, room, .. } = &*self.records[self.current].recording;
        let stack = stacks.lock().find_or_add(holder.row, addresses, unsigned(bytes), room);
        holder.stack = stack.unwrap_or(NO_STACK);
    }

    /// The same for a request, whose new bytes have this weight.
    #[inline(never)]
    pub(super) fn add_stack(&mut self, holder: &mut Holder, new: Weight, is_heap: bool) {
        self.find_stack(holder, new.bytes);
        let (recording, bytes) = (&self.records[self.current].recording, unsigned(new.bytes));
        let stacks = &mut *recording.stacks.lock();
        let Some(entry) = stacks.get_mut(holder.stack).filter(|_| !self.is_aside) else { return };
        add_blocks(&mut entry.figures.allocated, new);
        if is_heap {
            add_blocks(&mut entry.figures.heap, new);
        }
        if let Some(unit) = self.stack.unit(holder.profile) {
            unit.add_sample(holder.stack, holder.row, bytes);
        }
    }

    /// Puts a sample back that was taken out of the table, but not from its holder.
    fn keep_sample(&mut self, address: usize, sample: Sample) {
        if let Some(index) = self.record_of(sample.holder.profile)
            && samples::insert(address, sample, &self.records[index].recording.room).is_none()
        {
            self.end_sample(&sample);
        }
    }

    fn count_resize(&mut self, old: usize, block: Block, sample: Option<Sample>) {
        self.read_heap();
        if let Some(sample) = sample {
            let kept = if block.size > old { 0 } else { block.size };
            let weight = sample.weight.scaled(old, kept);
            if let Some(index) = self.record_of(sample.holder.profile).filter(|_| weight.bytes > 0)
            {
                let (record, sample) = (&mut self.records[index], Sample { weight, ..sample });
                record.hold_sample(&sample, 1);
                if !self.feeds(index) {
                    self.records[index].unpublished.flow.sums.heap_live += weight.bytes;
                }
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
            if sample.holder.stack != NO_STACK {
                self.note_if_temporary(&sample);
            }
            self.end_sample(&sample);
        }
        if block.size > STEP as usize {
            self.read_heap();
        }
        self.tally.stop_fall_at(if self.current == NONE { i64::MAX } else { STEP });
    }

    /// A block is temporary if the call that asked for it is still open on the thread that frees it.
    #[cold]
    fn note_if_temporary(&mut self, &Sample { holder, weight, ticket, frame }: &Sample) {
        let is_open = |stack: &super::Stack| {
            stack.frames.get(frame as usize).is_some_and(|frame| frame.ticket == ticket)
        };
        // Advice on temporary blocks is for the program's own, which it could put in a region.
        if ticket != 0
            && !regionscope_tally::malloc::is_foreign_block()
            && self.stacks().any(is_open)
            && let Some(index) = self.record_of(holder.profile)
        {
            self.records[index]
                .change_stack(holder, |it| add_blocks(&mut it.figures.temporary, weight));
        }
    }

    #[inline(always)]
    fn end_sample(&mut self, sample: &Sample) {
        let Some(index) = self.record_of(sample.holder.profile) else { return };
        self.records[index].hold_sample(sample, -1);
        if !self.feeds(index) {
            // The profile does not count this thread, so only its sample tells it of the free.
            self.move_heap_level(index, 0, -sample.weight.bytes);
        }
    }
}

fn add_blocks(blocks: &mut Blocks, weight: Weight) {
    blocks.bytes += unsigned(weight.bytes);
    blocks.count += u64::from(weight.blocks);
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

    #[inline(never)]
    pub(super) fn hold_in_stack(&self, holder: Holder, weight: Weight, sign: i64) {
        let (peak, [certain, estimated]) = (self.recording.level.peak_number(), weight.split(sign));
        let amounts = [certain, estimated, sign * i64::from(weight.blocks)];
        self.change_stack(holder, |entry| entry.held.add(peak, amounts));
    }

    pub(super) fn change_stack(&self, holder: Holder, change: impl FnOnce(&mut StackEntry)) {
        if holder.epoch == self.holder(holder.row).epoch
            && let Some(entry) = self.recording.stacks.lock().get_mut(holder.stack)
        {
            change(entry);
        }
    }
}
