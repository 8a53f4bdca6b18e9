//! The tables of units: bytes per call, the units behind the largest calls, and how bytes grow with size.

use super::{Role, Rows, Table};
use crate::analysis::{View, exponent, kb};
use crate::model::{
    Distribution, Escaped, Mark, Memory, NESTED, PERCENTILES, Report, Row, RowKind, label, paths,
    spreads, sum, unusual_units,
};

/// How many units each pass shows.
const WORST: usize = 3;
/// How many unusual units are listed. Each must have cost one part in this many of the run's bytes.
const UNUSUAL: usize = 20;
const PARTS: u64 = 10_000;

/// Each of the worst units has its own largest line under it, if that is known.
pub(super) fn units(report: &Report, view: &View, mut rows: Vec<(usize, &Row)>) -> Vec<Table> {
    // Format 2 has no figures for a call's two kinds of memory together, but has them for each.
    let has_kinds = report.all_rows().any(|row| !row.figures.by_kind.is_empty());
    let kinds = [("", None), ("heap ", Some(Memory::Heap)), ("region ", Some(Memory::Regions))];
    rows.retain(|(_, row)| row.kind() != RowKind::Outside);
    let tables =
        kinds.into_iter().filter(|it| has_kinds || it.1.is_none()).flat_map(|(kind, memory)| {
            let headings = ["calls"].into_iter().chain(PERCENTILES.map(|(name, _)| name));
            let mut calls = Table::new(&format!("{kind}bytes per call"), headings);
            let mut worst = Table::new("worst units", [format!("{kind}bytes")]);
            for ((path, row), &(depth, _)) in paths(rows.iter().copied(), NESTED).zip(&rows) {
                let (spread, units) =
                    spreads(row).find(|it| it.0 == memory).map(|it| (it.1, it.2)).unzip();
                let spread = spread
                    .filter(|it| it.count() > 0)
                    .into_iter()
                    .flat_map(Distribution::percentiles);
                calls.row(depth, label(row), [row.calls()].into_iter().chain(spread));
                for (at, (unit, bytes)) in units.into_iter().flatten().take(WORST).enumerate() {
                    if at == 0 {
                        worst.row(0, &path, [""]);
                    }
                    worst.row(1, Escaped(unit), [bytes]);
                    if let Some((line, _)) = view.look_through.line_of_unit(&row.figures, unit) {
                        worst.row(2, format!("its largest line: {line}"), [""]);
                    }
                }
            }
            [Some(calls), worst.if_any()]
        });
    tables.flatten().collect()
}

pub(super) fn growth(report: &Report, rows: Rows<'_>) -> Result<Vec<Table>, &'static str> {
    let tables = Vec::from_iter(
        [exponents(rows), unusual(report, rows)].into_iter().flat_map(Table::if_any),
    );
    let lack =
        "no pass shown has an exponent: that takes units in three power-of-two classes of size";
    if tables.is_empty() { Err(lack) } else { Ok(tables) }
}

/// Each pass that has a fit, and under it the unit that shows it best.
fn exponents(rows: Rows<'_>) -> Table {
    let headings = ["units", "exponent", "margin", "marks", "size", "kB", "kB at 10x size"];
    let (mut table, mut steep, mut poor) = (Table::new("growth", headings), None, None);
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let Some(fit) = row.figures.growth.fit() else { continue };
        let units = sum(row.figures.growth.classes.iter().map(|class| class.units)).to_string();
        if !fit.is_good() {
            poor = Some(
                "unclear: its units are too few, or too far from any one line, to give an exponent",
            );
            table.row(0, &path, [&units, "unclear"]);
            continue;
        }
        let mark = row.own_steep_fit().map(|_| Mark::Superlinear);
        steep = steep.or(mark);
        let cells = [
            units,
            exponent(fit.exponent),
            exponent(fit.margin),
            mark.iter().map(|it| it.letter()).collect(),
        ];
        table.push(mark.map_or(Role::Plain, |_| Role::Grew), 0, &path, cells);
        let (size, bytes, tenfold) =
            (fit.worst.size.to_string(), kb(fit.worst.bytes), kb(fit.tenfold()));
        table.row(1, Escaped(&fit.worst.name), ["", "", "", "", &size, &bytes, &tenfold]);
    }
    table.with(steep.map(|mark| format!("{}: {mark}", mark.letter()))).with(poor)
}

/// The unusual units that cost most, each under its pass.
fn unusual(report: &Report, rows: Rows<'_>) -> Table {
    let found =
        unusual_units(paths(rows.iter().copied(), NESTED), report.total_row().allocated() / PARTS);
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
    table.first(UNUSUAL, found.len(), "units")
}
