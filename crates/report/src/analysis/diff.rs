//! What changed between two reports.

use std::cmp::Reverse;

use super::figure::{Figure, has_peak_bound};
use super::line_diff::{SiteChange, differ, pair_lines};
use super::pairing::{Pair, ROOT, Regrouping, pair_rows};
use super::scheduling::Scheduling;
use super::sides::Sides;
use crate::model::keys::path_label;
use crate::model::name::TOTAL;
use crate::model::report::run;
use crate::model::sites::LookThrough;
use crate::{Report, Row, RowKind, View};

const FIGURES: usize = Figure::ALL.len();

/// The rows whose [figures](Figure) differ between two reports. It displays as tables.
///
/// ```
/// use regionscope_report::{Figure, Report, Threshold};
///
/// # let (baseline, report) = (Report::default(), Report::default());
/// let diff = baseline.diff(&report).filter(["opt/*"]).figures([Figure::Requests]);
/// let too_large = diff.exceeds(Threshold::Percent(5.0));
/// ```
#[derive(Clone, Debug)]
pub struct Diff<'a> {
    pub(crate) reports: Sides<&'a Report>,
    pub(crate) pairs: Vec<Pair<'a>>,
    /// For each pair and figure, the amount that the new one is held to.
    baselines: Vec<[Option<i128>; FIGURES]>,
    scheduling: Option<Scheduling>,
    left_less: i128,
    /// Only its filters are used.
    view: View,
    /// Whether the filters keep each pair.
    pub(crate) kept: Vec<bool>,
    /// `None` unless the user chose them.
    pub(crate) chosen: Option<Vec<Figure>>,
    changes: Vec<Change<'a>>,
}

/// A row that grew, shrank, appeared, went or moved, or the total.
#[derive(Clone, Debug)]
pub struct Change<'a> {
    pub(crate) reports: Sides<&'a Report>,
    pub(crate) scheduling: Option<Scheduling>,
    /// How much less all passes together left behind for others to free.
    pub(crate) left_less: i128,
    /// Its place among the diff's pairs.
    pub(crate) index: usize,
    path: Vec<(RowKind, &'a str)>,
    old_parent: Option<Vec<(RowKind, &'a str)>>,
    pub(crate) rows: Sides<Option<&'a Row>>,
    amounts: [Option<Sides<i128>>; FIGURES],
}

/// The heap is compared only if both reports counted it.
pub(crate) fn with_heap(reports: Sides<&Report>) -> bool {
    reports.old.rows().is_empty() || reports.old.total_row().heap().is_some()
}

impl Report {
    /// What changed from this report to `new`.
    ///
    /// Rows are matched by their path. A pass that is now under another parent is matched by its
    /// name, and its bytes count as having been there before.
    pub fn diff<'a>(&'a self, new: &'a Report) -> Diff<'a> {
        let reports = Sides { old: self, new };
        let pairs = pair_rows(reports);
        let (baselines, kept) = (baselines(reports, &pairs), vec![true; pairs.len()]);
        let (scheduling, view, changes) =
            (Scheduling::new(reports, &pairs), View::new(), Vec::new());
        let left_less = left_less(&pairs);
        Diff { reports, pairs, baselines, scheduling, left_less, view, kept, chosen: None, changes }
            .listed()
    }
}

fn left_less(pairs: &[Pair<'_>]) -> i128 {
    let retained = |row: &Row| i128::from(row.retained());
    let left =
        |row: &Row| (retained(row) - row.children().iter().map(retained).sum::<i128>()).max(0);
    let falls = pairs.iter().skip(1).map(|pair| -pair.rows.map(|row| row.map_or(0, left)).rise());
    falls.filter(|&fall| fall > 0).sum()
}

fn baselines(reports: Sides<&Report>, pairs: &[Pair<'_>]) -> Vec<[Option<i128>; FIGURES]> {
    let (regrouping, with_heap) = (Regrouping::new(pairs), with_heap(reports));
    let mut baselines = vec![[None; FIGURES]; pairs.len()];
    let is_known = |figure: Figure| {
        let has = |report: &Report| figure.read(report.total_row(), with_heap).is_some();
        has(reports.new) && (has(reports.old) || reports.old.rows().is_empty())
    };
    // `Allocated` comes first, and shows which rows have gained or lost work.
    for figure in Figure::ALL.iter().copied().filter(|&figure| is_known(figure)) {
        let read = |row: &Row| figure.read(row, with_heap).unwrap_or(0);
        if figure.adds_up() {
            let amounts = baselines.iter_mut().zip(regrouping.baselines(pairs, read));
            amounts.for_each(|(baseline, amount)| baseline[figure as usize] = Some(amount));
            continue;
        }
        // Peaks do not add up, so the old peak says nothing of a row whose work has changed.
        for (baseline, pair) in baselines.iter_mut().zip(pairs) {
            let had = pair.rows.old.and_then(|row| Figure::Allocated.read(row, with_heap));
            let has_same_work = baseline[Figure::Allocated as usize] == had.or(Some(0));
            baseline[figure as usize] = has_same_work.then(|| pair.rows.old.map_or(0, read));
        }
    }
    // A process's peak is no match for a plain profile's, nor for an older report's of one family.
    let peaks = reports.map(Report::peak).both();
    if peaks.is_some_and(|peaks| peaks.old.extent != peaks.new.extent) {
        baselines[ROOT][Figure::Peak as usize] = None;
    }
    baselines
}

impl<'a> Diff<'a> {
    /// Keeps only the passes that one of the globs names, as in [`View::filter`], and the rows
    /// nested in them. The total is left out too. An empty list changes nothing.
    #[must_use]
    pub fn filter(mut self, globs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.view = globs.into_iter().fold(self.view, |view, glob| view.filter(glob.into()));
        if self.view.matches(&[]) {
            return self;
        }
        self.kept[ROOT] = false;
        for (at, pair) in self.pairs.iter().enumerate().skip(1) {
            self.kept[at] = self.kept[pair.parent] || self.view.matches(&self.path(at));
        }
        self.listed()
    }

    /// Compares only these figures. The default is all but [`Figure::HeldAtPeak`]. An empty
    /// list changes nothing.
    #[must_use]
    pub fn figures(mut self, figures: impl IntoIterator<Item = Figure>) -> Self {
        let mut figures = Vec::from_iter(figures);
        if figures.is_empty() {
            return self;
        }
        figures.sort();
        figures.dedup();
        self.chosen = Some(figures);
        self.listed()
    }

    /// The changes, largest first. Rows that did not change are left out.
    ///
    /// The [total](Report::total) comes last, with an empty path, if one of its figures grew by
    /// more than any single row's.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.changes
    }

    pub(crate) fn compared(&self) -> &[Figure] {
        self.chosen.as_deref().unwrap_or(Figure::DEFAULT)
    }

    /// The pairs that the filters keep, changed or not.
    pub(crate) fn kept(&self) -> impl Iterator<Item = (usize, &Pair<'a>)> {
        self.pairs.iter().enumerate().filter(|&(at, _)| self.kept[at])
    }

    pub(crate) fn baseline(&self, index: usize, figure: Figure) -> Option<i128> {
        self.baselines[index][figure as usize]
    }

    pub(crate) fn change(&self, index: usize) -> Change<'a> {
        let Pair { rows, old_parent, .. } = self.pairs[index];
        let (path, old_parent) = (self.path(index), old_parent.map(|parent| self.path(parent)));
        let (reports, scheduling, amounts) = (self.reports, self.scheduling, self.amounts(index));
        Change {
            reports,
            scheduling,
            left_less: self.left_less,
            index,
            path,
            old_parent,
            rows,
            amounts,
        }
    }

    /// The index of a pair and those of the pairs around it, innermost first, without the root's.
    pub(crate) fn outwards(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&at| Some(self.pairs[at].parent))
            .take_while(|&at| at != ROOT)
    }

    /// The source lines of some pairs' own bytes. `None` unless both reports have sites.
    pub(crate) fn lines(&self, is_wanted: impl Fn(usize) -> bool) -> Option<Vec<SiteChange>> {
        let interval = self.site_interval()?;
        let wanted = Vec::from_iter((1..self.pairs.len()).filter(|&at| is_wanted(at)));
        let lines = |side: fn(&Pair<'a>) -> Option<&'a Row>| {
            let rows = wanted.iter().filter_map(|&at| side(&self.pairs[at]));
            LookThrough::default().lines(rows.flat_map(|row| row.figures.sites.iter()), 0)
        };
        let sites = Sides { old: lines(|pair| pair.rows.old), new: lines(|pair| pair.rows.new) };
        Some(pair_lines(sites, interval))
    }

    pub(crate) fn site_interval(&self) -> Option<u64> {
        let intervals = self.reports.map(|report| run(report).site_interval).both()?;
        Some(intervals.old.max(intervals.new))
    }

    fn path(&self, index: usize) -> Vec<(RowKind, &'a str)> {
        let mut path = Vec::from_iter(self.outwards(index).map(|at| self.pairs[at].key()));
        path.reverse();
        path
    }

    fn amounts(&self, index: usize) -> [Option<Sides<i128>>; FIGURES] {
        let (rows, with_heap) = (self.pairs[index].rows, with_heap(self.reports));
        let mut amounts = [None; FIGURES];
        for &figure in self.compared() {
            let mut new = rows.new.and_then(|row| figure.read(row, with_heap)).unwrap_or(0);
            // An upper bound cannot show growth over a true peak, but the larger of its parts can.
            let bounds = rows.map(|row| row.filter(|row| has_peak_bound(row)));
            if let (Figure::Peak, None, Some(row), true) =
                (figure, bounds.old, bounds.new, with_heap)
            {
                new = row.regions().peak().max(row.heap().map_or(0, |heap| heap.peak())).into();
            }
            let old = self.baseline(index, figure);
            amounts[figure as usize] = old.map(|old| Sides { old, new });
        }
        amounts
    }

    fn listed(mut self) -> Self {
        let is_listed = |&(at, pair): &(usize, &Pair<'_>)| {
            // An outside row comes and goes with what is freed between scopes, which is no change.
            let came_or_went = pair.came_or_went() && pair.key().0 != RowKind::Outside;
            let amounts = self.amounts(at);
            let differs = |&figure: &Figure| {
                let margin = margin(self.reports, figure);
                amounts[figure as usize].is_some_and(|amounts| amounts.rise().abs() > margin)
            };
            at != ROOT
                && (came_or_went || pair.old_parent.is_some() || Figure::ALL.iter().any(differs))
        };
        let mut changes =
            Vec::from_iter(self.kept().filter(is_listed).map(|(at, _)| self.change(at)));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes.sort_by_cached_key(|change| Reverse(change.furthest(Figure::ALL).abs()));
        let total = self.change(ROOT);
        let outgrew_the_rows = Figure::ALL.iter().any(|&figure| {
            let most = changes.iter().map(|change| change.rise(figure)).max().unwrap_or(0);
            total.rise(figure) > most.max(0)
        });
        changes.extend((outgrew_the_rows && self.kept[ROOT]).then_some(total));
        self.changes = changes;
        self
    }
}

/// How far a row's figure may differ between the reports only because it is an estimate.
fn margin(reports: Sides<&Report>, figure: Figure) -> i128 {
    let margins = reports.map(|report| match figure {
        Figure::HeldAtPeak => run(report).margin.at_peak as f64,
        Figure::HeldAtEnd => run(report).margin.at_end as f64,
        _ => 0.0,
    });
    // A report's margin is passed one time in 20, and a diff has many rows. Twice the joint margin
    // is passed one time in 10,000.
    (2.0 * margins.old.hypot(margins.new)) as i128
}

impl<'a> Change<'a> {
    /// The kind and name of the row and of those around it, from the top down.
    pub fn path(&self) -> impl Iterator<Item = (RowKind, &'a str)> {
        self.path.iter().copied()
    }

    /// The path of the row's old parent, if it now has another. That of the top level is empty.
    pub fn moved_from(&self) -> Option<&[(RowKind, &'a str)]> {
        self.old_parent.as_deref()
    }

    /// The row in the old report, unless it appeared.
    pub fn before(&self) -> Option<&'a Row> {
        self.rows.old
    }

    /// The row in the new report, unless it went.
    pub fn after(&self) -> Option<&'a Row> {
        self.rows.new
    }

    /// The old and the new amount of a figure, or `None` if it is not compared.
    ///
    /// The old amount includes work that has since moved into this row, and leaves out work that
    /// has moved away. The peaks of such a row are not compared.
    pub fn amounts(&self, figure: Figure) -> Option<Sides<i128>> {
        self.amounts[figure as usize]
    }

    pub(crate) fn rise(&self, figure: Figure) -> i128 {
        self.amounts(figure).map_or(0, Sides::rise)
    }

    /// Rows' held bytes are estimates, but are scaled to an exact total.
    pub(crate) fn margin(&self, figure: Figure) -> i128 {
        if self.index == ROOT { 0 } else { margin(self.reports, figure) }
    }

    /// The rise, as bytes, of the figure that moved furthest past its margin. Of two alike, the
    /// first counts.
    pub(crate) fn furthest(&self, figures: &[Figure]) -> i128 {
        let moved = figures.iter().filter(|&&figure| self.rise(figure).abs() > self.margin(figure));
        let rises = moved.map(|&figure| figure.weigh(self.rise(figure)));
        rises.min_by_key(|rise| Reverse(rise.abs())).unwrap_or(0)
    }
}

/// The path of a change as text views show it.
pub fn change_label(change: &Change<'_>) -> String {
    if change.path.is_empty() { TOTAL.into() } else { path_label(change.path()) }
}

/// The change in the total, however small.
pub fn diff_total<'a>(diff: &Diff<'a>) -> Change<'a> {
    diff.change(ROOT)
}

/// The source lines whose allocated bytes or bytes held at the end differ by more than sampling
/// explains, largest change first. `None` unless both reports have sites.
pub fn line_changes(diff: &Diff<'_>) -> Option<Vec<SiteChange>> {
    let (mut lines, interval) = (diff.lines(|at| diff.kept[at])?, diff.site_interval()?);
    let has_held = diff.baseline(ROOT, Figure::HeldAtEnd).is_some();
    let rise = |line: &SiteChange| {
        let figures = [Figure::Allocated].into_iter().chain(has_held.then_some(Figure::HeldAtEnd));
        let moved = figures.map(|it| line.amounts(it)).filter(|&bytes| differ(bytes, interval));
        moved.map(|bytes| bytes.rise().abs()).max()
    };
    lines.retain(|line| rise(line).is_some());
    lines.sort_by_cached_key(|line| Reverse(rise(line)));
    Some(lines)
}
