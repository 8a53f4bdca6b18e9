//! One row of the pass tree.

use std::cmp::Reverse;
use std::time::Duration;
use std::{iter, mem};

use super::distribution::Distribution;
use super::figures::{Figures, add};
use super::keys::RowKind;
use super::mark::{Mark, Marks};
use super::name::Escaped;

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
    allocated: u64,
    segment_bytes: u64,
}

impl Sums {
    pub(crate) fn merge(&mut self, other: Self) {
        add(&mut self.allocated, other.allocated);
        add(&mut self.segment_bytes, other.segment_bytes);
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
        let units = self.figures.detail.worst_units.iter();
        let mut units: Vec<_> = units.map(|(unit, &bytes)| (unit.as_str(), bytes)).collect();
        units.sort_by_key(|&(_, bytes)| Reverse(bytes));
        units
    }

    /// The rows nested in this one.
    pub fn children(&self) -> &[Row] {
        &self.children
    }

    /// The recorded marks, and those that follow from other figures.
    pub(crate) fn all_marks(&self) -> Marks {
        let Figures { marks, detail, .. } = &self.figures;
        marks.union(
            (!detail.unknown_marks.is_empty()).then_some(Mark::Unknown).into_iter().collect(),
        )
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
        let own = &self.figures;
        self.sums = Sums { allocated: own.self_allocated, segment_bytes: own.self_segment_bytes };
        self.children.iter().for_each(|child| self.sums.merge(child.sums));
    }
}

impl Pass {
    /// The row, still to be [joined](join) with its siblings.
    pub(crate) fn into_row(self) -> Row {
        let Self { name, kind, order, figures, children } = self;
        let children = children.into_iter().map(Self::into_row).collect();
        Row { name, kind, order, figures, sums: Sums::default(), children }
    }
}

/// At every depth, merges siblings of the same kind and name, adds them up and puts them in order.
pub(crate) fn join(rows: &mut Vec<Row>) {
    rows.sort_by(|a, b| a.key().cmp(&b.key()));
    rows.dedup_by(|next, kept| {
        let same = next.key() == kept.key();
        if same {
            kept.order = kept.order.min(next.order);
            kept.figures.merge(&next.figures);
            kept.children.extend(mem::take(&mut next.children));
        }
        same
    });
    for row in rows.iter_mut() {
        join(&mut row.children);
        row.add_up();
    }
    rows.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
}

/// Every row with its depth, each parent just before its children.
pub(crate) fn walk(rows: &[Row]) -> impl Iterator<Item = (usize, &Row)> {
    let mut levels = vec![rows.iter()];
    iter::from_fn(move || {
        loop {
            if let Some(row) = levels.last_mut()?.next() {
                levels.push(row.children.iter());
                return Some((levels.len() - 2, row));
            }
            levels.pop();
        }
    })
}

/// Turns the depths of a walk into paths: the labels from the top down, joined by `separator`.
pub fn paths<'a>(
    walk: impl Iterator<Item = (usize, &'a Row)>,
    separator: &str,
) -> impl Iterator<Item = (String, &'a Row)> {
    let mut labels = Vec::new();
    walk.map(move |(depth, row)| {
        labels.truncate(depth);
        labels.push(label(row));
        (labels.join(separator), row)
    })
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
