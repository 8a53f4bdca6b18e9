//! Giving samples their call stacks, for a profile with `sites`.

use std::sync::Arc;

use regionscope_report::internal::Blocks;

use super::record::Record;
use crate::flow::unsigned;
use crate::shared::samples::Weight;
use crate::shared::{Holder, NO_STACK, Recording, StackEntry, Unit};

pub(super) fn add_blocks(blocks: &mut Blocks, weight: Weight) {
    blocks.bytes += unsigned(weight.bytes);
    blocks.count += u64::from(weight.blocks);
}

impl Record {
    /// Gives `holder` the stack of the running code, for a sample of `bytes`.
    #[inline(always)]
    pub(super) fn find_stack(&self, holder: &mut Holder, bytes: i64) {
        #[cfg(feature = "sites")]
        let buffer = &mut [0; regionscope_stacks::MAX_DEPTH];
        #[cfg(feature = "sites")]
        let addresses = regionscope_stacks::capture(buffer);
        #[cfg(not(feature = "sites"))]
        let addresses = &[];
        let Recording { stacks, room, .. } = &*self.recording;
        let stack = stacks.lock().find_or_add(holder.row, addresses, unsigned(bytes), room);
        holder.stack = stack.unwrap_or(NO_STACK);
    }

    /// The same for a request, whose `new` bytes that stack has allocated unless the thread `is_aside`.
    #[inline(never)]
    pub(super) fn add_stack(
        &self,
        holder: &mut Holder,
        new: Weight,
        is_heap: bool,
        unit: Option<&Arc<Unit>>,
        is_aside: bool,
    ) {
        self.find_stack(holder, new.bytes);
        let stacks = &mut *self.recording.stacks.lock();
        let Some(entry) = stacks.get_mut(holder.stack).filter(|_| !is_aside) else { return };
        add_blocks(&mut entry.figures.allocated, new);
        if is_heap {
            add_blocks(&mut entry.figures.heap, new);
        }
        if let Some(unit) = unit {
            unit.add_sample(holder.stack, holder.row, unsigned(new.bytes));
        }
    }

    /// Gives a sample's bytes to its stack, or with a `sign` of -1 takes them away, just after this `peak`.
    #[inline(never)]
    pub(super) fn hold_in_stack(&self, peak: u64, holder: Holder, weight: Weight, sign: i64) {
        let [certain, estimated] = weight.split(sign);
        let amounts = [certain, estimated, sign * i64::from(weight.blocks)];
        self.change_stack(holder, |entry| entry.held.add(peak, amounts));
    }

    pub(super) fn change_stack(&self, holder: Holder, change: impl FnOnce(&mut StackEntry)) {
        if holder.epoch == self.holder.epoch
            && let Some(entry) = self.recording.stacks.lock().get_mut(holder.stack)
        {
            change(entry);
        }
    }
}
