//! How each pass's bytes grow with the size of its units, and which units break that trend.

use std::cmp::Reverse;

use super::table::{Role, Table};
use crate::analysis::numbers::{exponent, kb};
use crate::model::arithmetic::sum;
use crate::model::growth::Growth;
use crate::model::name::{Escaped, NESTED};
use crate::model::order::Order;
use crate::model::tree::paths;
use crate::{Mark, Report, Row};

/// How many unusual units are listed. Each must have cost one part in this many of the run's bytes.
const UNUSUAL: usize = 20;
const PARTS: u64 = 10_000;

pub(super) fn growth(report: &Report, rows: &[(usize, &Row)]) -> Result<Vec<Table>, &'static str> {
    if report.walk().all(|(_, row)| growth_of(row).is_empty()) {
        return Err("no unit had a size: give it with regionscope::unit(name, size)");
    }
    let tables = Vec::from_iter([exponents(rows), unusual(report, rows)].into_iter().flatten());
    if tables.is_empty() {
        return Err(
            "no pass shown has an exponent: that takes units in three power-of-two classes of size",
        );
    }
    Ok(tables)
}

fn growth_of(row: &Row) -> &Growth {
    &row.figures.growth
}

/// Each pass that has a fit, and under it the unit that shows it best.
fn exponents(rows: &[(usize, &Row)]) -> Option<Table> {
    let headings = ["units", "exponent", "margin", "marks", "size", "kB", "kB at 10x size"];
    let mut table = Table::new("growth", headings);
    let (mut any_steep, mut any_poor) = (false, false);
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let Some(fit) = growth_of(row).fit() else { continue };
        let units = sum(growth_of(row).classes().iter().map(|class| class.units)).to_string();
        let is_steep = row.own_steep_fit().is_some();
        any_steep |= is_steep;
        any_poor |= !fit.is_good();
        if !fit.is_good() {
            table.row(0, &path, [units, "unclear".into()]);
            continue;
        }
        let (role, mark) = if is_steep {
            (Role::Grew, Mark::Superlinear.letter().into())
        } else {
            (Role::Plain, String::new())
        };
        table.push(role, 0, &path, [units, exponent(fit.exponent), exponent(fit.margin), mark]);
        let unit = [fit.worst.size.to_string(), kb(fit.worst.bytes), kb(fit.tenfold())];
        let blanks = ["", "", "", ""].map(String::from);
        table.row(1, Escaped(&fit.worst.name).to_string(), blanks.into_iter().chain(unit));
    }
    let steep = format!("{}: {}", Mark::Superlinear.letter(), Mark::Superlinear);
    let poor = "unclear: its units are too few, or too far from any one line, to give an exponent";
    (table.lines.len() > 1)
        .then(|| table.with(any_steep.then_some(steep)).with(any_poor.then_some(poor)))
}

/// The unusual units that cost most, each under its pass.
fn unusual(report: &Report, rows: &[(usize, &Row)]) -> Option<Table> {
    let mut found = Vec::new();
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        found.extend(row.own_unusual_units().into_iter().map(|unit| (path.clone(), unit)));
    }
    found.retain(|(_, unit)| unit.excess() >= report.total_row().allocated() / PARTS);
    found.order_by_key(|(_, unit)| Reverse(unit.excess()));
    let mut table = Table::new("unusual units", ["size", "kB", "predicted kB", "factor"]);
    let mut above = None;
    for (path, unit) in found.iter().take(UNUSUAL) {
        if above.replace(path) != Some(path) {
            table.row(0, path, [""; 0]);
        }
        let factor = format!("{:.0}x", unit.factor());
        let cells = [unit.size().to_string(), kb(unit.bytes()), kb(unit.predicted()), factor];
        table.push(Role::Grew, 1, &Escaped(unit.name()).to_string(), cells);
    }
    let count = found.len();
    let more = (count > UNUSUAL).then(|| format!("The first {UNUSUAL} of {count} are shown."));
    (count > 0).then(|| table.with(more))
}
