//! Call stacks. Those of one program have most of their outer calls in common, and share them as a tree.

use std::cmp::Ordering;
use std::sync::Arc;
use std::{fmt, iter, ptr};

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

/// Frames, innermost first. The empty stack stands for all that did not fit under the caps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack(pub(crate) Option<Arc<Call>>);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Call {
    depth: usize,
    pub(crate) frame: Arc<Frame>,
    pub(crate) caller: Stack,
}

impl Stack {
    /// This stack with one more frame inside it.
    #[inline]
    pub fn enter(self, frame: &Arc<Frame>) -> Self {
        let call = Call { depth: self.depth() + 1, frame: Arc::clone(frame), caller: self };
        Self(Some(Arc::new(call)))
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |call| call.depth)
    }

    pub fn frames(&self) -> impl Iterator<Item = &Arc<Frame>> {
        iter::successors(self.0.as_deref(), |call| call.caller.0.as_deref()).map(|call| &call.frame)
    }
}

impl Ord for Stack {
    fn cmp(&self, other: &Self) -> Ordering {
        let (mut own, mut other) = (self, other);
        // Stacks share their frames and their callers, which spares most comparisons of text.
        while let (Some(left), Some(right)) = (own.0.as_deref(), other.0.as_deref())
            && !ptr::eq(left, right)
        {
            if !Arc::ptr_eq(&left.frame, &right.frame)
                && let order @ (Ordering::Less | Ordering::Greater) = left.frame.cmp(&right.frame)
            {
                return order;
            }
            (own, other) = (&left.caller, &right.caller);
        }
        own.depth().cmp(&other.depth())
    }
}

impl PartialOrd for Stack {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
