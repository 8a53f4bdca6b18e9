//! The passes of two reports, gathered by name wherever they are in the tree.

use std::collections::HashMap;

use super::sides::Sides;
use crate::model::order::Order;
use crate::{Report, Row, RowKind};

/// The index of the entry for the two totals.
pub(crate) const TOTAL: usize = 0;
/// The index of the entry for the outside rows.
const OUTSIDE: usize = 1;

pub(crate) type Key<'a> = (RowKind, &'a str);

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
    pub(crate) fn kind(&self) -> RowKind {
        self.path.last().map_or(RowKind::Pass, |key| key.0)
    }

    pub(crate) fn largest_rows(&self) -> Sides<Option<&'a Row>> {
        self.rows.as_ref().map(|rows| rows.iter().copied().max_by_key(|row| row.allocated()))
    }

    /// An outside row comes and goes with what is freed between scopes, which does not count.
    pub(crate) fn came_or_went(&self) -> bool {
        self.rows.old.is_empty() != self.rows.new.is_empty() && self.kind() != RowKind::Outside
    }
}

/// The total, the outside row, and then each name in the order first seen.
pub(crate) fn by_name(reports: Sides<&Report>) -> Vec<Entry<'_>> {
    let outside = (RowKind::Outside, "");
    let mut entries = vec![
        Entry { rows: reports.map(|report| vec![report.total_row()]), ..Entry::default() },
        Entry { path: vec![outside], ..Entry::default() },
    ];
    let mut indices = HashMap::from([(outside, OUTSIDE)]);
    for (report, is_new) in [(reports.new, true), (reports.old, false)] {
        for (_, row) in report.walk() {
            let at = *indices.entry(row.key()).or_insert(entries.len());
            entries.resize_with(entries.len().max(at + 1), Entry::default);
            entries[at].rows.side_mut(is_new).push(row);
        }
    }

    let largest = Vec::from_iter(entries.iter().map(Entry::largest_rows));
    // The calls of each name: in all, and inside each other name.
    let mut calls = HashMap::<(usize, usize), Sides<i128>>::new();
    for (report, is_new) in [(reports.new, true), (reports.old, false)] {
        let (mut path, mut around) = (Vec::new(), Vec::<usize>::new());
        for (depth, row) in report.walk() {
            let at = indices[&row.key()];
            path.truncate(depth);
            around.truncate(depth);
            path.push(row.key());
            if largest[at].new.or(largest[at].old).is_some_and(|it| std::ptr::eq(it, row)) {
                entries[at].path.clone_from(&path);
                if entries[at].came_or_went() {
                    let host = around.iter().rfind(|&&outer| !entries[outer].came_or_went());
                    entries[at].part_of = Some(host.copied().unwrap_or(OUTSIDE));
                }
            }
            let mut distinct = [&around[..], &[TOTAL]].concat();
            distinct.order();
            distinct.dedup();
            for outer in distinct.into_iter().filter(|&outer| outer != at) {
                *calls.entry((outer, at)).or_default().side_mut(is_new) += i128::from(row.calls());
            }
            around.push(at);
        }
    }
    for (&(outer, inner), inside) in &calls {
        entries[outer].has_gained_work |= inside.rise() > calls[&(TOTAL, inner)].rise().max(0);
    }
    entries
}
