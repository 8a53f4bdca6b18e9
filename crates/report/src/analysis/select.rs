//! Filtering, cutting off and sorting rows, as a tree or by name.

use std::ptr;

use super::{Sort, View};
use crate::HAS_FIGURES;
use crate::model::{
    Figures, Held, Key, NOTABLE_RISE, Order, Report, Row, RowKind, Set, SiteFigures, Trail, fold,
    glob_matches, list, row, trails, walk,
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
        let names = |glob: &str, key: Option<&Key<'_>>| {
            key.is_some_and(|&(kind, name)| kind == RowKind::Pass && glob_matches(glob, name))
        };
        let names_path = |filter: &str| {
            let mut keys = path.iter().rev();
            filter.contains('>') && filter.rsplit('>').all(|glob| names(glob.trim(), keys.next()))
        };
        let filters = &self.filters;
        filters.is_empty() || filters.iter().any(|it| names(it, path.last()) || names_path(it))
    }

    /// The rows that a filter names, and those nested in them.
    #[inline(never)]
    pub(crate) fn matching<'a>(&self, rows: &'a [Row]) -> Vec<&'a Row> {
        let true = HAS_FIGURES else { return Vec::new() };
        let is_kept = |path: &[_]| (0..path.len()).any(|depth| self.matches(&path[..=depth]));
        list(trails(walk(rows)).filter(|it| is_kept(&it.0)).map(|(_, row)| row))
    }
}

impl Report {
    /// The top-level rows as `view` filters, cuts off and sorts them.
    ///
    /// What it leaves out goes into [`RowKind::Remainder`] rows, so the figures still add up.
    #[inline]
    pub fn select(&self, view: &View) -> Vec<Row> {
        self.selection(view).to_rows()
    }

    #[inline(never)]
    pub(crate) fn selection(&self, view: &View) -> Selection<'_> {
        let true = HAS_FIGURES else { return Selection { kept: Vec::new(), remainder: None } };
        let whole = Amounts::of_row(self.total_row());
        let rows = view.matching(self.rows()).into_iter();
        let kept = rows.filter(|row| !view.cuts(Amounts::of_row(row), whole));
        Selection::new(self.rows(), view, &list(kept.map(ptr::from_ref)).into(), true)
    }

    /// The `most` largest rows of a selection, and how many rows it had.
    ///
    /// A row is as large as its greatest share of what was allocated or held. No row is then larger
    /// than the one around it, so every row that is kept has its parent.
    pub(crate) fn largest(
        &self,
        of: &Selection<'_>,
        view: &View,
        most: usize,
    ) -> (Selection<'_>, usize) {
        let (whole, all) = (Amounts::of_row(self.total_row()), of.walk());
        let mut rows = list(all.iter().map(|it| it.1).filter(|row| row.kind != RowKind::Remainder));
        rows.largest_first(|row| Amounts::of_row(row).greatest_share(whole));
        let kept = list(rows.iter().take(most).map(|&row| ptr::from_ref(row)));
        (Selection::new(self.rows(), view, &kept.into(), false), rows.len())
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
    fn new(rows: &'a [Row], view: &View, chosen: &Set<*const Row>, with_parts: bool) -> Self {
        let is_chosen = |row: &Row| chosen.binary_search(&ptr::from_ref(row)).is_ok();
        let (kept, folded): (Vec<_>, _) = rows.iter().partition(|it| it.all_rows().any(is_chosen));
        let nested = |row: &'a Row| (row, Self::new(&row.children, view, chosen, with_parts));
        let mut kept = list(kept.into_iter().map(nested));
        view.sort.apply(&mut kept, |it| it.0);
        let remainder = (!folded.is_empty()).then(|| {
            let mut figures = fold(&folded);
            let all = folded.iter().filter(|_| with_parts).flat_map(|row| row.all_rows());
            all.for_each(|row| figures.merge_parts(&row.figures));
            Row::new(RowKind::Remainder, figures).into()
        });
        Self { kept, remainder }
    }

    #[inline]
    fn to_rows(&self) -> Vec<Row> {
        let kept = self.kept.iter().map(|&(it, ref nested)| {
            row(it.kind, it.name.clone(), it.order, it.figures.clone(), nested.to_rows())
        });
        list(kept.chain(self.remainder.as_deref().cloned()))
    }

    /// Every row with its depth, each parent just before its children.
    pub(crate) fn walk(&self) -> Vec<(usize, &Row)> {
        let mut all = Vec::new();
        for (row, nested) in &self.kept {
            all.push((0, *row));
            nested.walk().iter().for_each(|&(depth, row)| all.push((depth + 1, row)));
        }
        all.extend(self.remainder.as_deref().map(|row| (0, row)));
        all
    }
}

/// A name is cut into at most this many parts.
const MOST_PARTS: usize = 16;

/// A tree with a row for each name, under a row for each of its prefixes, such as `opt/`.
///
/// Calls and self bytes add up over the scopes of a row. The other figures cover nested scopes, so
/// they count only the outermost scopes of a row: a pass that calls itself counts once.
pub(crate) fn flatten(report: &Report, view: &View) -> Vec<Row> {
    let all = list(trails(report.walk()));
    group(list(&all), 0, view, Amounts::of_row(report.total_row()))
}

/// A row's kind, and its name up to the end of the part at `level`.
fn prefix((kind, name): Key<'_>, level: usize) -> Key<'_> {
    let slash = name.match_indices('/').nth(level).filter(|_| level + 1 < MOST_PARTS);
    (kind, slash.map_or(name, |(at, _)| &name[..=at]))
}

/// Groups rows whose names start alike by the part at `level`. A remainder has only calls and self
/// bytes, since its members may nest in each other.
fn group(mut rows: Vec<&Trail<'_>>, level: usize, view: &View, whole: Amounts) -> Vec<Row> {
    rows.order_by(|a, b| prefix(a.1.key(), level).cmp(&prefix(b.1.key(), level)));
    let mut groups =
        list(rows.chunk_by(|a, b| prefix(a.1.key(), level) == prefix(b.1.key(), level)));
    // The trails are in one list, in the order first seen.
    groups.order_by(|a, b| ptr::from_ref(a[0]).cmp(&ptr::from_ref(b[0])));
    let (mut kept, mut folded) = (Vec::new(), None);
    for &members in &groups {
        let key @ (kind, name) = prefix(members[0].1.key(), level);
        let part = name.splitn(level + 1, '/').last().unwrap_or_default();
        let mut all = Row { name: part.into(), kind, ..Row::default() };
        for (path, row) in members {
            row.add_self_to(&mut all.figures);
            if path[..path.len() - 1].iter().all(|&around| prefix(around, level) != key) {
                all.figures.merge_levels(&row.figures);
                all.sums.merge(row.sums);
            }
        }
        let amounts = Amounts::of_row(&all);
        if members.iter().all(|it| !view.matches(&it.0)) || view.cuts(amounts, whole) {
            folded.get_or_insert_with(Figures::default).merge_self(&all.figures);
        } else if part.ends_with('/') && level + 1 < MOST_PARTS {
            kept.push(Row { children: group(members.to_vec(), level + 1, view, whole), ..all });
        } else {
            kept.push(all);
        }
    }
    kept.order_by(|a, b| a.kind.cmp(&b.kind));
    view.sort.apply(&mut kept, |row| row);
    kept.extend(folded.map(|it| Row::new(RowKind::Remainder, it)));
    kept
}
