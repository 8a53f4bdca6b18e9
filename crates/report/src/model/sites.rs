//! Sampled call stacks, and their grouping by the source line that a reader can act on.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use regionscope_tally::Uncounted;

use super::{Frame, Order, RowKind, Stack, counts, glob_matches, list, sparse};
use crate::HAS_LINES;

/// General containers. Like arenas, they only pass on a request that their caller decided to make.
#[rustfmt::skip]
const CONTAINERS: &[&str] = &[
    "allocator-api2", "arrayvec", "bitvec", "bytes", "compact-str", "cranelift-bitset",
    "cranelift-entity", "dashmap", "ecow", "fixedbitset", "hashbrown", "hashlink", "index-vec",
    "indexmap", "itertools", "oxc-index", "rustc-hash", "scopeguard", "slab", "slotmap", "smallvec",
    "smartstring", "smol-str", "thin-vec", "tinyvec", "triomphe",
];

/// Whether a crate is an arena, which takes chunks from the heap and shares them out among lines.
fn is_arena(package: &str) -> bool {
    let is_sign = |word: &[u8]| matches!(word, b"arena" | b"bump" | b"bumpalo" | b"stumpalo");
    package.as_bytes().split(|letter| matches!(letter, b'-' | b'_')).any(is_sign)
        || ["blink-alloc", "oxc-allocator"].iter().any(|name| is_named(package, name))
}

/// Cargo takes `-` and `_` in a name for the same.
fn is_named(package: &str, name: &str) -> bool {
    let dashed = package.bytes().map(|letter| if letter == b'_' { b'-' } else { letter });
    package.len() == name.len() && dashed.eq(name.bytes())
}

/// A frame for the arena that a stack took a chunk for, if it did. The line that happened to need the
/// chunk says nothing of who fills it.
fn chunks_of(stack: &Stack, figures: &SiteFigures) -> Option<Arc<Frame>> {
    let mut packages = stack.frames().map(|frame| frame.package.as_deref());
    let package = packages.find(|it| !it.is_some_and(|it| is_named(it, "allocator-api2")))?;
    let arena = package.filter(|it| figures.heap != Blocks::default() && is_arena(it))?;
    let article = if arena.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
    let function = format!("<chunks of {article} {arena} arena>");
    Some(Arc::new(Frame { function, ..Frame::default() }))
}

/// The dependencies whose frames are passed over, so that their bytes go to the line that called them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LookThrough {
    /// Globs for names beside arenas and [`CONTAINERS`]. A leading `!` keeps a crate. The last match decides.
    pub(crate) globs: Vec<String>,
}

impl LookThrough {
    fn hides(&self, frame: &Frame) -> bool {
        let Some(package) = &frame.package else { return false };
        let verdict = self.globs.iter().rev().find_map(|glob| {
            let pattern = glob.strip_prefix('!').unwrap_or(glob).replace('_', "-");
            glob_matches(&pattern, &package.replace('_', "-")).then(|| !glob.starts_with('!'))
        });
        verdict.unwrap_or_else(|| {
            is_arena(package) || CONTAINERS.iter().any(|name| is_named(package, name))
        })
    }

    /// The `most` innermost frames of a stack that a reader sees. If all are to be passed over, all stay.
    #[inline(never)]
    pub fn frames(&self, (stack, figures): Sampled<'_>, most: usize) -> Vec<Arc<Frame>> {
        let true = HAS_LINES else { return Vec::new() };
        let shown = stack.frames().filter(|frame| !self.hides(frame)).cloned();
        let shown = list(chunks_of(stack, figures).into_iter().chain(shown).take(most));
        if shown.is_empty() { list(stack.frames().take(most).cloned()) } else { shown }
    }

    /// Groups stacks by their innermost line that is shown, most bytes first. Each line has this
    /// many levels of `callers`.
    #[inline(never)]
    pub fn lines(&self, all: &[&Sites], callers: usize) -> Vec<Site> {
        let true = HAS_LINES else { return Vec::new() };
        // A row's stacks are sorted, so those that start alike are neighbours. Most of the work
        // is then done once for all of them.
        let mut joined = Vec::<(Vec<Arc<Frame>>, SiteFigures)>::new();
        let mut start = None::<(&Stack, usize, bool)>;
        for sampled @ (stack, figures) in all.iter().flat_map(|sites| sites.iter()) {
            let in_heap = figures.heap != Blocks::default();
            if let (Some((_, sum)), Some((first, depth, kind))) = (joined.last_mut(), start)
                && kind == in_heap
                && stack.frames().take(depth).eq(first.frames().take(depth))
            {
                sum.merge(figures);
                continue;
            }
            let mut shown = stack.frames().zip(1..).filter(|(frame, _)| !self.hides(frame));
            start = shown.nth(callers).map(|(_, depth)| (stack, depth, in_heap));
            joined.push((self.frames(sampled, callers + 1), *figures));
        }
        by_line(list(joined.iter().map(|(frames, figures)| (&frames[..], figures))))
    }
}

/// What tells sites apart: a file and a line, or else a function. Copies of a generic function
/// share their lines.
type LineKey<'a> = (Option<&'a str>, Option<u32>, &'a str);

fn place(frame: &Frame) -> LineKey<'_> {
    let has_line = frame.file.is_some() && frame.line.is_some();
    (frame.file.as_deref(), frame.line, if has_line { "" } else { &frame.function })
}

/// A source line, with what was asked for there, on the heap and in regions together.
///
/// Its figures are estimates from samples, unless the profile had `sites=1`. Those that are an
/// `Option` are `None` in a report of format 1 or 2.
///
/// It displays as `file:line function`. Some sites are no lines. `<remainder>` holds the stacks that
/// the profile had no room for. `<chunks of a bumpalo arena>` holds the heap blocks that an
/// arena of that crate took, since the line that happens to need a new chunk is not the one that fills it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    frame: Uncounted<Option<Frame>>,
    pub(crate) figures: SiteFigures,
    pub(crate) callers: Vec<Site>,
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

    /// The bytes asked for, freed since or not.
    pub fn bytes(&self) -> u64 {
        self.figures.allocated.bytes
    }

    /// How many requests the line made.
    pub fn requests(&self) -> Option<u64> {
        self.recorded(self.figures.allocated.count)
    }

    /// The bytes asked for here that were live at the run's peak. See
    /// [`Row::held_at_peak`](crate::Row::held_at_peak).
    pub fn held_at_peak(&self) -> Option<u64> {
        self.recorded(self.figures.held_at_peak.bytes)
    }

    /// The bytes asked for here that were live when the report was taken.
    pub fn held_at_end(&self) -> Option<u64> {
        self.recorded(self.figures.held_at_end.bytes)
    }

    /// Its heap bytes that were freed before the call of the pass that asked for them ended.
    pub fn temporary(&self) -> Option<u64> {
        self.recorded(self.figures.temporary.bytes)
    }

    /// The lines that called this one, most bytes first, each with its part of the figures and with
    /// its own callers.
    pub fn callers(&self) -> &[Site] {
        &self.callers
    }

    fn recorded(&self, figure: u64) -> Option<u64> {
        (!self.figures.has_only_bytes()).then_some(figure)
    }

    /// `None` for the remainder.
    #[doc(hidden)]
    pub fn frame(&self) -> Option<&Frame> {
        self.frame.as_ref()
    }

    pub(crate) fn place(&self) -> Option<LineKey<'_>> {
        self.frame().map(place)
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

fn by_line(mut stacks: Vec<(&[Arc<Frame>], &SiteFigures)>) -> Vec<Site> {
    fn line(frames: &[Arc<Frame>]) -> Option<LineKey<'_>> {
        frames.first().map(|frame| place(frame))
    }
    stacks.order_by(|a, b| line(a.0).cmp(&line(b.0)));
    let mut sites = Vec::new();
    for stacks in stacks.chunk_by(|a, b| line(a.0) == line(b.0)) {
        let (mut figures, mut largest, mut outer) = (SiteFigures::default(), stacks[0], Vec::new());
        for &(frames, more) in stacks {
            figures.merge(more);
            if more.allocated.bytes >= largest.1.allocated.bytes {
                largest = (frames, more);
            }
            outer.extend((frames.len() > 1).then(|| (&frames[1..], more)));
        }
        let frame = Uncounted::new(|| Some(Frame::clone(largest.0.first()?)));
        sites.push(Site { frame, figures, callers: by_line(outer) });
    }
    sites.largest_first(|site| site.bytes());
    sites
}

pub(crate) type Sampled<'a> = (&'a Stack, &'a SiteFigures);

counts! {
    /// Some blocks of memory: their bytes, and how many they are.
    Blocks as "[u64; 2]" { bytes, count }
}

/// A report has tens of thousands, so they are saved without the names of their fields.
impl From<Blocks> for [u64; 2] {
    fn from(blocks: Blocks) -> Self {
        [blocks.bytes, blocks.count]
    }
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
        self.allocated = self.allocated.zip(other.allocated, operation);
        self.heap = self.heap.zip(other.heap, operation);
        self.held_at_peak = self.held_at_peak.zip(other.held_at_peak, operation);
        self.held_at_end = self.held_at_end.zip(other.held_at_end, operation);
        self.temporary = self.temporary.zip(other.temporary, operation);
        self.stranded = self.stranded.zip(other.stranded, operation);
    }
}

/// The two moments for which a report knows its holders. A run has one peak and one end, so in a
/// merge of its parts, only one of them speaks for each moment.
#[derive(Clone, Copy)]
pub(crate) struct Moments {
    pub(crate) peak: bool,
    pub(crate) end: bool,
}

impl Moments {
    /// Clears the figure of each moment that is not among these.
    pub(crate) fn apply<T: Copy + Default>(self, at_peak: &mut T, at_end: &mut T) {
        *at_peak = if self.peak { *at_peak } else { T::default() };
        *at_end = if self.end { *at_end } else { T::default() };
    }
}

/// Figures by call stack.
///
/// Frames are made uncounted, and a copy of a row may be the last to hold one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sites(Uncounted<BTreeMap<Stack, SiteFigures>>);

impl Sites {
    /// Adds estimates to a stack, which must have been made inside `uncounted`.
    #[inline(never)]
    pub fn add(&mut self, stack: Stack, figures: SiteFigures) {
        let true = HAS_LINES else { return };
        self.0.change(|stacks| stacks.entry(stack).or_default().merge(&figures));
    }

    pub fn iter(&self) -> impl Iterator<Item = Sampled<'_>> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All stacks together.
    pub fn total(&self) -> SiteFigures {
        let mut total = SiteFigures::default();
        self.iter().for_each(|(_, figures)| total.merge(figures));
        total
    }

    /// Clears the held blocks of the other moments.
    #[inline]
    pub(crate) fn keep_held(&mut self, kept: Moments) {
        self.0.change(|stacks| {
            for figures in stacks.values_mut() {
                kept.apply(&mut figures.held_at_peak, &mut figures.held_at_end);
                kept.apply(&mut figures.stranded, &mut Blocks::default());
            }
        });
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(stack, figures)| self.add(stack.clone(), *figures));
    }
}
