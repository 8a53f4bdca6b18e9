//! The tree of stacks, to and from the saved lists of frames and of calls.

use std::hash::Hash;
use std::mem;
use std::sync::Arc;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::Checked;
use crate::model::{Blocks, Call, CallTree, Frame, MAX_FRAMES, SiteFigures, Sites, Stack};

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
    /// For each tree, the saved number of each of its calls that has been met, or else 0.
    trees: HashMap<*const CallTree, Vec<usize>>,
    /// Calls share their frames, so most are found by address, and only one of each by its text.
    by_address: HashMap<*const Frame, usize>,
    frame_indices: HashMap<&'a Frame, usize>,
    call_indices: HashMap<SavedCall, usize>,
}

impl<'a> TreeWriter<'a> {
    pub(super) fn save(&mut self, sites: &'a Sites) -> Vec<SavedStack> {
        let mut trees = mem::take(&mut self.trees);
        let saved = Vec::from_iter(sites.iter().map(|(&Stack { ref tree, call }, &figures)| {
            let numbers = trees.entry(Arc::as_ptr(tree)).or_insert_with(|| {
                self.call_indices.reserve(tree.0.len());
                vec![0; tree.0.len() + 1]
            });
            SavedStack { call: self.number(tree, call, numbers), figures, ..SavedStack::default() }
        }));
        self.trees = trees;
        saved
    }

    fn number(&mut self, tree: &'a CallTree, call: usize, numbers: &mut [usize]) -> usize {
        if let (0, Some(Call { frame, caller, .. })) = (numbers[call], tree.get(call)) {
            let caller = self.number(tree, *caller, numbers);
            let by_text = || index(&mut self.frame_indices, &mut self.frames, frame);
            let frame = *self.by_address.entry(Arc::as_ptr(frame)).or_insert_with(by_text);
            numbers[call] = 1 + index(&mut self.call_indices, &mut self.calls, (frame, caller));
        }
        numbers[call]
    }
}

/// The item's index in a list of distinct ones, to which it is added if it is new.
fn index<T: Copy + Eq + Hash>(
    indices: &mut HashMap<T, usize>,
    list: &mut Vec<T>,
    item: T,
) -> usize {
    *indices.entry(item).or_insert_with(|| {
        list.push(item);
        list.len() - 1
    })
}

pub(super) struct TreeReader {
    frames: Vec<Arc<Frame>>,
    tree: Arc<CallTree>,
}

impl TreeReader {
    pub(super) fn new(frames: Vec<Frame>, calls: Vec<SavedCall>) -> Checked<Self> {
        let mut reader =
            Self { frames: frames.into_iter().map(Arc::new).collect(), tree: Arc::default() };
        reader.tree = reader.tree_of(calls)?;
        Ok(reader)
    }

    fn tree_of(&self, calls: impl IntoIterator<Item = SavedCall>) -> Checked<Arc<CallTree>> {
        let mut tree = CallTree::default();
        for (frame, caller) in calls {
            let frame = self.frames.get(frame).ok_or("refers to a frame that is not listed")?;
            if tree.depth(listed(&tree, caller)?) == MAX_FRAMES {
                return Err("has too many callers");
            }
            tree.enter(caller, frame);
        }
        Ok(Arc::new(tree))
    }

    pub(super) fn sites(&self, saved: &[SavedStack]) -> Checked<Sites> {
        let mut sites = Sites::default();
        for &SavedStack { call, mut figures, ref stack, bytes, requests } in saved {
            if figures.allocated == Blocks::default() {
                figures.allocated = Blocks { bytes, count: requests };
            }
            let (tree, call) = match stack.len().min(MAX_FRAMES) {
                0 => (Arc::clone(&self.tree), listed(&self.tree, call)?),
                depth => (self.tree_of(stack[..depth].iter().copied().rev().zip(0..))?, depth),
            };
            sites.add(Stack { tree, call }, figures);
        }
        Ok(sites)
    }
}

fn listed(tree: &CallTree, call: usize) -> Checked<usize> {
    if call <= tree.0.len() { Ok(call) } else { Err("refers to a call that is not listed") }
}
