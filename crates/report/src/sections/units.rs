//! Bytes per call, and the units behind the largest calls.

use super::table::Table;
use crate::analysis::memory::Memory;
use crate::model::distribution::PERCENTILES;
use crate::model::name::{Escaped, NESTED};
use crate::model::row::label;
use crate::model::tree::paths;
use crate::{Report, Row, RowKind};

/// How many units each pass shows.
const WORST: usize = 3;

pub(super) fn units(report: &Report, rows: &[(usize, &Row)]) -> Vec<Table> {
    let shown = Memory::shown(report.total_row());
    // The outside row has no calls, and with the heap it is nearly always there.
    let is_listed = |row: &Row| shown == [Memory::Regions] || row.kind() != RowKind::Outside;
    let rows = &Vec::from_iter(rows.iter().copied().filter(|(_, row)| is_listed(row)));
    let tables = shown.iter().flat_map(|&memory| {
        let prefix = memory.prefix(shown);
        [Some(per_call(rows, memory, prefix)), worst(rows, memory, prefix)]
    });
    tables.flatten().collect()
}

fn per_call(rows: &[(usize, &Row)], memory: Memory, prefix: &str) -> Table {
    let headings = ["calls"].into_iter().chain(PERCENTILES.map(|(name, _)| name));
    let mut table = Table::new(&format!("{prefix}bytes per call"), headings);
    for &(depth, row) in rows {
        let spread =
            memory.per_call(row).map(|spread| PERCENTILES.map(|(_, at)| spread.percentile(at)));
        let figures = [row.calls()].into_iter().chain(spread.into_iter().flatten());
        table.row(depth, label(row), figures.map(|figure| figure.to_string()));
    }
    table
}

fn worst(rows: &[(usize, &Row)], memory: Memory, prefix: &str) -> Option<Table> {
    let mut table = Table::new("worst units", [format!("{prefix}bytes")]);
    for (path, row) in paths(rows.iter().copied(), NESTED) {
        let units = memory.worst_units(row);
        if !units.is_empty() {
            table.row(0, path, [""]);
        }
        for (unit, bytes) in units.into_iter().take(WORST) {
            table.row(1, Escaped(unit).to_string(), [bytes.to_string()]);
        }
    }
    (table.lines.len() > 1).then_some(table)
}
