//! The tables with a row for each source line.

use super::table::Table;
use crate::analysis::cutoff::Cutoff;
use crate::analysis::numbers::{kb, share, size};
use crate::model::name::NESTED;
use crate::model::report::run;
use crate::model::stacks::SiteFigures;
use crate::model::tree::paths;
use crate::summary::{NO_LINE_TABLES, lacks_lines};
use crate::{Report, Row, RowKind, Site, View};

/// How many lines are shown, unless the view has a cutoff.
const LINES: usize = 20;
const LINES_WHEN_ABRIDGED: usize = 10;
const LINES_OF_A_PASS: usize = 5;
/// How many callers each line shows.
const CALLERS: usize = 2;

/// The lines of all the passes that the view's filters keep.
pub(super) fn overall(report: &Report, view: &View) -> Table {
    let mut lines = Lines::new("line", report, view);
    let stacks = view.matching(report.rows()).into_iter().flat_map(|row| row.figures.sites.iter());
    let (most, callers) = if view.is_abridged() { (LINES_WHEN_ABRIDGED, 0) } else { (LINES, 1) };
    lines.add(0, view.look_through.lines(stacks, callers), most, lines.whole);
    lines.finish(report)
}

pub(super) fn by_pass(report: &Report, view: &View, rows: &[(usize, &Row)]) -> Table {
    let mut lines = Lines::new("line by pass", report, view);
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let sites = &row.figures.sites;
        if !sites.is_empty() {
            lines.row(0, path, sites.total());
            lines.add(1, view.look_through.lines(sites.iter(), 1), LINES_OF_A_PASS, sites.total());
        }
    }
    lines.finish(report)
}

struct Lines<'a> {
    table: Table,
    view: &'a View,
    cutoff: Cutoff,
    /// The figures of all the report's sites.
    whole: SiteFigures,
}

impl<'a> Lines<'a> {
    fn new(title: &str, report: &Report, view: &'a View) -> Self {
        let mut whole = SiteFigures::default();
        report.walk().for_each(|(_, row)| whole.merge(&row.figures.sites.total()));
        let headings = if whole.has_only_bytes() {
            &["allocated", "share"][..]
        } else {
            &["held at peak", "share", "held at end", "allocated", "temporary", "requests"]
        };
        let unit = if run(report).site_interval == Some(1) { "kB" } else { "estimated kB" };
        let table = Table::stacked(&format!("{title} ({unit})"), headings);
        Self { table, view, cutoff: Cutoff::new(view, whole.amounts()), whole }
    }

    fn cells(&self, of: SiteFigures) -> Vec<String> {
        let (allocated, at_peak) = (of.allocated.bytes, of.held_at_peak.bytes);
        if self.whole.has_only_bytes() {
            return vec![kb(allocated), share(allocated, self.whole.allocated.bytes)];
        }
        let part = share(at_peak, self.whole.held_at_peak.bytes);
        let (at_end, temporary) = (kb(of.held_at_end.bytes), kb(of.temporary.bytes));
        vec![kb(at_peak), part, at_end, kb(allocated), temporary, of.allocated.count.to_string()]
    }

    fn row(&mut self, depth: usize, name: String, figures: SiteFigures) {
        self.table.row(depth, name, self.cells(figures));
    }

    /// Adds the first lines, and a remainder for what they leave of `rest`.
    fn add(&mut self, depth: usize, mut lines: Vec<Site>, most: usize, mut rest: SiteFigures) {
        let (most, cutoff) =
            (if self.view.cutoff.is_some() { usize::MAX } else { most }, self.cutoff);
        lines.retain(|line| line.frame().is_some() && !cutoff.cuts(line.figures.amounts()));
        self.view.sort.apply_to_lines(&mut lines);
        for mut line in lines.into_iter().take(most) {
            rest.remove(&line.figures);
            self.row(depth, line.to_string(), line.figures);
            self.view.sort.apply_to_lines(&mut line.callers);
            for caller in line.callers.iter().take(CALLERS) {
                self.row(depth + 1, format!("from {caller}"), caller.figures);
            }
        }
        if rest != SiteFigures::default() {
            self.row(depth, RowKind::Remainder.label(""), rest);
        }
    }

    fn finish(mut self, report: &Report) -> Table {
        self.table.total(self.cells(self.whole));
        let interval = run(report).site_interval.filter(|&bytes| bytes > 1);
        let sampled = interval.map(|bytes| {
            format!("These are estimates, from stacks sampled at most about {} apart.", size(bytes))
        });
        // A merge may hold runs without sites.
        let (seen, all) = (self.whole.allocated.bytes, report.total_row().allocated());
        let partial = (seen < all - all / 10)
            .then(|| format!("These lines cover {} of the bytes allocated.", share(seen, all)));
        self.table.with(sampled).with(partial).with(lacks_lines(report).then_some(NO_LINE_TABLES))
    }
}
