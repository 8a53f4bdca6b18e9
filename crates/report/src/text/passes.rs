//! The tables with a row for each pass.

use super::table::Table;
use super::{kb, millis, share, signed_kb};
use crate::report::{paths, walk};
use crate::{Mark, Row, RowKind};

pub(super) fn tree(rows: &[Row], total: &Row) -> String {
    table("pass (kB)", rows, total, false)
}

/// Its shares are of self bytes: only those add up when names nest in each other.
pub(super) fn flat(rows: &[Row], total: &Row) -> String {
    table("by name (kB)", rows, total, true)
}

/// The rows, their total, and the legend of their marks.
fn table(title: &str, rows: &[Row], total: &Row, flat: bool) -> String {
    let (timed, marked) = (total.time().is_some(), total.marks().next().is_some());
    let figures = |row: &Row| {
        let known =
            |figure| if flat && row.kind() == RowKind::Remainder { "".into() } else { figure };
        let bytes = [
            row.calls().to_string(),
            known(kb(row.allocated())),
            kb(row.self_allocated()),
            known(signed_kb(row.retained())),
            known(kb(row.peak())),
            known(kb(row.segment_bytes())),
            share(if flat { row.self_allocated() } else { row.allocated() }, total.allocated()),
        ];
        bytes.into_iter().chain(timed.then(|| row.time().map(millis).unwrap_or_default()))
    };
    let share = if flat { "self share" } else { "share" };
    let headings = ["calls", "allocated", "self", "retained", "peak", "segments", share];
    let headings = headings.into_iter().chain(timed.then_some("ms"));
    let mut table = Table::new(title, headings.chain(marked.then_some("marks")));
    for (depth, row) in walk(rows) {
        let marks = marked.then(|| row.marks().map(Mark::letter).collect());
        table.row(depth, row.label(), figures(row).chain(marks));
    }
    table.total(figures(total));
    total.marks().for_each(|mark| table.note(format!("{}: {mark}", mark.letter())));
    table.to_string()
}

/// The flat rows as Eclipse OMR's two families of counters, each headed by its total.
pub(super) fn omr(rows: &[Row], total: &Row) -> String {
    let mut table = Table::new("OMR counter", ["kB"]);
    let mut family = |name: &str, bytes: fn(&Row) -> u64| {
        table.row(0, name, [kb(bytes(total))]);
        for (path, row) in paths(rows, "") {
            table.row(0, format!("{name}/{path}"), [kb(bytes(row))]);
        }
    };
    family("kbytesAllocated.details", Row::allocated);
    family("segmentAllocation.details", Row::segment_bytes);
    table.to_string()
}
