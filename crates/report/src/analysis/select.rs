//! Filtering, cutting off and sorting rows.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::{ptr, slice};

use super::cutoff::Cutoff;
use super::view::View;
use crate::model::figures::Figures;
use crate::model::order::Order;
use crate::model::peak::Extent;
use crate::model::row::Row;
use crate::model::tree::walk;
use crate::{Mark, Report, RowKind};

impl Report {
    /// All rows as one: calls, bytes and time add up, and the peaks are those of the whole run.
    ///
    /// It has no name, children, units, types or sites.
    pub fn total(&self) -> Row {
        self.total_row().clone()
    }

    pub(crate) fn total_row(&self) -> &Row {
        self.recorded.total.get(|| self.add_up())
    }

    fn add_up(&self) -> Row {
        let mut figures = fold(self.rows());
        let run = &self.recorded.run;
        (figures.regions.peak, figures.peak) = (run.regions_peak, run.regions_peak);
        figures.segment_peak = figures.segment_peak.and(Some(run.segment_peak));
        figures.resident_peak = figures.resident_rise.and(run.resident_peak);
        figures.heap.iter_mut().for_each(|heap| heap.peak = run.heap_peak);
        match self.peak().filter(|peak| peak.extent != Extent::Family) {
            Some(peak) => figures.peak = peak.live,
            // An older report of a plain profile has only a peak for each kind.
            None if run.heap_peak > 0 => {
                figures.peak = run.regions_peak.saturating_add(run.heap_peak);
                if run.regions_peak > 0 {
                    figures.marks.insert(Mark::PeakBound);
                }
            }
            None => {}
        }
        Row::new(RowKind::Pass, figures)
    }

    /// The top-level rows as `view` filters, cuts off and sorts them.
    ///
    /// What it leaves out goes into [`RowKind::Remainder`] rows, so the figures still add up.
    pub fn select(&self, view: &View) -> Vec<Row> {
        self.selection(view).into_iter().map(Selected::into_row).collect()
    }

    pub(crate) fn selection(&self, view: &View) -> Vec<Selected<'_>> {
        let cutoff = Cutoff::new(view, self.total_row().amounts());
        let is_small = &|row: &Row| cutoff.cuts(row.amounts());
        Selector { view, is_small, keeps_parts: true }.among(self.rows(), &mut Vec::new(), false)
    }

    /// The selection with only its `most` largest rows, and how many rows it had.
    ///
    /// A row is as large as its greatest share of what was allocated or held. No row is then larger
    /// than the one around it, so every row that is kept has its parent.
    pub(crate) fn largest_of_selection(
        &self,
        view: &View,
        most: usize,
    ) -> (Vec<Selected<'_>>, usize) {
        let (whole, selection) = (self.total_row().amounts(), self.selection(view));
        let mut rows = Selected::walk(&selection);
        rows.retain(|(_, row)| row.kind() != RowKind::Remainder);
        rows.order_by_key(|(_, row)| Reverse(row.amounts().greatest_share(whole)));
        let kept =
            HashSet::<_>::from_iter(rows.iter().take(most).map(|&(_, row)| ptr::from_ref(row)));
        let is_small = |row: &Row| !kept.contains(&ptr::from_ref(row));
        let selector = Selector { view, is_small: &is_small, keeps_parts: false };
        (selector.among(self.rows(), &mut Vec::new(), false), rows.len())
    }
}

/// A row in a view. Those that are kept are borrowed, since a report may have a million.
pub(crate) enum Selected<'a> {
    Kept(&'a Row, Vec<Selected<'a>>),
    Remainder(Box<Row>),
}

impl Selected<'_> {
    fn row(&self) -> &Row {
        match self {
            Self::Kept(row, _) => row,
            Self::Remainder(row) => row,
        }
    }

    fn into_row(self) -> Row {
        match self {
            Self::Kept(row, children) => {
                let children = children.into_iter().map(Self::into_row).collect();
                let (name, figures) = (row.name.clone(), row.figures.clone());
                Row { name, figures, children, lines: Default::default(), ..*row }
            }
            Self::Remainder(row) => *row,
        }
    }

    /// Every selected row with its depth, each parent just before its children.
    pub(crate) fn walk(siblings: &[Self]) -> Vec<(usize, &Row)> {
        let (mut rows, mut levels) = (Vec::new(), vec![siblings.iter()]);
        while let Some(level) = levels.last_mut() {
            let Some(next) = level.next() else {
                levels.pop();
                continue;
            };
            rows.push((levels.len() - 1, next.row()));
            if let Self::Kept(_, children) = next {
                levels.push(children.iter());
            }
        }
        rows
    }
}

struct Selector<'a> {
    view: &'a View,
    is_small: &'a dyn Fn(&Row) -> bool,
    /// Whether a remainder gets the types and stacks of its rows, which are slow to copy.
    keeps_parts: bool,
}

impl Selector<'_> {
    /// `path` leads to the row around these, and `matched` says that it has passed the filters.
    fn among<'a>(
        &self,
        rows: &'a [Row],
        path: &mut Vec<(RowKind, &'a str)>,
        matched: bool,
    ) -> Vec<Selected<'a>> {
        let (mut kept, mut folded) = (Vec::with_capacity(rows.len()), Vec::new());
        for row in rows {
            if (self.is_small)(row) {
                folded.push(row);
                continue;
            }
            path.push(row.key());
            let matched = matched || self.view.matches(path);
            let children = self.among(&row.children, path, matched);
            path.pop();
            if matched || children.iter().any(|child| matches!(child, Selected::Kept(..))) {
                kept.push(Selected::Kept(row, children));
            } else {
                folded.push(row);
            }
        }
        self.view.sort.apply(&mut kept, Selected::row);
        kept.extend(
            (!folded.is_empty()).then(|| Selected::Remainder(self.remainder(&folded).into())),
        );
        kept
    }

    fn remainder(&self, rows: &[&Row]) -> Row {
        let mut figures = fold(rows.iter().copied());
        if self.keeps_parts {
            let all = rows.iter().flat_map(|&row| walk(slice::from_ref(row)));
            all.for_each(|(_, row)| figures.merge_parts(&row.figures));
        }
        Row::new(RowKind::Remainder, figures)
    }
}

/// The figures of sibling rows and everything in them, as one.
fn fold<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Figures {
    let mut figures = Figures::default();
    for row in rows {
        figures.merge_levels(&row.figures);
        row.add_self_to(&mut figures);
        walk(&row.children).for_each(|(_, nested)| nested.add_self_to(&mut figures));
    }
    figures
}
