//! Bytes per call, and the units behind the largest calls.

use super::table::Table;
use crate::model::distribution::PERCENTILES;
use crate::model::keys::Memory;
use crate::model::name::{Escaped, NESTED};
use crate::model::row::{label, spreads};
use crate::model::tree::paths;
use crate::{Report, Row, RowKind, View};

/// How many units each pass shows.
const WORST: usize = 3;

pub(super) fn units(report: &Report, view: &View, rows: &[(usize, &Row)]) -> Vec<Table> {
    // Format 2 has no figures for a call's two kinds of memory together, but has them for each.
    let has_kinds = report.walk().any(|(_, row)| !row.figures.by_kind.is_empty());
    let kinds = [
        ("bytes", None),
        ("heap bytes", Some(Memory::Heap)),
        ("region bytes", Some(Memory::Regions)),
    ];
    let kinds = &kinds[..if has_kinds { 3 } else { 1 }];
    let rows = rows.iter().copied().filter(|(_, row)| row.kind() != RowKind::Outside);
    let rows = &Vec::from_iter(rows);
    let tables = kinds.iter().flat_map(|&(unit, memory)| {
        [Some(per_call(rows, unit, memory)), worst(rows, view, unit, memory)]
    });
    tables.flatten().collect()
}

fn per_call(rows: &[(usize, &Row)], unit: &str, memory: Option<Memory>) -> Table {
    let headings = ["calls"].into_iter().chain(PERCENTILES.map(|(name, _)| name));
    let mut table = Table::new(&format!("{unit} per call"), headings);
    for &(depth, row) in rows {
        let spread = spreads(row).find(|it| it.0 == memory).map(|it| it.1);
        let spread = spread.filter(|spread| spread.count() > 0);
        let spread = spread.map(|spread| PERCENTILES.map(|(_, at)| spread.percentile(at)));
        let figures = [row.calls()].into_iter().chain(spread.into_iter().flatten());
        table.row(depth, label(row), figures.map(|figure| figure.to_string()));
    }
    table
}

/// Each unit has its own largest line under it, if that is known.
fn worst(rows: &[(usize, &Row)], view: &View, unit: &str, memory: Option<Memory>) -> Option<Table> {
    let mut table = Table::new("worst units", [unit]);
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let units = spreads(row).find(|it| it.0 == memory).map(|it| it.2).unwrap_or_default();
        if !units.is_empty() {
            table.row(0, path, [""]);
        }
        for (unit, bytes) in units.into_iter().take(WORST) {
            table.row(1, Escaped(unit).to_string(), [bytes.to_string()]);
            if let Some(line) = view.look_through.line_of_unit(&row.figures, unit) {
                table.row(2, format!("its largest line: {line}"), [""]);
            }
        }
    }
    (table.lines.len() > 1).then_some(table)
}
