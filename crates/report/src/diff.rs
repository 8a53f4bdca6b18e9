//! What changed between two reports.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::name::path_label;
use crate::{Report, Row, RowKind, Threshold};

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
        let [old, new] = rows.map(|row| row.map(|row| (row.allocated(), row.peak())));
        if old != new {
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
        self.exceeds_all(&[threshold])
    }

    /// Whether one figure grew by more than every threshold.
    #[doc(hidden)]
    pub fn exceeds_all(&self, thresholds: &[Threshold]) -> bool {
        figures(self.rows).into_iter().any(|[old, new]| {
            new > old && thresholds.iter().all(|limit| limit.compare(new - old, old).is_gt())
        })
    }

    /// The path as text views show it.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        path_label(self.path())
    }

    /// The change in allocated or in peak bytes, whichever is further from zero.
    pub(crate) fn growth(&self) -> i128 {
        let [allocated, peak] =
            figures(self.rows).map(|[old, new]| i128::from(new) - i128::from(old));
        if peak.abs() > allocated.abs() { peak } else { allocated }
    }
}

/// The old and new bytes of allocated, and of peak. A missing row has none.
pub(crate) fn figures(rows: [Option<&Row>; 2]) -> [[u64; 2]; 2] {
    [Row::allocated, Row::peak].map(|figure| rows.map(|row| row.map_or(0, figure)))
}
