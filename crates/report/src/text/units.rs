//! Bytes per call, and the units behind the largest calls.

use super::table::Table;
use crate::Row;
use crate::name::{Escaped, NESTED};
use crate::report::{paths, walk};

/// How many units each pass shows.
const WORST: usize = 3;

pub(super) fn units(rows: &[Row]) -> String {
    let mut calls = Table::new("bytes per call", ["calls", "p50", "p90", "p99", "max"]);
    for (depth, row) in walk(rows) {
        let spread = row.per_call();
        let percentiles = [50.0, 90.0, 99.0, 100.0].map(|percent| spread.percentile(percent));
        let known = percentiles.into_iter().filter(|_| spread.count() > 0);
        let figures = [row.calls()].into_iter().chain(known);
        calls.row(depth, row.label(), figures.map(|figure| figure.to_string()));
    }
    let mut worst = Table::new("worst units", ["bytes"]);
    let mut any = false;
    for (path, row) in paths(rows, NESTED).filter(|(_, row)| !row.own.worst_units.is_empty()) {
        any = true;
        worst.row(0, path, [""]);
        for (unit, bytes) in row.worst_units().into_iter().take(WORST) {
            worst.row(1, Escaped(unit).to_string(), [bytes.to_string()]);
        }
    }
    if any { format!("{calls}\n{worst}") } else { calls.to_string() }
}
