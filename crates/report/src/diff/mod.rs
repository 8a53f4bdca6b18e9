//! What changed between two reports.
//!
//! Few programs compare reports themselves, so all but the smallest functions here are `#[inline]` or generic. Only
//! a crate that calls such a function compiles it, and the others are spared a quarter of this crate's build time.

mod by_name;
mod change;
mod gate;
mod lines;
mod measure;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use self::measure::Series;
use crate::analysis::View;
use crate::model::{Cached, Order, Report, Row, Set};

pub use self::{by_name::*, change::*, gate::*, lines::*};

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
#[must_use]
pub struct Diff<'a> {
    pub(crate) reports: Sides<&'a Report>,
    pub(crate) entries: Vec<Entry<'a>>,
    /// The heap is compared only if both reports counted it.
    with_heap: bool,
    wholes: HashMap<(usize, Figure), Sides<Series>>,
    /// Only its filters are used.
    view: View,
    /// The indices of the entries that the filters keep, in order.
    pub(crate) kept: Vec<usize>,
    /// `None` unless the user chose them.
    pub(crate) chosen: Option<Vec<Figure>>,
    changes: Vec<Change<'a>>,
    /// The lines of all passes together, which are paired when first needed.
    all_lines: Cached<Vec<SiteChange>>,
}

impl Report {
    /// What changed from this report to `new`. A pass is compared by its name, wherever that is in
    /// the tree.
    #[inline]
    pub fn diff<'a>(&'a self, new: &'a Report) -> Diff<'a> {
        let reports = Sides { old: self, new };
        let (entries, (wholes, view, chosen, changes, all_lines)) =
            (by_name(reports), Default::default());
        let with_heap = self.rows().is_empty() || self.total_row().heap().is_some();
        let kept = (0..entries.len()).collect();
        let diff =
            Diff { reports, entries, with_heap, wholes, view, kept, chosen, changes, all_lines };
        Diff { wholes: diff.wholes(), ..diff }.listed()
    }
}

impl<'a> Diff<'a> {
    /// Keeps only the passes that one of the globs names, as in [`View::filter`], and those nested
    /// in them. The total is left out too. An empty list changes nothing.
    pub fn filter(mut self, globs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.view = globs.into_iter().fold(self.view, |view, glob| view.filter(glob.into()));
        if self.view.filters.is_empty() {
            return self;
        }
        let Sides { old, new } = self.kept_rows();
        let names = HashSet::<_>::from_iter(old.into_iter().chain(new).map(Row::key));
        let names = |at: usize| self.entries[at].path.last().is_some_and(|it| names.contains(it));
        self.kept = (0..self.entries.len()).filter(|&at| names(at)).collect();
        self.listed()
    }

    /// Compares only these figures. The default is all but [`Figure::HeldAtPeak`]. An empty
    /// list changes nothing.
    pub fn figures(mut self, figures: impl IntoIterator<Item = Figure>) -> Self {
        let chosen = Set::from(Vec::from_iter(figures));
        self.chosen = (!chosen.is_empty()).then(|| chosen.to_vec()).or(self.chosen);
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

    /// The change in the total, unless a filter leaves it out.
    #[inline]
    pub(crate) fn total(&self) -> Option<Change<'a>> {
        (self.kept.first() == Some(&WHOLE)).then(|| self.change(WHOLE))
    }

    /// The rows of each report that the filters keep.
    #[inline]
    pub(crate) fn kept_rows(&self) -> Sides<Vec<&'a Row>> {
        self.reports.map(|report| self.view.matching(report.rows()))
    }

    /// The change in an entry, however small.
    #[doc(hidden)]
    #[inline]
    pub fn change(&self, index: usize) -> Change<'a> {
        let (entry, figures) = (&self.entries[index], self.compared().iter());
        let comparisons = figures.filter_map(|&it| self.compare(index, it)).collect();
        Change { index, path: entry.path.clone(), news: entry.news(), comparisons }
    }

    #[inline]
    fn listed(mut self) -> Self {
        let passes = self.kept.iter().filter(|&&at| at != WHOLE).map(|&at| self.change(at));
        let has_changed = |it: &Change<'_>| it.news.is_some() || it.furthest(Figure::ALL) != 0;
        let mut changes = Vec::from_iter(passes.filter(has_changed));
        changes.order_by(|a, b| a.path.cmp(&b.path));
        changes.order_by_key(|change| Reverse(change.furthest(Figure::ALL).abs()));
        let most = |of| changes.iter().map(|change| change.furthest(&[of])).fold(0, i128::max);
        let outgrew = |it: &Change<'_>| Figure::ALL.iter().any(|&of| it.furthest(&[of]) > most(of));
        changes.extend(self.total().filter(outgrew));
        self.changes = changes;
        self
    }
}
