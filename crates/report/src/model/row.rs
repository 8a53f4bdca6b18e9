//! One row of the pass tree.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::distribution::Distribution;
use super::figures::{Figures, add};
use super::heap::HeapUsage;
use super::keys::RowKind;
use super::mark::{Mark, Marks};
use super::name::Escaped;
use super::sites::Site;

/// The most levels of [`RowKind::Pass`] rows in a report. One overflow row may lie under them.
pub const MAX_DEPTH: usize = 100;

/// A row as the recorder makes it.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Pass {
    /// Any text, even none, for a pass. The other kinds have no name.
    pub name: String,
    pub kind: RowKind,
    /// Its position among its siblings when first seen. A merge takes the lower.
    pub order: u32,
    pub figures: Figures,
    pub children: Vec<Pass>,
}

/// The figures of one pass under one parent, over all its calls. Sizes are in bytes.
///
/// Its own methods give region bytes, and [`heap`](Self::heap) gives the same for the heap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub(crate) name: String,
    pub(crate) kind: RowKind,
    pub(crate) order: u32,
    pub(crate) figures: Figures,
    pub(crate) sums: Sums,
    pub(crate) children: Vec<Row>,
}

/// A row's self figures plus those of the rows nested in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sums {
    pub(crate) allocated: u64,
    pub(crate) segment_bytes: u64,
    pub(crate) heap_allocated: u64,
    pub(crate) heap_calls: u64,
}

impl Sums {
    pub(crate) fn merge(&mut self, other: Self) {
        add(&mut self.allocated, other.allocated);
        add(&mut self.segment_bytes, other.segment_bytes);
        add(&mut self.heap_allocated, other.heap_allocated);
        add(&mut self.heap_calls, other.heap_calls);
    }
}

impl Row {
    /// The name given to the scope. It is empty for every kind but [`RowKind::Pass`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this is a pass, or one of the rows that make the figures add up.
    pub fn kind(&self) -> RowKind {
        self.kind
    }

    /// Scopes closed.
    pub fn calls(&self) -> u64 {
        self.figures.calls
    }

    /// Bytes handed out during the scopes, freed since or not, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.sums.allocated
    }

    /// [`allocated`](Self::allocated) without nested scopes.
    pub fn self_allocated(&self) -> u64 {
        self.figures.self_allocated
    }

    /// Live bytes at exit minus live bytes at entry, summed over calls.
    pub fn retained(&self) -> i64 {
        self.figures.retained
    }

    /// Most live bytes at any moment of any call, above the level at its entry.
    pub fn peak(&self) -> u64 {
        self.figures.peak
    }

    /// Bytes of segments taken from the provider during the scopes, returned since or not.
    pub fn segment_bytes(&self) -> u64 {
        self.sums.segment_bytes
    }

    /// Wall time, nested scopes included, if the profile measured it.
    pub fn time(&self) -> Option<Duration> {
        self.figures.nanos.map(Duration::from_nanos)
    }

    /// What a reader of these figures should know.
    pub fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        self.all_marks().iter()
    }

    /// Allocated bytes per call, nested scopes included.
    pub fn per_call(&self) -> &Distribution {
        &self.figures.detail.per_call
    }

    /// The units behind the largest calls, each with the bytes of its largest, worst first.
    pub fn worst_units(&self) -> Vec<(&str, u64)> {
        worst_first(&self.figures.detail.worst_units)
    }

    /// The figures of the heap, if the program had `Heap` as its global allocator.
    pub fn heap(&self) -> Option<HeapUsage> {
        self.figures.heap.as_deref().map(|own| HeapUsage {
            allocated: self.sums.heap_allocated,
            self_allocated: own.self_allocated,
            retained: own.retained,
            peak: own.peak,
            calls: self.sums.heap_calls,
        })
    }

    /// [`per_call`](Self::per_call) for the heap.
    pub fn heap_per_call(&self) -> Option<&Distribution> {
        self.figures.heap.as_ref().map(|heap| &heap.per_call)
    }

    /// [`worst_units`](Self::worst_units) for the heap.
    pub fn heap_worst_units(&self) -> Vec<(&str, u64)> {
        self.figures.heap.as_ref().map_or_else(Vec::new, |heap| worst_first(&heap.worst_units))
    }

    /// The source lines that asked for this row's self bytes, on the heap and in regions, largest
    /// first. It is empty unless the profile had the option `sites`.
    pub fn sites(&self) -> &[Site] {
        self.figures.detail.sites.lines()
    }

    /// The exponent k, where a unit of size n takes about n^k bytes, heap and regions together.
    ///
    /// It is fitted to the largest five power-of-two classes of size. With fewer than three, or
    /// with sizes less than three times apart, it is `None`.
    pub fn growth(&self) -> Option<f64> {
        self.figures.detail.growth.fit().map(|fit| fit.exponent)
    }

    /// The rows nested in this one.
    pub fn children(&self) -> &[Row] {
        &self.children
    }

    /// The recorded marks, and those that follow from other figures.
    pub(crate) fn all_marks(&self) -> Marks {
        let Figures { marks, detail, .. } = &self.figures;
        let derived = [
            (!detail.unknown_marks.is_empty()).then_some(Mark::Unknown),
            detail.open_scopes.values().any(|&count| count > 0).then_some(Mark::Open),
            detail.growth.fit().filter(|fit| fit.is_steep).map(|_| Mark::Superlinear),
        ];
        marks.union(derived.into_iter().flatten().collect())
    }

    /// Adds the self figures to a row that stands for several, with every mark that this one shows.
    pub(crate) fn add_self_to(&self, figures: &mut Figures) {
        figures.merge_self(&self.figures);
        figures.marks = figures.marks.union(self.all_marks());
    }

    /// The heap and region bytes allocated, nested scopes included.
    pub(crate) fn all_allocated(&self) -> u64 {
        self.sums.allocated.saturating_add(self.sums.heap_allocated)
    }

    /// The same without nested scopes.
    pub(crate) fn all_self_allocated(&self) -> u64 {
        self.self_allocated().saturating_add(self.heap().map_or(0, |heap| heap.self_allocated))
    }

    /// A row with no name and no children.
    pub(crate) fn new(kind: RowKind, figures: Figures) -> Self {
        let mut row = Self { kind, figures, ..Self::default() };
        row.add_up();
        row
    }

    /// What tells a row from its siblings.
    pub(crate) fn key(&self) -> (RowKind, &str) {
        (self.kind, &self.name)
    }

    /// Where a row goes among its siblings.
    pub(crate) fn rank(&self) -> (RowKind, u32, &str) {
        (self.kind, self.order, &self.name)
    }

    /// Works out the sums, once the children have theirs.
    pub(crate) fn add_up(&mut self) {
        if self.children.iter().any(|child| child.figures.heap.is_some()) {
            self.figures.heap.get_or_insert_default();
        }
        let (own, heap) = (&self.figures, self.figures.heap.as_ref());
        self.sums = Sums {
            allocated: own.self_allocated,
            segment_bytes: own.self_segment_bytes,
            heap_allocated: heap.map_or(0, |heap| heap.self_allocated),
            heap_calls: heap.map_or(0, |heap| heap.self_calls),
        };
        self.children.iter().for_each(|child| self.sums.merge(child.sums));
    }
}

fn worst_first(units: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    let mut units: Vec<_> = units.iter().map(|(unit, &bytes)| (unit.as_str(), bytes)).collect();
    units.sort_by_key(|&(_, bytes)| Reverse(bytes));
    units
}

/// Everything that was recorded for a row.
pub fn figures_of(row: &Row) -> &Figures {
    &row.figures
}

impl Pass {
    /// The row, still to be joined with its siblings.
    pub(crate) fn into_row(self) -> Row {
        let Self { name, kind, order, figures, children } = self;
        let children = children.into_iter().map(Self::into_row).collect();
        Row { name, kind, order, figures, sums: Sums::default(), children }
    }
}

/// A row's name as text views show it.
pub fn label(row: &Row) -> String {
    row.kind.label(&row.name)
}

/// A row's marks as tables show them.
pub fn letters(row: &Row) -> String {
    row.marks().map(Mark::letter).collect()
}

/// The letter and the explanation of each of a row's marks.
pub fn legend(row: &Row) -> impl Iterator<Item = (char, String)> {
    row.marks().map(|mark| {
        let words = row.figures.detail.unknown_marks.iter().filter(|_| mark == Mark::Unknown);
        let words: String = words.map(|word| format!(", as {}", Escaped(word))).collect();
        (mark.letter(), format!("{mark}{words}"))
    })
}
