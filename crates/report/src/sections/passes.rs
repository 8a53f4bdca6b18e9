//! The tables with a row for each pass.

use super::table::Table;
use crate::analysis::columns::{COLUMNS, Column, Unit};
use crate::analysis::numbers::{kb, share};
use crate::model::row::{label, legend, letters};
use crate::model::tree::{paths, walk};
use crate::{Row, RowKind};

pub(super) fn tree(rows: &[Row], total: &Row) -> Table {
    table("pass (kB)", rows, total, false)
}

/// Its shares are of self bytes: only those add up when names nest in each other.
pub(super) fn flat(rows: &[Row], total: &Row) -> Table {
    table("by name (kB)", rows, total, true)
}

/// The rows, their total, and the legend of their marks.
fn table(title: &str, rows: &[Row], total: &Row, flat: bool) -> Table {
    let marked = total.marks().next().is_some();
    let known = COLUMNS.iter().filter(|column| (column.read)(total).is_some());
    // The share goes after the sizes, and before the time.
    let (times, sizes): (Vec<_>, Vec<_>) = known.partition(|column| column.unit == Unit::Nanos);
    let figures = |row: &Row| {
        let cell = |column: &&Column| {
            let blank = flat && column.nested && row.kind() == RowKind::Remainder;
            (column.read)(row)
                .filter(|_| !blank)
                .map(|figure| column.unit.show(figure))
                .unwrap_or_default()
        };
        let part = share(
            if flat { row.all_self_allocated() } else { row.all_allocated() },
            total.all_allocated(),
        );
        Vec::from_iter(sizes.iter().map(cell).chain([part]).chain(times.iter().map(cell)))
    };
    let (heading, share) =
        (|column: &&Column| column.heading, if flat { "self share" } else { "share" });
    let headings = sizes.iter().map(heading).chain([share]).chain(times.iter().map(heading));
    let mut table = Table::new(title, headings.chain(marked.then_some("marks")));
    for (depth, row) in walk(rows) {
        table.row(depth, label(row), figures(row).into_iter().chain(marked.then(|| letters(row))));
    }
    table.total(figures(total));
    legend(total).for_each(|(letter, meaning)| table.note(format!("{letter}: {meaning}")));
    table
}

/// The flat rows as Eclipse OMR's two families of counters, each headed by its total.
pub(super) fn omr(rows: &[Row], total: &Row) -> Table {
    let mut table = Table::new("OMR counter", ["kB"]);
    let mut family = |name: &str, bytes: fn(&Row) -> u64| {
        table.row(0, name, [kb(bytes(total))]);
        for (path, row) in paths(walk(rows), "") {
            table.row(0, format!("{name}/{path}"), [kb(bytes(row))]);
        }
    };
    family("kbytesAllocated.details", Row::allocated);
    family("segmentAllocation.details", Row::segment_bytes);
    table
}
