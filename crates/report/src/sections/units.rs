//! Bytes per call, and the units behind the largest calls.

use super::table::Table;
use crate::Row;
use crate::model::distribution::PERCENTILES;
use crate::model::name::{Escaped, NESTED};
use crate::model::row::label;
use crate::model::tree::{paths, walk};

/// How many units each pass shows.
const WORST: usize = 3;

pub(super) fn units(rows: &[Row]) -> Vec<Table> {
    let mut calls = Table::new(
        "bytes per call",
        ["calls"].into_iter().chain(PERCENTILES.map(|(name, _)| name)),
    );
    for (depth, row) in walk(rows) {
        let spread = row.per_call();
        let percentiles = PERCENTILES.map(|(_, percent)| spread.percentile(percent));
        let known = percentiles.into_iter().filter(|_| spread.count() > 0);
        let figures = [row.calls()].into_iter().chain(known);
        calls.row(depth, label(row), figures.map(|figure| figure.to_string()));
    }
    let mut worst = Table::new("worst units", ["bytes"]);
    for (path, row) in
        paths(walk(rows), NESTED).filter(|(_, row)| !row.figures.detail.worst_units.is_empty())
    {
        worst.row(0, path, [""]);
        for (unit, bytes) in row.worst_units().into_iter().take(WORST) {
            worst.row(1, Escaped(unit).to_string(), [bytes.to_string()]);
        }
    }
    if worst.lines.len() > 1 { vec![calls, worst] } else { vec![calls] }
}
