//! What changed between two reports.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::columns::{COLUMNS, Column};
use super::memory::Memory;
use super::notices::missing;
use super::threshold::Threshold;
use crate::model::keys::path_label;
use crate::model::name::TOTAL;
use crate::{Report, Row, RowKind};

/// The rows whose allocated or peak bytes differ between two reports. It displays as a table.
///
/// ```
/// use regionscope_report::{Report, Threshold};
///
/// # let (baseline, report) = (Report::default(), Report::default());
/// let diff = baseline.diff(&report);
/// let too_large = diff.exceeds(Threshold::Percent(5.0));
/// ```
#[derive(Clone, Debug)]
pub struct Diff<'a> {
    changes: Vec<Change<'a>>,
    pub(crate) total: Change<'a>,
    pub(crate) reports: [&'a Report; 2],
    pub(crate) slopes: Vec<Change<'a>>,
}

/// A row that grew, shrank, appeared or went, or the total.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    path: Vec<(RowKind, &'a str)>,
    pub(crate) rows: [Option<&'a Row>; 2],
    /// The heap is compared only if both reports counted it.
    pub(crate) with_heap: bool,
    /// Only the total has it, and only if both reports do and count the same memory in it.
    pub(crate) process_peak: Option<[u64; 2]>,
}

impl Report {
    /// What changed from this report to `new`. Rows are matched by their path.
    pub fn diff<'a>(&'a self, new: &'a Report) -> Diff<'a> {
        let reports = [self, new];
        let [had_heap, has_heap] = reports.map(|report| report.total_row().heap().is_some());
        let process_peak = self.process_peak().zip(new.process_peak());
        let total = Change {
            path: Vec::new(),
            rows: reports.map(|report| Some(report.total_row())),
            with_heap: has_heap && (had_heap || self.rows().is_empty()),
            process_peak: process_peak.filter(|_| had_heap == has_heap).map(Into::into),
        };
        let mut diff = Diff { changes: Vec::new(), total, reports, slopes: Vec::new() };
        diff.compare(reports.map(Report::rows), &[]);
        diff.changes.sort_by(|a, b| a.path.cmp(&b.path));
        diff.changes.sort_by_cached_key(|change| Reverse(change.growth().abs()));
        if diff.total_outgrew_the_rows() {
            diff.changes.push(diff.total.clone());
        }
        diff
    }
}

impl<'a> Diff<'a> {
    /// The changes, largest first by bytes. Rows that did not change are left out.
    ///
    /// The [total](Report::total) comes last, with an empty path, if one of its figures or the
    /// process's peak grew in a way that no single row shows. So a threshold that the total exceeds
    /// is always exceeded by one of these changes.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.changes
    }

    /// Whether any change [exceeds](Change::exceeds) the threshold.
    ///
    /// It is also true if the new report has no rows, or lacks the heap or process figures that the
    /// old one has. A gate must not pass because nothing was measured.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        let [old, new] = self.reports;
        missing(old, new).is_some() || self.changes.iter().any(|change| change.exceeds(threshold))
    }

    fn compare(&mut self, siblings: [&'a [Row]; 2], parent: &[(RowKind, &'a str)]) {
        let mut pairs = BTreeMap::<_, [Option<&Row>; 2]>::new();
        for (side, rows) in siblings.into_iter().enumerate() {
            rows.iter().for_each(|row| pairs.entry(row.key()).or_default()[side] = Some(row));
        }
        for (key, rows) in pairs {
            let (path, with_heap) = ([parent, &[key]].concat(), self.total.with_heap);
            let change = Change { path, rows, with_heap, process_peak: None };
            self.compare(rows.map(|row| row.map_or(&[][..], Row::children)), &change.path);
            if exponent_rise(&change).is_some_and(|rise| rise != 0.0) {
                self.slopes.push(change.clone());
            }
            // An outside row comes and goes with what is freed between scopes, which is no change.
            let came_or_went = key.0 != RowKind::Outside && rows.iter().any(Option::is_none);
            if came_or_went || change.growth() != 0 {
                self.changes.push(change);
            }
        }
    }

    /// Whether a figure of the total grew, and no row's grew as much both in bytes and as a share.
    fn total_outgrew_the_rows(&self) -> bool {
        let gain = |[old, new]: [u64; 2]| u128::from(new.saturating_sub(old));
        self.total.figures().enumerate().any(|(index, total)| {
            let mut rows = self.changes.iter().filter_map(|change| change.figures().nth(index));
            let covers = |row: [u64; 2]| {
                gain(row) >= gain(total)
                    && gain(row) * u128::from(total[0]) >= gain(total) * u128::from(row[0])
            };
            gain(total) > 0 && !rows.any(covers)
        })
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
    /// That goes for regions and the heap, each on its own, and in the total for the process's peak.
    ///
    /// A row that appeared grew from zero, so it exceeds every share unless it is empty.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        exceeds_all(self, &[threshold])
    }

    /// The change in the figure that moved furthest. Of two alike, the first counts.
    pub(crate) fn growth(&self) -> i128 {
        let changes = self.figures().map(|[old, new]| i128::from(new) - i128::from(old));
        changes.min_by_key(|change| Reverse(change.abs())).unwrap_or(0)
    }

    /// The old and new bytes in one column. A missing row has none.
    pub(crate) fn bytes(&self, column: &Column) -> [u64; 2] {
        self.rows.map(|row| row.and_then(column.read).unwrap_or(0) as u64)
    }

    fn figures(&self) -> impl Iterator<Item = [u64; 2]> {
        let columns =
            compared(Memory::Regions).chain(compared(Memory::Heap).filter(|_| self.with_heap));
        columns.map(|column| self.bytes(column)).chain(self.process_peak)
    }
}

/// Whether one figure of a change grew by more than every threshold.
pub fn exceeds_all(change: &Change<'_>, thresholds: &[Threshold]) -> bool {
    change.figures().any(|[old, new]| {
        new > old && thresholds.iter().all(|limit| limit.compare(new - old, old).is_gt())
    })
}

/// The path of a change as text views show it.
pub fn change_label(change: &Change<'_>) -> String {
    if change.path.is_empty() { TOTAL.into() } else { path_label(change.path()) }
}

pub(crate) fn compared(memory: Memory) -> impl Iterator<Item = &'static Column> {
    COLUMNS.iter().filter(move |column| {
        ["allocated", "peak"].contains(&column.heading) && column.memory == Some(memory)
    })
}

/// How far a row's growth exponent rose, to two places. A steep row that had no exponent before is
/// taken to have been linear.
pub fn exponent_rise(change: &Change<'_>) -> Option<f64> {
    let new = change.after()?.figures.growth.fit()?;
    let old = change.before().and_then(Row::growth).or(new.is_steep.then_some(1.0))?;
    Some(((new.exponent - old) * 100.0).round() / 100.0)
}

/// The rows whose exponent changed.
pub fn exponent_changes<'d, 'a>(diff: &'d Diff<'a>) -> &'d [Change<'a>] {
    &diff.slopes
}
