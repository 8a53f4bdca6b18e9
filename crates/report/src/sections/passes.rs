//! The tables with a row for each pass.

use super::table::Table;
use crate::analysis::columns::{COLUMNS, Column, Unit};
use crate::analysis::memory::Memory;
use crate::analysis::notices::{peak_note, process_note};
use crate::analysis::numbers::{kb, share};
use crate::analysis::summary::growth_notes;
use crate::model::row::{label, legend};
use crate::model::tree::{paths, walk};
use crate::{Mark, Report, Row, RowKind};

/// Its notes leave out what a summary above it has said.
pub(super) fn tree(report: &Report, rows: &[(usize, &Row)], has_summary: bool) -> Vec<Table> {
    let findings = process_note(report).into_iter().chain(growth_notes(report));
    let notes = peak_note(report).into_iter().chain(findings.filter(|_| !has_summary));
    tables("pass", rows, report.total_row(), false, notes)
}

/// Its shares are of self bytes: only those add up when names nest in each other.
pub(super) fn flat(report: &Report, rows: &[(usize, &Row)]) -> Vec<Table> {
    tables("by name", rows, report.total_row(), true, peak_note(report))
}

/// A table for each kind of memory, since both do not fit the page side by side. The legend of the
/// marks and the notes go under the last.
fn tables(
    title: &str,
    rows: &[(usize, &Row)],
    total: &Row,
    flat: bool,
    notes: impl IntoIterator<Item = String>,
) -> Vec<Table> {
    let shown = Memory::shown(total);
    let mut tables = Vec::from_iter(shown.iter().map(|&memory| {
        table(&format!("{title} ({}kB)", memory.prefix(shown)), memory, rows, total, flat)
    }));
    if let Some(mut last) = tables.pop() {
        legend(total).for_each(|(letter, meaning)| last.note(format!("{letter}: {meaning}")));
        tables.push(last.with(notes));
    }
    tables
}

/// Shares are of heap and region bytes together.
fn table(title: &str, memory: Memory, rows: &[(usize, &Row)], total: &Row, flat: bool) -> Table {
    let marked = total.marks().next().is_some();
    let known = COLUMNS.iter().filter(|column| {
        column.memory.is_none_or(|of| of == memory) && (column.read)(total).is_some()
    });
    // The share goes after the sizes, and before the time.
    let (times, sizes): (Vec<_>, Vec<_>) = known.partition(|column| column.unit == Unit::Nanos);
    let figures = |row: &Row| {
        let cell = |column: &&Column| {
            let blank = flat && column.nested && row.kind() == RowKind::Remainder;
            let figure = (column.read)(row).filter(|_| !blank);
            figure.map(|figure| column.unit.show(figure)).unwrap_or_default()
        };
        let part = if flat { memory.self_allocated(row) } else { memory.allocated(row) };
        let part = share(part, total.allocated());
        Vec::from_iter(sizes.iter().map(cell).chain([part]).chain(times.iter().map(cell)))
    };
    let (heading, share) =
        (|column: &&Column| column.heading, if flat { "self share" } else { "share" });
    let headings = sizes.iter().map(heading).chain([share]).chain(times.iter().map(heading));
    let mut table = Table::new(title, headings.chain(marked.then_some("marks")));
    for &(depth, row) in rows {
        let is_idle = sizes.iter().all(|column| (column.read)(row).unwrap_or(0) == 0);
        // An outside row may be there only for the sake of the other table.
        if is_idle && row.kind() == RowKind::Outside && total.heap().is_some() {
            continue;
        }
        // Bytes cannot grow in a kind of memory that the row does not use.
        let marks =
            row.marks().filter(|&mark| mark != Mark::Superlinear || memory.allocated(row) > 0);
        let marks = marked.then(|| marks.map(Mark::letter).collect());
        table.row(depth, label(row), figures(row).into_iter().chain(marks));
    }
    table.total(figures(total));
    table
}

/// The flat rows as Eclipse OMR's two families of counters and one for the heap, each under its total.
pub(super) fn omr(rows: &[Row], total: &Row) -> Table {
    let mut table = Table::new("OMR counter", ["kB"]);
    let mut family = |name: &str, bytes: fn(&Row) -> u64| {
        table.row(0, name, [kb(bytes(total))]);
        for (path, row) in paths(walk(rows), "") {
            table.row(0, format!("{name}/{path}"), [kb(bytes(row))]);
        }
    };
    family("kbytesAllocated.details", |row| row.regions().allocated());
    family("segmentAllocation.details", Row::segment_bytes);
    if total.heap().is_some() {
        family("heapAllocated.details", |row| Memory::Heap.allocated(row));
    }
    table
}
