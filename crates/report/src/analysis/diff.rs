//! What changed between two reports.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::by_name::{Entry, TOTAL};
use super::change::Change;
use super::figure::Figure;
use super::line_diff::{SiteChange, differ, pair_lines};
use super::measure::Measured;
use super::sides::Sides;
use crate::model::order::Order;
use crate::model::report::run;
use crate::model::sites::LookThrough;
use crate::{Report, Row, View};

/// The passes whose [figures](Figure) differ between two reports. It displays as tables.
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
    pub(crate) measured: Measured<'a>,
    /// Only its filters are used.
    view: View,
    /// The indices of the entries that the filters keep, in order.
    pub(crate) kept: Vec<usize>,
    /// `None` unless the user chose them.
    pub(crate) chosen: Option<Vec<Figure>>,
    changes: Vec<Change<'a>>,
}

impl Report {
    /// What changed from this report to `new`. A pass is compared by its name, wherever that is in
    /// the tree.
    pub fn diff<'a>(&'a self, new: &'a Report) -> Diff<'a> {
        let reports = Sides { old: self, new };
        let measured = Measured::new(reports);
        let kept = (0..measured.entries.len()).collect();
        Diff { reports, measured, view: View::new(), kept, chosen: None, changes: Vec::new() }
            .listed()
    }
}

impl<'a> Diff<'a> {
    /// Keeps only the passes that one of the globs names, as in [`View::filter`], and those nested
    /// in them. The total is left out too. An empty list changes nothing.
    #[must_use]
    pub fn filter(mut self, globs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.view = globs.into_iter().fold(self.view, |view, glob| view.filter(glob.into()));
        if self.view.filters.is_empty() {
            return self;
        }
        let Sides { old, new } = self.kept_rows();
        let names = HashSet::<_>::from_iter(old.into_iter().chain(new).map(Row::key));
        let is_kept =
            |&at: &usize| self.entry(at).path.last().is_some_and(|key| names.contains(key));
        self.kept = (0..self.measured.entries.len()).filter(is_kept).collect();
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
        figures.order();
        figures.dedup();
        self.chosen = Some(figures);
        self.listed()
    }

    /// The changes, largest first. Passes that did not change by more than their
    /// [noise](Change::noise) are left out.
    ///
    /// The [total](Report::total) comes last, with an empty path, if one of its figures grew by
    /// more than any single pass's.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.changes
    }

    /// The figures that are compared, if both reports have them.
    pub(crate) fn compared(&self) -> &[Figure] {
        self.chosen.as_deref().unwrap_or(Figure::DEFAULT)
    }

    pub(crate) fn entry(&self, index: usize) -> &Entry<'a> {
        &self.measured.entries[index]
    }

    /// Whether no filter leaves the total out.
    pub(crate) fn has_total(&self) -> bool {
        self.kept.first() == Some(&TOTAL)
    }

    /// The rows of each report that the filters keep.
    pub(crate) fn kept_rows(&self) -> Sides<Vec<&'a Row>> {
        self.reports.map(|report| self.view.matching(report.rows()))
    }

    pub(crate) fn change(&self, index: usize) -> Change<'a> {
        let comparisons = self.compared().iter().filter_map(|&it| self.measured.compare(index, it));
        let (path, rows) = (self.entry(index).path.clone(), self.entry(index).largest_rows());
        Change { index, path, rows, comparisons: comparisons.collect() }
    }

    fn listed(mut self) -> Self {
        let passes = self.kept.iter().filter(|&&at| at != TOTAL).map(|&at| self.change(at));
        let mut changes = Vec::from_iter(passes.filter(|change| {
            self.entry(change.index).came_or_went() || change.furthest(Figure::ALL) != 0
        }));
        changes.order_by(|a, b| a.path.cmp(&b.path));
        changes.order_by_key(|change| Reverse(change.furthest(Figure::ALL).abs()));
        let total = self.change(TOTAL);
        let outgrew_the_passes = Figure::ALL.iter().any(|&figure| {
            let most = changes.iter().map(|change| change.furthest(&[figure])).max().unwrap_or(0);
            total.furthest(&[figure]) > most.max(0)
        });
        changes.extend((outgrew_the_passes && self.has_total()).then_some(total));
        self.changes = changes;
        self
    }

    /// The source lines of some rows' own bytes. `None` unless both reports have sites.
    fn lines(&self, rows: Sides<Vec<&Row>>) -> Option<Vec<SiteChange>> {
        let interval = self.site_interval()?;
        let lines = |rows: Vec<&Row>| {
            LookThrough::default().lines(rows.iter().flat_map(|row| row.figures.sites.iter()), 0)
        };
        Some(pair_lines(rows.map(lines), interval))
    }

    /// The line that grew most in these rows, if it accounts for a fair part of the figure's rise.
    pub(crate) fn line_behind(
        &self,
        figure: Figure,
        rise: i128,
        rows: Sides<Vec<&Row>>,
    ) -> Option<crate::Site> {
        let (lines, interval) = (self.lines(rows)?, self.site_interval()?);
        // A line's bytes at a pass's own peak are not recorded, so what it allocated may have to do.
        let stand_in = (figure != Figure::Requests).then_some(Figure::Allocated);
        let has_figure =
            |it: &Figure| *it == Figure::Allocated || self.measured.has(Figure::HeldAtEnd);
        [figure].into_iter().chain(stand_in).filter(has_figure).find_map(|of_line| {
            let line = lines.iter().max_by_key(|line| line.amounts(of_line).rise())?;
            let amounts = line.amounts(of_line);
            let is_sure = of_line == Figure::Requests || differ(amounts, interval);
            (is_sure && 4 * amounts.rise() >= rise).then(|| line.site.clone())
        })
    }

    pub(crate) fn site_interval(&self) -> Option<u64> {
        let intervals = self.reports.map(|report| run(report).site_interval).both()?;
        Some(intervals.old.max(intervals.new))
    }
}

/// The change in the total, however small.
pub fn diff_total<'a>(diff: &Diff<'a>) -> Change<'a> {
    diff.change(TOTAL)
}

/// The source lines whose allocated bytes or bytes held at the end differ by more than sampling
/// explains, largest change first. `None` unless both reports have sites.
pub fn line_changes(diff: &Diff<'_>) -> Option<Vec<SiteChange>> {
    let (mut lines, interval) = (diff.lines(diff.kept_rows())?, diff.site_interval()?);
    let has_held = diff.measured.has(Figure::HeldAtEnd);
    let rise = |line: &SiteChange| {
        let figures = [Figure::Allocated].into_iter().chain(has_held.then_some(Figure::HeldAtEnd));
        let moved = figures.map(|it| line.amounts(it)).filter(|&bytes| differ(bytes, interval));
        moved.map(|bytes| bytes.rise().abs()).max()
    };
    lines.retain(|line| rise(line).is_some());
    lines.order_by_key(|line| Reverse(rise(line)));
    Some(lines)
}
