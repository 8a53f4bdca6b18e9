//! The tree of stacks, to and from the saved lists of frames and of calls.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::Checked;
use crate::model::{Blocks, Call, Frame, MAX_FRAMES, SiteFigures, Sites, Stack};

/// The index of a frame, and the number of its caller. Calls are numbered from 1, and 0 is none.
pub(super) type SavedCall = (usize, usize);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedStack {
    /// The number of its innermost call.
    call: usize,
    #[serde(flatten)]
    figures: SiteFigures,
    /// Formats 2 and 3 list the index of each frame, innermost first.
    #[serde(skip_serializing)]
    stack: Vec<usize>,
    /// They have these in place of `allocated`.
    #[serde(skip_serializing)]
    bytes: u64,
    #[serde(skip_serializing)]
    requests: u64,
}

type Numbers<K> = std::collections::HashMap<K, usize, FixedState>;

/// The distinct frames and calls of a report, in the order first met.
#[derive(Default)]
pub(super) struct TreeWriter<'a> {
    pub(super) frames: Vec<&'a Frame>,
    pub(super) calls: Vec<SavedCall>,
    /// Stacks share their parts, so most are found by address, and only one of each by its value.
    by_address: Numbers<*const ()>,
    frame_indices: Numbers<&'a Frame>,
    call_indices: Numbers<SavedCall>,
}

impl<'a> TreeWriter<'a> {
    pub(super) fn save(&mut self, sites: &'a Sites) -> Vec<SavedStack> {
        Vec::from_iter(sites.iter().map(|&(ref stack, figures)| SavedStack {
            call: self.number(stack),
            figures,
            ..SavedStack::default()
        }))
    }

    fn number(&mut self, stack: &'a Stack) -> usize {
        let Some(call @ Call { frame, caller, .. }) = stack.0.as_deref() else { return 0 };
        let address = (&raw const *call).cast();
        if let Some(&number) = self.by_address.get(&address) {
            return number;
        }
        let caller = self.number(caller);
        let known = self.by_address.entry(Arc::as_ptr(frame).cast());
        let frame =
            *known.or_insert_with(|| index(&mut self.frame_indices, &mut self.frames, frame));
        let number = 1 + index(&mut self.call_indices, &mut self.calls, (frame, caller));
        self.by_address.insert(address, number);
        number
    }
}

/// The item's index in a list of distinct ones, to which it is added if it is new.
fn index<T: Copy + Eq + Hash>(indices: &mut Numbers<T>, list: &mut Vec<T>, item: T) -> usize {
    *indices.entry(item).or_insert_with(|| {
        list.push(item);
        list.len() - 1
    })
}

pub(super) struct TreeReader {
    frames: Vec<Arc<Frame>>,
    /// By the number of their innermost call.
    stacks: Vec<Stack>,
}

impl TreeReader {
    pub(super) fn new(frames: Vec<Frame>, calls: &[SavedCall]) -> Checked<Self> {
        let frames = Vec::from_iter(frames.into_iter().map(Arc::new));
        let mut tree = Self { frames, stacks: vec![Stack::default()] };
        for &(frame, caller) in calls {
            tree.stacks.push(tree.stack(&[frame], caller)?);
        }
        Ok(tree)
    }

    /// The stack that has these frames inside the call `caller`.
    fn stack(&self, frames: &[usize], caller: usize) -> Checked<Stack> {
        let mut stack =
            self.stacks.get(caller).ok_or("refers to a call that is not listed")?.clone();
        for &frame in frames.iter().take(MAX_FRAMES).rev() {
            stack =
                stack.enter(self.frames.get(frame).ok_or("refers to a frame that is not listed")?);
        }
        if stack.depth() > MAX_FRAMES { Err("has too many callers") } else { Ok(stack) }
    }

    pub(super) fn sites(&self, saved: &[SavedStack]) -> Checked<Sites> {
        let mut sites = Sites::default();
        for &SavedStack { call, mut figures, ref stack, bytes, requests } in saved {
            if figures.allocated == Blocks::default() {
                figures.allocated = Blocks { bytes, count: requests };
            }
            sites.add(self.stack(stack, call)?, figures);
        }
        Ok(sites)
    }
}
