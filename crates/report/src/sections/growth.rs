//! How each pass's bytes grow with the size of its units.

use super::table::{Role, Table};
use crate::analysis::numbers::{exponent, kb};
use crate::model::arithmetic::sum;
use crate::model::name::{Escaped, NESTED};
use crate::model::tree::paths;
use crate::{Mark, Report, Row};

/// Each pass that has an exponent, and under it the unit that shows it best.
pub(super) fn growth(report: &Report, rows: &[(usize, &Row)]) -> Result<Table, &'static str> {
    if report.walk().all(|(_, row)| row.figures.growth.0.is_empty()) {
        return Err("no unit had a size: give it with regionscope::unit(name, size)");
    }
    let mut table =
        Table::new("growth", ["units", "exponent", "marks", "size", "kB", "kB at 10x size"]);
    let mut any_steep = false;
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let growth = &row.figures.growth;
        let Some(fit) = growth.fit() else { continue };
        let units = sum(growth.0.values().map(|class| class.units)).to_string();
        let (role, mark) = if fit.is_steep {
            (Role::Grew, Mark::Superlinear.letter().into())
        } else {
            (Role::Plain, String::new())
        };
        table.push(role, 0, &path, [units, exponent(fit.exponent), mark]);
        let unit = [fit.worst.size.to_string(), kb(fit.worst.bytes), kb(fit.tenfold())];
        table.row(
            1,
            Escaped(&fit.worst.name).to_string(),
            ["", "", ""].map(String::from).into_iter().chain(unit),
        );
        any_steep |= fit.is_steep;
    }
    if table.lines.len() == 1 {
        return Err(
            "no pass shown has an exponent: that takes units in three power-of-two classes of size",
        );
    }
    Ok(table
        .with(any_steep.then(|| format!("{}: {}", Mark::Superlinear.letter(), Mark::Superlinear))))
}
