//! What changed between two reports.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::OnceLock;

use super::by_name::{Entry, TOTAL};
use super::change::Change;
use super::figure::Figure;
use super::line_diff::{
    Sampling, SiteChange, is_later_in_one_run, line_behind, pair_lines, rank_as_leaks, rank_by,
};
use super::measure::Measured;
use super::sides::Sides;
use crate::model::order::Order;
use crate::{Report, Row, Site, View};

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
    /// The source lines of all rows, whatever the filters keep.
    all_lines: OnceLock<Vec<SiteChange>>,
}

impl Report {
    /// What changed from this report to `new`. A pass is compared by its name, wherever that is in
    /// the tree.
    pub fn diff<'a>(&'a self, new: &'a Report) -> Diff<'a> {
        let reports = Sides { old: self, new };
        let measured = Measured::new(reports);
        let kept = (0..measured.entries.len()).collect();
        Diff {
            reports,
            measured,
            view: View::new(),
            kept,
            chosen: None,
            changes: Vec::new(),
            all_lines: OnceLock::new(),
        }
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

    /// Whether the question is what leaks: the reports are of one run, and no other figure was chosen.
    pub(crate) fn seeks_leaks(&self) -> bool {
        is_later_in_one_run(self.reports)
            && self.measured.has(Figure::HeldAtEnd)
            && self.chosen.as_deref().is_none_or(|chosen| chosen == [Figure::HeldAtEnd])
    }

    pub(crate) fn sampling(&self) -> Option<Sampling> {
        Sampling::of(self.reports)
    }

    /// The figures by which source lines are compared.
    pub(crate) fn line_figures(&self) -> Vec<Figure> {
        let asked = self.chosen.as_deref().unwrap_or(&[Figure::Allocated, Figure::HeldAtEnd]);
        let figures = asked.iter().filter_map(|figure| figure.nearest_of_line());
        let is_shown =
            |it: &Figure| self.measured.has(*it) && figures.clone().any(|own| own == *it);
        Figure::ALL.iter().copied().filter(is_shown).collect()
    }

    /// The line that grew most in these rows, if it accounts for a fair part of the figure's rise.
    pub(crate) fn line_behind(
        &self,
        figure: Figure,
        rise: i128,
        rows: Sides<Vec<&Row>>,
    ) -> Option<Site> {
        let sampling = self.sampling()?;
        let all = self.all_lines.get_or_init(|| {
            pair_lines(self.reports.map(|it| it.walk().map(|(_, row)| row).collect()), sampling)
        });
        let own = pair_lines(rows, sampling);
        // A line's bytes at a pass's own peak are not recorded, so what it allocated may have to do.
        let has_held = self.measured.has(Figure::HeldAtEnd);
        let nearest = figure.nearest_of_line().filter(|&it| has_held || it == figure);
        let has_stand_in = matches!(figure, Figure::Peak | Figure::Segments) || nearest.is_none();
        let mut figures = nearest.into_iter().chain(has_stand_in.then_some(Figure::Allocated));
        figures.find_map(|figure| line_behind(figure, rise, &own, all))
    }
}

/// The change in the total, however small.
pub fn diff_total<'a>(diff: &Diff<'a>) -> Change<'a> {
    diff.change(TOTAL)
}

/// The source lines that differ by more than sampling explains, with all their passes together, and
/// the most telling first. `None` unless both reports have sites.
pub fn line_changes(diff: &Diff<'_>) -> Option<Vec<SiteChange>> {
    let mut lines = pair_lines(diff.kept_rows(), diff.sampling()?);
    if diff.seeks_leaks() {
        rank_as_leaks(&mut lines);
    } else {
        rank_by(&mut lines, &diff.line_figures());
    }
    Some(lines)
}
