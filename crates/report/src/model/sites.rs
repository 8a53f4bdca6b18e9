//! Where in the source bytes were asked for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use regionscope_tally::Uncounted;

use super::cached::Cached;
use super::figures::{add, sum};
use super::keys::RowKind;
use super::name::prose;

/// The most frames of one stack that a report holds. The outer ones are dropped.
pub const MAX_FRAMES: usize = 256;

/// One call in a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub struct Frame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// Frames, innermost first. The empty stack stands for all that did not fit under the caps.
pub type Stack = Vec<Arc<Frame>>;

/// What tells sites apart: a file and a line, or else a function. Copies of a generic function
/// share their lines.
pub(crate) type Place<'a> = (Option<&'a str>, Option<u32>, &'a str);

impl Frame {
    fn place(&self) -> Place<'_> {
        let has_line = self.file.is_some() && self.line.is_some();
        (self.file.as_deref(), self.line, if has_line { "" } else { &self.function })
    }
}

/// A row's self bytes by call stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sites {
    /// Frames are made uncounted, and a copy of a row or a site may be the last to hold one.
    stacks: Uncounted<BTreeMap<Stack, u64>>,
    /// The same by line, worked out when first asked for.
    lines: Cached<Vec<Site>>,
}

impl Sites {
    /// Adds estimated bytes to a stack, which must have been made inside `uncounted`.
    pub fn add(&mut self, mut stack: Stack, bytes: u64) {
        stack.truncate(MAX_FRAMES);
        self.stacks.change(|stacks| add(stacks.entry(stack).or_default(), bytes));
        self.lines = Cached::default();
    }

    /// Each stack with its bytes.
    pub fn iter(&self) -> impl Iterator<Item = (&[Arc<Frame>], u64)> {
        self.stacks.iter().map(|(stack, &bytes)| (&stack[..], bytes))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    pub(crate) fn lines(&self) -> &[Site] {
        if self.is_empty() {
            return &[];
        }
        self.lines.get(|| by_line(self.iter()))
    }
}

/// A source line, with the bytes that were asked for there, on the heap and in regions together.
///
/// It displays as `file:line function`. One site may have no file and an empty function: it holds
/// the stacks that the profile had no room for, and displays as `<remainder>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    frame: Uncounted<Option<Arc<Frame>>>,
    bytes: u64,
    callers: Vec<Site>,
}

impl Site {
    /// The file, if the build had line tables. Its path is relative to the workspace, or starts
    /// with a crate's name and version.
    pub fn file(&self) -> Option<&str> {
        self.frame.as_ref()?.file.as_deref()
    }

    /// The line, counted from 1, if the build had line tables.
    pub fn line(&self) -> Option<u32> {
        self.frame.as_ref()?.line
    }

    /// The function that the line is in.
    pub fn function(&self) -> &str {
        self.frame.as_ref().map_or("", |frame| &frame.function)
    }

    /// The bytes. They are an estimate from samples, unless the profile had `sites=1`.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The lines that called this one, largest first, each with its part of the bytes and with its
    /// own callers.
    pub fn callers(&self) -> &[Site] {
        &self.callers
    }

    /// `None` for the remainder.
    pub(crate) fn place(&self) -> Option<Place<'_>> {
        self.frame.as_deref().map(Frame::place)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line} "),
            (Some(file), None) => format!("{file} "),
            (None, _) => String::new(),
        };
        f.pad(prose(&(place + &self.function)).trim())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.frame {
            Some(frame) => frame.fmt(f),
            None => f.pad(&RowKind::Remainder.label("")),
        }
    }
}

/// Groups stacks by their innermost line, largest first.
pub(crate) fn by_line<'a>(stacks: impl Iterator<Item = (&'a [Arc<Frame>], u64)>) -> Vec<Site> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (stack, bytes) in stacks {
        places.entry(stack.first().map(|frame| frame.place())).or_default().push((stack, bytes));
    }
    let site = |stacks: Vec<(&[Arc<Frame>], u64)>| {
        let largest = stacks.iter().max_by_key(|(_, bytes)| bytes);
        let outer = stacks.iter().filter(|(stack, _)| stack.len() > 1);
        let outer: Vec<_> = outer.map(|&(stack, bytes)| (&stack[1..], bytes)).collect();
        Site {
            frame: Uncounted::new(|| largest.and_then(|(stack, _)| stack.first().cloned())),
            bytes: sum(stacks.iter().map(|&(_, bytes)| bytes)),
            callers: by_line(outer.into_iter()),
        }
    };
    let mut sites: Vec<_> = places.into_values().map(site).collect();
    sites.sort_by_key(|site| Reverse(site.bytes));
    sites
}
