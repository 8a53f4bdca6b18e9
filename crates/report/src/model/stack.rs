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

/// A call and its callers. The empty stack stands for all that did not fit under the caps.
#[derive(Clone, Debug, Default)]
pub struct Stack(pub(crate) Option<Arc<Call>>);

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) frame: Arc<Frame>,
    pub(crate) caller: Stack,
    depth: u32,
    /// A hash of its line and of those of its callers.
    digest: u32,
}

impl Stack {
    /// The stack of a call that is made inside this one.
    #[inline]
    pub fn enter(&self, frame: &Arc<Frame>) -> Self {
        let (depth, outer) = self.0.as_ref().map_or((1, 0), |call| (call.depth + 1, call.digest));
        let digest =
            outer.wrapping_mul(0x9e37_79b9) ^ frame.line.unwrap_or(frame.function.len() as u32);
        Self(Some(Arc::new(Call { frame: Arc::clone(frame), caller: self.clone(), depth, digest })))
    }

    pub fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |call| call.depth as usize)
    }

    fn calls(&self) -> impl Iterator<Item = &Call> {
        iter::successors(self.0.as_deref(), |call| call.caller.0.as_deref())
    }

    /// Innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &Arc<Frame>> {
        self.calls().map(|call| &call.frame)
    }
}

/// Stacks that start alike are neighbours. In a recursion they go on alike for long, so after this many
/// frames their digests are compared first.
const START: usize = 4;

impl Ord for Stack {
    fn cmp(&self, other: &Self) -> Ordering {
        for (passed, (own, other)) in self.calls().zip(other.calls()).enumerate() {
            if passed >= START && own.digest != other.digest {
                return own.digest.cmp(&other.digest);
            }
            // Stacks share their frames, which spares most comparisons of text.
            if !Arc::ptr_eq(&own.frame, &other.frame)
                && let order @ (Ordering::Less | Ordering::Greater) = own.frame.cmp(&other.frame)
            {
                return order;
            }
        }
        self.depth().cmp(&other.depth())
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
