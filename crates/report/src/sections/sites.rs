//! The tables with a row for each source line.

use super::table::Table;
use crate::analysis::numbers::{kb, share, size};
use crate::analysis::summary::{NO_LINE_TABLES, lacks_lines};
use crate::model::arithmetic::sum;
use crate::model::name::NESTED;
use crate::model::report::run;
use crate::model::tree::paths;
use crate::{Report, Row, RowKind, Site, View};

/// How many lines are shown overall and for each pass, unless the view has a cutoff.
const LINES: usize = 20;
const LINES_OF_A_PASS: usize = 5;
/// How many callers each line shows.
const CALLERS: usize = 2;

pub(super) fn overall(report: &Report, view: &View) -> Table {
    let sites = report.sites();
    let mut lines = Lines::new("line", report, view);
    lines.add(0, &sites, LINES);
    lines.finish(report)
}

pub(super) fn by_pass(report: &Report, view: &View, rows: &[(usize, &Row)]) -> Table {
    let mut lines = Lines::new("line by pass", report, view);
    for (path, row) in
        paths(rows.iter().copied(), NESTED).filter(|(_, row)| !row.sites().is_empty())
    {
        lines.row(0, path, sum(row.sites().iter().map(Site::bytes)));
        lines.add(1, row.sites(), LINES_OF_A_PASS);
    }
    lines.finish(report)
}

struct Lines<'a> {
    table: Table,
    view: &'a View,
    /// The bytes of all the report's sites.
    whole: u64,
}

impl<'a> Lines<'a> {
    fn new(title: &str, report: &Report, view: &'a View) -> Self {
        let stacks = report.walk().flat_map(|(_, row)| row.figures.sites.iter());
        let unit = if run(report).site_interval == Some(1) { "kB" } else { "estimated kB" };
        Self {
            table: Table::new(title, [unit, "share"]),
            view,
            whole: sum(stacks.map(|(_, of)| of.allocated.bytes)),
        }
    }

    fn row(&mut self, depth: usize, name: String, bytes: u64) {
        self.table.row(depth, name, [kb(bytes), share(bytes, self.whole)]);
    }

    fn add(&mut self, depth: usize, sites: &[Site], most: usize) {
        let most = if self.view.cutoff.is_some() { usize::MAX } else { most };
        let (mut shown, mut rest) = (0, Vec::new());
        for site in sites {
            if shown == most || site.place().is_none() || self.view.cuts(site.bytes(), self.whole) {
                rest.push(site.bytes());
                continue;
            }
            shown += 1;
            self.row(depth, site.to_string(), site.bytes());
            for caller in site.callers().iter().take(CALLERS) {
                self.row(depth + 1, format!("from {caller}"), caller.bytes());
            }
        }
        if !rest.is_empty() {
            self.row(depth, RowKind::Remainder.label(""), sum(rest));
        }
    }

    fn finish(mut self, report: &Report) -> Table {
        self.table.total([kb(self.whole), share(self.whole, self.whole)]);
        let interval = run(report).site_interval.filter(|&bytes| bytes > 1);
        let sampled = interval.map(|bytes| {
            format!("These are estimates, from one stack about every {}.", size(bytes))
        });
        // A merge may hold runs without sites, and a plain profile samples only inside its scopes.
        let all = report.total_row().allocated();
        let partial = (self.whole < all - all / 10).then(|| {
            format!("These lines cover {} of the bytes allocated.", share(self.whole, all))
        });
        self.table.with(sampled).with(partial).with(lacks_lines(report).then_some(NO_LINE_TABLES))
    }
}
