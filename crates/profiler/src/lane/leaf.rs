//! The short path for a pass with no scope and no stop inside it.
//!
//! Such calls are the ones that come by the million. So a pass that needs nothing special opens as a
//! *leaf*, which has no frame. Whatever visits the thread next must first give it one, unless that is
//! the leaf's own closing.

use std::sync::Arc;
use std::{mem, thread};

use regionscope_tally::Flow;

use super::Lane;
use super::stack::MAX_FRAMES;
use crate::recording::Evidence;

#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub(crate) ticket: u64,
    /// Where its row is among the known ones.
    bucket: usize,
}

impl Lane {
    /// Opens a pass as a leaf, if it can be one.
    #[inline(always)]
    pub(crate) fn open_leaf(&mut self, ticket: u64, name: &str) -> Option<Leaf> {
        let (top, options) = (self.top(), &self.recording.options);
        let is_plain = !(options.time || self.timeline.is_some() || top.is_in_recursion)
            && (top.is_placed || self.leads_from_outside())
            // Its frame must not need memory.
            && self.stack.len() < self.stack.capacity().min(MAX_FRAMES)
            && !thread::panicking();
        let parent = is_plain.then_some(top.scope.place.row.id)?;
        let bucket = self.known_rows.bucket_of_pass(parent, name)?;
        let row = self.known_rows.row(bucket);
        let is_unheard = !self.adoption.has_hearers() || top.is_in_job || row.has(Evidence::IsJob);
        if row.id <= parent || !is_unheard {
            return None;
        }
        if !top.is_placed {
            self.begin_outermost_pass(name);
        }
        Some(Leaf { ticket, bucket })
    }

    /// Gives a leaf the frame that it would have had.
    #[inline(never)]
    pub(crate) fn unfold(&mut self, leaf: Leaf) {
        let row = Arc::clone(self.known_rows.row(leaf.bucket));
        self.push_pass(leaf.ticket, row, "");
        // The visitor may be another thread, or a destructor that a panic has run since.
        self.top_mut().began_unwinding = false;
    }

    /// Closes a leaf, in which this `flow` has happened, if anything has.
    #[inline(always)]
    pub(crate) fn close_leaf(&mut self, leaf: Leaf, flow: Option<&Flow>) {
        match flow {
            Some(flow) => self.charge_leaf(leaf, flow),
            None => self.known_rows.count_still_call(leaf.bucket),
        }
        self.return_to_ground();
    }

    #[inline(never)]
    fn charge_leaf(&mut self, leaf: Leaf, flow: &Flow) {
        self.has_worked |= flow.allocated() > 0;
        self.charge_call(flow);
        let Some(parent) = self.stack.last_mut() else { return };
        if !parent.is_boundary() {
            parent.scope.flow.extend(flow);
        }
        let (row, unit) = (self.known_rows.row(leaf.bucket), parent.scope.place.unit.as_deref());
        row.add_call(flow, unit);
        self.for_whole.extend(flow);
        if self.recording.wants(&self.for_whole) {
            self.recording.whole.publish(&mem::take(&mut self.for_whole), row, unit);
        }
    }
}
