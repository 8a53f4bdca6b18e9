//! Filtering, cutting off and sorting rows.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::{iter, ptr};

use super::{Sort, View};
use crate::model::{
    Cached, Held, Key, NOTABLE_RISE, Order, Report, Row, RowKind, SiteFigures, fold, glob_matches,
    walk,
};

/// The bytes that make a row, a line or a type large or small.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Amounts {
    pub(crate) allocated: u64,
    pub(crate) held: Held,
    /// A row's notable rise of resident memory, or for the total, the resident peak.
    pub(crate) resident: u64,
}

impl Amounts {
    pub(crate) fn of_row(row: &Row) -> Self {
        let rise = row.resident_rise().filter(|&rise| rise > NOTABLE_RISE);
        let resident = row.figures.resident_peak.or(rise).unwrap_or(0);
        Self { allocated: row.allocated(), held: row.sums.held.unwrap_or_default(), resident }
    }

    pub(crate) fn of_line(line: SiteFigures) -> Self {
        let held = Held { at_peak: line.held_at_peak.bytes, at_end: line.held_at_end.bytes };
        Self { allocated: line.allocated.bytes, held, resident: 0 }
    }

    /// In millionths. What is held at the end counts against the peak, since it may all be a trifle.
    fn greatest_share(self, whole: Self) -> u64 {
        let share = |part: u64, whole: u64| (1e6 * part as f64 / whole.max(1) as f64) as u64;
        let held = share(self.held.at_peak.max(self.held.at_end), whole.held.at_peak);
        share(self.allocated, whole.allocated).max(held).max(share(self.resident, whole.resident))
    }
}

impl View {
    /// Whether the cutoff leaves `part` out. A view that is sorted by held bytes judges by those. Any other keeps
    /// whatever allocated, held or raised resident memory enough, so that churn does not hide a holder.
    pub(crate) fn cuts(&self, part: Amounts, whole: Amounts) -> bool {
        let Some(cutoff) = self.cutoff else { return false };
        let is_under = |of: fn(Amounts) -> u64| cutoff.compare(of(part), of(whole)).is_lt();
        match self.sort {
            Sort::HeldAtPeak if whole.held.at_peak > 0 => is_under(|it| it.held.at_peak),
            Sort::HeldAtEnd if whole.held.at_end > 0 => is_under(|it| it.held.at_end),
            _ => {
                is_under(|it| it.allocated)
                    && (whole.held.at_peak == 0 || is_under(|it| it.held.at_peak))
                    && (part.resident == 0 || is_under(|it| it.resident))
            }
        }
    }

    /// Whether a filter names the last row of `path`, by its name or by the end of its path.
    pub(crate) fn matches(&self, path: &[Key<'_>]) -> bool {
        let names = |mut globs: &mut dyn Iterator<Item = &str>| {
            let mut rows = path.iter().rev();
            let mut next = || rows.next().filter(|row| row.0 == RowKind::Pass);
            Iterator::all(&mut globs, |glob| next().is_some_and(|row| glob_matches(glob, row.1)))
        };
        let names_path = |it: &str| it.contains('>') && names(&mut it.rsplit('>').map(str::trim));
        let names_row = |it: &String| names(&mut iter::once(&**it)) || names_path(it);
        self.filters.is_empty() || self.filters.iter().any(names_row)
    }

    /// The rows that a filter names, and those nested in them.
    pub(crate) fn matching<'a>(&self, rows: &'a [Row]) -> Vec<&'a Row> {
        // The depth of the outermost row on the path that a filter names.
        let (mut path, mut named) = (Vec::new(), None);
        let kept = walk(rows).filter(|&(depth, row)| {
            path.truncate(depth);
            path.push(row.key());
            named = named.filter(|&at| at < depth).or_else(|| self.matches(&path).then_some(depth));
            named.is_some()
        });
        kept.map(|(_, row)| row).collect()
    }
}

impl Report {
    /// The top-level rows as `view` filters, cuts off and sorts them.
    ///
    /// What it leaves out goes into [`RowKind::Remainder`] rows, so the figures still add up.
    pub fn select(&self, view: &View) -> Vec<Row> {
        self.selection(view).to_rows()
    }

    pub(crate) fn selection(&self, view: &View) -> Selection<'_> {
        let whole = Amounts::of_row(self.total_row());
        let mut rows = view.matching(self.rows());
        rows.retain(|row| !view.cuts(Amounts::of_row(row), whole));
        Selection::new(self.rows(), view, &rows.into_iter().map(ptr::from_ref).collect(), true)
    }

    /// The selection with only its `most` largest rows, and how many rows it had.
    ///
    /// A row is as large as its greatest share of what was allocated or held. No row is then larger
    /// than the one around it, so every row that is kept has its parent.
    pub(crate) fn largest_of_selection(&self, view: &View, most: usize) -> (Selection<'_>, usize) {
        let (whole, selection) = (Amounts::of_row(self.total_row()), self.selection(view));
        let mut rows = selection.walk();
        rows.retain(|(_, row)| row.kind() != RowKind::Remainder);
        rows.order_by_key(|(_, row)| Reverse(Amounts::of_row(row).greatest_share(whole)));
        let kept = rows.iter().take(most).map(|&(_, row)| ptr::from_ref(row)).collect();
        (Selection::new(self.rows(), view, &kept, false), rows.len())
    }
}

/// Sibling rows in a view. Those that are kept are borrowed, since a report may have a million.
pub(crate) struct Selection<'a> {
    kept: Vec<(&'a Row, Selection<'a>)>,
    remainder: Option<Box<Row>>,
}

impl<'a> Selection<'a> {
    /// Keeps the `chosen` rows and those around them. Only `with_parts` does a remainder get the types
    /// and stacks of its rows, which are slow to copy.
    fn new(rows: &'a [Row], view: &View, chosen: &HashSet<*const Row>, with_parts: bool) -> Self {
        let is_chosen = |(_, row): (_, &Row)| chosen.contains(&ptr::from_ref(row));
        let (kept, folded): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| row.walk().any(is_chosen));
        let nested = |row: &'a Row| (row, Self::new(&row.children, view, chosen, with_parts));
        let mut kept = Vec::from_iter(kept.into_iter().map(nested));
        view.sort.apply(&mut kept, |it| it.0);
        let remainder = (!folded.is_empty()).then(|| {
            let mut figures = fold(folded.iter().copied());
            let all = folded.iter().filter(|_| with_parts).flat_map(|row| row.walk());
            all.for_each(|(_, row)| figures.merge_parts(&row.figures));
            Row::new(RowKind::Remainder, figures).into()
        });
        Self { kept, remainder }
    }

    fn to_rows(&self) -> Vec<Row> {
        let kept = self.kept.iter().map(|&(row, ref nested)| {
            let (name, figures, children) =
                (row.name.clone(), row.figures.clone(), nested.to_rows());
            Row { name, figures, children, lines: Cached::default(), ..*row }
        });
        kept.chain(self.remainder.as_deref().cloned()).collect()
    }

    /// Every row with its depth, each parent just before its children.
    pub(crate) fn walk(&self) -> Vec<(usize, &Row)> {
        let kept = self.kept.iter().flat_map(|(row, nested)| {
            let nested = nested.walk().into_iter().map(|(depth, row)| (depth + 1, row));
            [(0, *row)].into_iter().chain(nested)
        });
        kept.chain(self.remainder.as_deref().map(|row| (0, row))).collect()
    }
}
