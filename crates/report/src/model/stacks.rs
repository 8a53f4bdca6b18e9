//! Sampled call stacks, with what each asked for.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, ptr};

use regionscope_tally::{Uncounted, uncounted};

use super::{Moments, prose, sparse, without_modules};

/// The most frames of one stack that a report holds. The outer ones are dropped.
pub const MAX_FRAMES: usize = 256;

/// One call in a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Frame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The name of the dependency that the code is in, or `None` for the workspace.
    #[cfg_attr(feature = "json", serde(skip_serializing_if = "Option::is_none"))]
    pub package: Option<String>,
}

impl Ord for Frame {
    fn cmp(&self, other: &Self) -> Ordering {
        // Stacks share most of their frames, so this spares most comparisons of text.
        if ptr::eq(self, other) {
            return Ordering::Equal;
        }
        let own = (&self.function, &self.file, self.line, &self.package);
        own.cmp(&(&other.function, &other.file, other.line, &other.package))
    }
}

impl PartialOrd for Frame {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The file says which module it is.
        let text = match (&self.file, self.line) {
            (Some(file), Some(line)) => {
                format!("{file}:{line} {}", without_modules(&self.function))
            }
            (Some(file), None) => format!("{file} {}", self.function),
            (None, _) => self.function.clone(),
        };
        f.pad(prose(&text).trim())
    }
}

/// Frames, innermost first. The empty stack stands for all that did not fit under the caps.
pub type Stack = Vec<Arc<Frame>>;

pub(crate) type Sampled<'a> = (&'a [Arc<Frame>], &'a SiteFigures);

/// Some blocks of memory: their bytes, and how many they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Blocks {
    pub bytes: u64,
    pub count: u64,
}

sparse! {
    /// The estimates for one stack or line. Formats 1 and 2 have only `allocated.bytes`.
    #[derive(Copy)]
    pub struct SiteFigures {
        /// Every request, on the heap or in a region.
        pub allocated: Blocks,
        /// The heap's part of `allocated`.
        pub heap: Blocks,
        pub held_at_peak: Blocks,
        pub held_at_end: Blocks,
        /// Heap blocks that were freed before the call of the pass that asked for them ended.
        pub temporary: Blocks,
        /// The buffers in regions that collections left behind here, and that were part of the peak.
        pub stranded: Blocks,
    }
}

impl SiteFigures {
    /// Whether it has no more than formats 1 and 2 know of a stack.
    pub fn has_only_bytes(&self) -> bool {
        *self == Self { allocated: Blocks { count: 0, ..self.allocated }, ..Self::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    pub(crate) fn remove(&mut self, part: &Self) {
        self.combine(part, u64::saturating_sub);
    }

    fn combine(&mut self, other: &Self, operation: fn(u64, u64) -> u64) {
        for (own, other) in [
            (&mut self.allocated, other.allocated),
            (&mut self.heap, other.heap),
            (&mut self.held_at_peak, other.held_at_peak),
            (&mut self.held_at_end, other.held_at_end),
            (&mut self.temporary, other.temporary),
            (&mut self.stranded, other.stranded),
        ] {
            own.bytes = operation(own.bytes, other.bytes);
            own.count = operation(own.count, other.count);
        }
    }
}

/// Figures by call stack.
///
/// Frames are made uncounted, and a copy of a row may be the last to hold one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sites(Uncounted<BTreeMap<Stack, SiteFigures>>);

impl Sites {
    /// Adds estimates to a stack, which must have been made inside `uncounted`.
    pub fn add(&mut self, mut stack: Stack, figures: SiteFigures) {
        stack.truncate(MAX_FRAMES);
        self.0.change(|stacks| stacks.entry(stack).or_default().merge(&figures));
    }

    pub fn iter(&self) -> impl Iterator<Item = Sampled<'_>> {
        self.0.iter().map(|(stack, figures)| (&stack[..], figures))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All stacks together.
    pub fn total(&self) -> SiteFigures {
        let mut total = SiteFigures::default();
        self.0.values().for_each(|figures| total.merge(figures));
        total
    }

    /// Clears the held blocks of the other moments.
    pub(crate) fn keep_held(&mut self, kept: Moments) {
        self.0.change(|stacks| {
            for figures in stacks.values_mut() {
                kept.apply(&mut figures.held_at_peak, &mut figures.held_at_end);
                kept.apply(&mut figures.stranded, &mut Blocks::default());
            }
        });
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(stack, &figures)| self.add(uncounted(|| stack.into()), figures));
    }
}
