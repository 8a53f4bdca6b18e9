//! Call stacks. Those of one program have most of their outer calls in common, and share them as a tree.

use std::cmp::Ordering;
use std::sync::Arc;
use std::{fmt, iter};

use super::{prose, without_modules};

/// The most frames of one stack that a report holds.
pub const MAX_FRAMES: usize = 256;

/// One call in a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Frame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The name of the dependency that the code is in, or `None` for the workspace.
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub package: Option<String>,
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The file says which module it is.
        let text = match (&self.file, self.line) {
            (Some(file), Some(at)) => format!("{file}:{at} {}", without_modules(&self.function)),
            (Some(file), None) => format!("{file} {}", self.function),
            (None, _) => self.function.clone(),
        };
        f.pad(prose(&text).trim())
    }
}

/// The calls of many stacks. They are numbered from 1, and 0 stands for none.
#[derive(Debug, Default)]
pub struct CallTree(pub(crate) Vec<Call>);

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) frame: Arc<Frame>,
    pub(crate) caller: usize,
    depth: u32,
    /// A hash of its line and of those of its callers.
    digest: u32,
}

impl CallTree {
    /// Adds a call inside an earlier one, and returns its number.
    #[inline]
    pub fn enter(&mut self, caller: usize, frame: &Arc<Frame>) -> usize {
        let (depth, outer) = self.get(caller).map_or((1, 0), |call| (call.depth + 1, call.digest));
        let digest =
            outer.wrapping_mul(0x9e37_79b9) ^ frame.line.unwrap_or(frame.function.len() as u32);
        self.0.push(Call { frame: Arc::clone(frame), caller, depth, digest });
        self.0.len()
    }

    #[inline]
    pub(crate) fn get(&self, call: usize) -> Option<&Call> {
        self.0.get(call.wrapping_sub(1))
    }

    #[inline]
    pub fn depth(&self, call: usize) -> usize {
        self.get(call).map_or(0, |call| call.depth as usize)
    }

    /// The frames of a call and of its callers.
    pub fn frames(&self, mut call: usize) -> impl Iterator<Item = &Arc<Frame>> {
        iter::from_fn(move || {
            let Call { frame, caller, .. } = self.get(call)?;
            call = *caller;
            Some(frame)
        })
    }
}

/// A call and its callers. The empty stack stands for all that did not fit under the caps.
#[derive(Clone)]
pub struct Stack {
    pub tree: Arc<CallTree>,
    pub call: usize,
}

impl Stack {
    /// Innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &Arc<Frame>> {
        self.tree.frames(self.call)
    }
}

impl fmt::Debug for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.frames()).finish()
    }
}

/// Stacks that start alike are neighbours. In a recursion they go on alike for long, so after this many
/// frames their digests are compared first.
const START: usize = 4;

impl Ord for Stack {
    fn cmp(&self, other: &Self) -> Ordering {
        let (mut calls, mut passed) = ((self.call, other.call), 0);
        while let (Some(own), Some(other)) = (self.tree.get(calls.0), other.tree.get(calls.1)) {
            if passed >= START && own.digest != other.digest {
                return own.digest.cmp(&other.digest);
            }
            // Stacks share their frames, which spares most comparisons of text.
            if !Arc::ptr_eq(&own.frame, &other.frame)
                && let order @ (Ordering::Less | Ordering::Greater) = own.frame.cmp(&other.frame)
            {
                return order;
            }
            (calls, passed) = ((own.caller, other.caller), passed + 1);
        }
        (calls.0 > 0).cmp(&(calls.1 > 0))
    }
}

impl PartialEq for Stack {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Stack {}

impl PartialOrd for Stack {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
