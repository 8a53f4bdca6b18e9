//! The passes of two reports side by side, gathered by name wherever they are in the tree.

use std::collections::{HashMap, HashSet};
use std::ptr;

use crate::model::{Key, Report, Row, RowKind, trails};

/// Something in the old report, and the same in the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides<T> {
    /// In the baseline.
    pub old: T,
    /// In the report that is compared with it.
    pub new: T,
}

impl<T> Sides<T> {
    pub(crate) fn map<U>(self, mut change: impl FnMut(T) -> U) -> Sides<U> {
        Sides { old: change(self.old), new: change(self.new) }
    }

    pub(crate) fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { old: (self.old, other.old), new: (self.new, other.new) }
    }

    pub(crate) fn as_ref(&self) -> Sides<&T> {
        Sides { old: &self.old, new: &self.new }
    }
}

impl<T> Sides<Option<T>> {
    pub(crate) fn both(self) -> Option<Sides<T>> {
        Some(Sides { old: self.old?, new: self.new? })
    }
}

impl Sides<i128> {
    /// The new amount minus the old.
    pub fn rise(self) -> i128 {
        self.new - self.old
    }
}

/// The index of the entry for the two totals.
pub const WHOLE: usize = 0;
/// The index of the entry for the outside rows.
const OUTSIDE: usize = 1;
const OUTSIDE_KEY: Key<'_> = (RowKind::Outside, "");

/// The rows of one name in each report.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry<'a> {
    pub(crate) rows: Sides<Vec<&'a Row>>,
    /// The path of its largest row: in the new report, unless it went. That of the total is empty.
    pub(crate) path: Vec<Key<'a>>,
    /// A pass that only one report has was renamed, cut out of its parent, added or deleted. It counts
    /// as a part of the nearest pass around it that both have, or else of the outside row.
    pub(crate) part_of: Option<usize>,
    /// Whether calls of another pass have moved into this one from elsewhere.
    pub(crate) has_gained_work: bool,
}

impl<'a> Entry<'a> {
    #[inline]
    pub(crate) fn largest_rows(&self) -> Sides<Option<&'a Row>> {
        self.rows.as_ref().map(|rows| rows.iter().copied().max_by_key(|row| row.allocated()))
    }

    /// An outside row comes and goes with what is freed between scopes, which does not count.
    pub(crate) fn news(&self) -> Option<&'static str> {
        let gone = [(&self.rows.old, "appeared"), (&self.rows.new, "went")];
        let is_pass = self.path.last() != Some(&OUTSIDE_KEY);
        gone.iter().find(|(rows, _)| is_pass && rows.is_empty()).map(|it| it.1)
    }
}

/// The total, the outside row, and then each name in the order first seen.
#[inline]
pub(crate) fn by_name(reports: Sides<&Report>) -> Vec<Entry<'_>> {
    let mut entries = vec![
        Entry { rows: reports.map(|report| vec![report.total_row()]), ..Entry::default() },
        Entry { path: vec![OUTSIDE_KEY], ..Entry::default() },
    ];
    let mut indices = HashMap::from([(OUTSIDE_KEY, OUTSIDE)]);
    for (report, is_new) in [(reports.new, true), (reports.old, false)] {
        for (_, row) in report.walk() {
            let at = *indices.entry(row.key()).or_insert(entries.len());
            entries.resize_with(entries.len().max(at + 1), Entry::default);
            let Sides { old, new } = &mut entries[at].rows;
            if is_new { new.push(row) } else { old.push(row) }
        }
    }

    let largest = Vec::from_iter(entries.iter().map(Entry::largest_rows));
    // The rise in the calls of each name: in all, and inside each other name.
    let mut rises = HashMap::<(usize, usize), i128>::new();
    for (report, sign) in [(reports.new, 1), (reports.old, -1)] {
        for (path, row) in trails(report.walk()) {
            let mut around = vec![WHOLE];
            around.extend(path.iter().map(|key| indices[key]));
            let at = around.pop().unwrap_or(WHOLE);
            if largest[at].new.or(largest[at].old).is_some_and(|it| ptr::eq(it, row)) {
                entries[at].path = path;
                if entries[at].news().is_some() {
                    let host = around[1..].iter().rfind(|&&outer| entries[outer].news().is_none());
                    entries[at].part_of = Some(host.copied().unwrap_or(OUTSIDE));
                }
            }
            for outer in HashSet::<_>::from_iter(around).into_iter().filter(|&it| it != at) {
                *rises.entry((outer, at)).or_default() += sign * i128::from(row.calls());
            }
        }
    }
    for (&(outer, inner), &inside) in &rises {
        entries[outer].has_gained_work |= inside > rises[&(WHOLE, inner)].max(0);
    }
    entries
}
