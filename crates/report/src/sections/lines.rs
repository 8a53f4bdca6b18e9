//! The tables with a row for each source line.

use super::{Rows, Table};
use crate::analysis::{Amounts, View, kb, line_tables_hint, share, size};
use crate::model::{NESTED, Report, RowKind, Site, SiteFigures, paths, run, stacks_of};

/// How many lines are shown, unless the view has a cutoff.
const LINES: usize = 20;
const LINES_WHEN_ABRIDGED: usize = 10;
const LINES_OF_A_PASS: usize = 5;
/// How many callers each line shows.
const CALLERS: usize = 2;

/// The lines of each of `rows`, or else of all the passes that the view's filters keep.
pub(super) fn lines(report: &Report, view: &View, rows: Option<Rows<'_>>) -> Table {
    let (mut whole, interval) =
        (SiteFigures::default(), run(report).site_interval.filter(|&it| it != 1));
    stacks_of(report.all_rows()).for_each(|(_, figures)| whole.merge(figures));
    let headings = match whole.has_only_bytes() {
        true => &["allocated", "share"][..],
        false => &["held at peak", "share", "held at end", "allocated", "temporary", "requests"],
    };
    let cells = |of: SiteFigures| {
        let (allocated, at_peak) = (of.allocated.bytes, of.held_at_peak.bytes);
        if whole.has_only_bytes() {
            return vec![kb(allocated), share(allocated, whole.allocated.bytes)];
        }
        let part = share(at_peak, whole.held_at_peak.bytes);
        let (at_end, temporary) = (kb(of.held_at_end.bytes), kb(of.temporary.bytes));
        vec![kb(at_peak), part, at_end, kb(allocated), temporary, of.allocated.count.to_string()]
    };
    // Adds the first lines, and a remainder for what they leave of `rest`.
    let add = |table: &mut Table, depth, mut lines: Vec<Site>, most, mut rest: SiteFigures| {
        let is_small =
            |line: &Site| view.cuts(Amounts::of_line(line.figures), Amounts::of_line(whole));
        lines.retain(|line| line.frame().is_some() && !is_small(line));
        view.sort.apply_to_lines(&mut lines);
        for mut line in lines.into_iter().take(view.cutoff.map_or(most, |_| usize::MAX)) {
            rest.remove(&line.figures);
            table.row(depth, &line, cells(line.figures));
            view.sort.apply_to_lines(&mut line.callers);
            for caller in line.callers.iter().take(CALLERS) {
                table.row(depth + 1, format!("from {caller}"), cells(caller.figures));
            }
        }
        if rest != SiteFigures::default() {
            table.row(depth, RowKind::Remainder.label(""), cells(rest));
        }
    };
    let (title, unit) =
        (rows.map_or("line", |_| "line by pass"), interval.map_or("kB", |_| "estimated kB"));
    let mut table = Table::stacked(&format!("{title} ({unit})"), headings);
    if let Some(rows) = rows {
        for (path, row) in
            paths(rows.iter().copied(), NESTED).filter(|it| !it.1.figures.sites.is_empty())
        {
            let (lines, all) =
                (view.look_through.lines(stacks_of([row]), 1), row.figures.sites.total());
            table.row(0, path, cells(all));
            add(&mut table, 1, lines, LINES_OF_A_PASS, all);
        }
    } else {
        let (most, callers) =
            if view.is_abridged() { (LINES_WHEN_ABRIDGED, 0) } else { (LINES, 1) };
        let lines = view.look_through.lines(stacks_of(view.matching(report.rows())), callers);
        add(&mut table, 0, lines, most, whole);
    }
    let sampled =
        |it| format!("These are estimates, from stacks sampled at most about {it} apart.");
    // A merge may hold runs without sites.
    let (seen, all) = (whole.allocated.bytes, report.total_row().allocated());
    let partial = format!("These lines cover {} of the bytes allocated.", share(seen, all));
    let table = table.total(cells(whole)).with(interval.map(size).map(sampled));
    table.with((seen < all - all / 10).then_some(partial)).with(line_tables_hint(report))
}
