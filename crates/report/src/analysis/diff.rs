//! What changed between two reports.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::columns::{COLUMNS, Column};
use super::threshold::Threshold;
use crate::model::name::path_label;
use crate::{Report, Row, RowKind};

/// The rows whose allocated or peak bytes differ between two reports. It displays as a table.
///
/// ```
/// use regionscope_report::{Report, Threshold};
///
/// # let (baseline, report) = (Report::default(), Report::default());
/// let diff = baseline.diff(&report);
/// assert!(!diff.changes().iter().any(|change| change.exceeds(Threshold::Percent(5.0))), "{diff}");
/// ```
#[derive(Clone, Debug)]
pub struct Diff<'a> {
    changes: Vec<Change<'a>>,
    pub(crate) totals: [Row; 2],
}

/// A row that grew, shrank, appeared or went.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    path: Vec<(RowKind, &'a str)>,
    pub(crate) rows: [Option<&'a Row>; 2],
}

impl Report {
    /// What changed from this report to `new`. Rows are matched by their path.
    pub fn diff<'a>(&'a self, new: &'a Report) -> Diff<'a> {
        let mut changes = Vec::new();
        compare([self.rows(), new.rows()], &mut Vec::new(), &mut changes);
        changes.sort_by_cached_key(|change| Reverse(change.growth().abs()));
        Diff { changes, totals: [self.total(), new.total()] }
    }
}

fn compare<'a>(
    siblings: [&'a [Row]; 2],
    path: &mut Vec<(RowKind, &'a str)>,
    changes: &mut Vec<Change<'a>>,
) {
    let mut pairs = BTreeMap::<_, [Option<&Row>; 2]>::new();
    for (side, rows) in siblings.into_iter().enumerate() {
        rows.iter().for_each(|row| pairs.entry(row.key()).or_default()[side] = Some(row));
    }
    for (key, rows) in pairs {
        path.push(key);
        if rows.iter().any(Option::is_none) || figures(rows).any(|[old, new]| old != new) {
            changes.push(Change { path: path.clone(), rows });
        }
        compare(rows.map(|row| row.map_or(&[][..], Row::children)), path, changes);
        path.pop();
    }
}

impl<'a> Diff<'a> {
    /// The changes, largest first by bytes. Rows that did not change are left out.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.changes
    }
}

impl<'a> Change<'a> {
    /// The kind and name of the row and of those around it, from the top down.
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &'a str)> {
        self.path.iter().copied()
    }

    /// The row in the old report, unless it appeared.
    pub fn before(&self) -> Option<&'a Row> {
        self.rows[0]
    }

    /// The row in the new report, unless it went.
    pub fn after(&self) -> Option<&'a Row> {
        self.rows[1]
    }

    /// Whether allocated or peak bytes grew by more than a size, or a share of their old value.
    ///
    /// A row that appeared grew from zero, so it exceeds every share unless it is empty.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        exceeds_all(self, &[threshold])
    }

    /// The change in the figure that moved furthest. Of two alike, the first counts.
    pub(crate) fn growth(&self) -> i128 {
        let changes = figures(self.rows).map(|[old, new]| i128::from(new) - i128::from(old));
        changes.min_by_key(|change| Reverse(change.abs())).unwrap_or(0)
    }
}

/// Whether one figure of a change grew by more than every threshold.
pub fn exceeds_all(change: &Change<'_>, thresholds: &[Threshold]) -> bool {
    figures(change.rows).any(|[old, new]| {
        new > old && thresholds.iter().all(|limit| limit.compare(new - old, old).is_gt())
    })
}

/// The path of a change as text views show it.
pub fn change_label(change: &Change<'_>) -> String {
    path_label(change.path())
}

pub(crate) fn compared() -> impl Iterator<Item = &'static Column> {
    COLUMNS.iter().filter(|column| column.compared)
}

/// The old and new bytes of each compared column. A missing row has none.
pub(crate) fn figures(rows: [Option<&Row>; 2]) -> impl Iterator<Item = [u64; 2]> {
    compared().map(move |column| rows.map(|row| row.and_then(column.read).unwrap_or(0) as u64))
}
