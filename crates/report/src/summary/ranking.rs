//! Finds the passes and lines that have most of some figure.

use std::cmp::Reverse;
use std::ptr;

use super::finding::Item;
use crate::model::keys::RowPath;
use crate::model::order::Order;
use crate::model::sites::LookThrough;
use crate::{Report, Row, Site};

/// A figure that both rows and lines have.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    /// Without nested rows, since otherwise the outermost pass would always come first.
    pub(super) of_row: fn(&Row) -> u64,
    pub(super) of_line: fn(&Site) -> u64,
}

pub(super) struct Ranking<'a> {
    pub(super) report: &'a Report,
    pub(super) look_through: &'a LookThrough,
    /// The lines of all rows together.
    lines: Vec<Site>,
    pub(super) lines_by_row: Vec<(&'a Row, Site)>,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(report: &'a Report, look_through: &'a LookThrough) -> Self {
        let rows = || report.walk().map(|(_, row)| row);
        let lines = look_through.lines(rows().flat_map(|row| row.figures.sites.iter()), 0);
        let lines_by_row = rows().flat_map(|row| {
            look_through.lines(row.figures.sites.iter(), 0).into_iter().map(move |line| (row, line))
        });
        Self { report, look_through, lines, lines_by_row: lines_by_row.collect() }
    }

    /// The first row with most of `figure`, unless none has any.
    pub(super) fn largest_row(&self, figure: Measure) -> Option<&'a Row> {
        let rows = self.report.walk().map(|(_, row)| row).filter(|row| (figure.of_row)(row) > 0);
        rows.min_by_key(|row| Reverse((figure.of_row)(row)))
    }

    /// The largest passes and then the largest lines, with their shares of `whole`.
    pub(super) fn items(
        &self,
        figure: Measure,
        whole: u64,
        passes: usize,
        lines: usize,
    ) -> Vec<Item> {
        let item = |row: Option<&Row>, line, bytes: u64| {
            // One sample may stand for more bytes than a small program has.
            let bytes = bytes.min(whole);
            let (pass, share) = (row.map(|row| self.path(row)), bytes as f64 / whole as f64);
            Item { pass, line, bytes, adopted: 0.0, requests: None, share }
        };
        let rows = self.report.walk().map(|(_, row)| (row, (figure.of_row)(row)));
        let rows = largest(rows, whole, passes).map(|(row, bytes)| {
            let adopted = row.figures.self_adopted as f64 / row.self_allocated().max(1) as f64;
            Item { adopted, ..item(Some(row), None, bytes) }
        });
        let named = self.lines.iter().filter(|line| line.frame().is_some());
        let named = largest(named.map(|line| (line, (figure.of_line)(line))), whole, lines);
        let named = named.map(|(line, bytes)| {
            let parts = self.lines_by_row.iter().filter(|(_, part)| part.place() == line.place());
            let main = parts.min_by_key(|(_, part)| Reverse((figure.of_line)(part)));
            item(main.map(|&(row, _)| row), line.frame().cloned(), bytes)
        });
        rows.chain(named).collect()
    }

    /// The path of one of the report's own rows.
    pub(super) fn path(&self, row: &Row) -> RowPath {
        let mut path = Vec::new();
        for (depth, at) in self.report.walk() {
            path.truncate(depth);
            path.push(at);
            if ptr::eq(at, row) {
                break;
            }
        }
        path.into_iter().map(|row| (row.kind(), row.name().into())).collect()
    }
}

/// The `most` largest, without those after the first that are under 1% of `whole`.
pub(super) fn largest<T>(
    all: impl Iterator<Item = (T, u64)>,
    whole: u64,
    most: usize,
) -> impl Iterator<Item = (T, u64)> {
    let mut all = Vec::from_iter(all.filter(|&(_, amount)| amount > 0));
    all.order_by_key(|&(_, amount)| Reverse(amount));
    let notable = all.partition_point(|&(_, amount)| amount >= whole / 100).max(1);
    all.into_iter().take(most.min(notable))
}
