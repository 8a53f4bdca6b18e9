//! The tree of stacks, to and from the saved lists of frames and of calls.

use std::hash::Hash;
use std::ptr;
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

type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;

/// The distinct frames and calls of a report, in the order first met.
#[derive(Default)]
pub(super) struct TreeWriter<'a> {
    pub(super) frames: Vec<&'a Frame>,
    pub(super) calls: Vec<SavedCall>,
    /// The number of each call that has been met.
    numbers: HashMap<*const Call, usize>,
    /// Calls share their frames, so most are found by address, and only one of each by its text.
    by_address: HashMap<*const Frame, usize>,
    frame_indices: HashMap<&'a Frame, usize>,
    call_indices: HashMap<SavedCall, usize>,
}

impl<'a> TreeWriter<'a> {
    pub(super) fn save(&mut self, sites: &'a Sites) -> Vec<SavedStack> {
        let saved = |(stack, &figures)| SavedStack {
            call: self.number(stack),
            figures,
            ..SavedStack::default()
        };
        sites.iter().map(saved).collect()
    }

    fn number(&mut self, stack: &'a Stack) -> usize {
        let Some(call @ Call { frame, caller, .. }) = stack.0.as_deref() else { return 0 };
        self.numbers.get(&ptr::from_ref(call)).copied().unwrap_or_else(|| {
            let caller = self.number(caller);
            let by_text = || index(&mut self.frame_indices, &mut self.frames, frame);
            let frame = *self.by_address.entry(Arc::as_ptr(frame)).or_insert_with(by_text);
            let number = 1 + index(&mut self.call_indices, &mut self.calls, (frame, caller));
            *self.numbers.entry(call).or_insert(number)
        })
    }
}

/// The item's index in a list of distinct ones, to which it is added if it is new.
fn index<T: Copy + Eq + Hash>(places: &mut HashMap<T, usize>, list: &mut Vec<T>, item: T) -> usize {
    *places.entry(item).or_insert_with(|| {
        list.push(item);
        list.len() - 1
    })
}

pub(super) struct TreeReader {
    frames: Vec<Arc<Frame>>,
    /// By their numbers.
    calls: Vec<Stack>,
}

impl TreeReader {
    pub(super) fn new(frames: Vec<Frame>, calls: Vec<SavedCall>) -> Checked<Self> {
        let frames = frames.into_iter().map(Arc::new).collect();
        let mut tree = Self { frames, calls: vec![Stack::default()] };
        for (frame, caller) in calls {
            tree.calls.push(tree.stack(caller, &[frame])?);
        }
        Ok(tree)
    }

    /// A listed call, with some more frames inside it, innermost first.
    fn stack(&self, call: usize, frames: &[usize]) -> Checked<Stack> {
        let listed = self.calls.get(call).ok_or("refers to a call that is not listed")?;
        frames.iter().take(MAX_FRAMES).rev().try_fold(listed.clone(), |caller, &frame| {
            let frame = self.frames.get(frame).ok_or("refers to a frame that is not listed")?;
            (caller.depth() < MAX_FRAMES).then(|| caller.enter(frame)).ok_or("has too many callers")
        })
    }

    pub(super) fn sites(&self, saved: &[SavedStack]) -> Checked<Sites> {
        let mut sites = Sites::default();
        for &SavedStack { call, mut figures, ref stack, bytes, requests } in saved {
            if figures.allocated == Blocks::default() {
                figures.allocated = Blocks { bytes, count: requests };
            }
            sites.add(self.stack(call, stack)?, figures);
        }
        Ok(sites)
    }
}
