//! The tables with a row for each pass.

use std::fmt;

use super::table::Table;
use super::{kb, millis, share, signed_kb};
use crate::report::walk;
use crate::{Mark, Row};

/// The tree of `rows`, its total, and the legend of its marks.
pub(super) fn tree(f: &mut dyn fmt::Write, title: &str, rows: &[Row], total: &Row) -> fmt::Result {
    let (timed, marked) = (total.time().is_some(), total.marks().next().is_some());
    let figures = |row: &Row| {
        let bytes = [
            row.calls().to_string(),
            kb(row.allocated()),
            kb(row.self_allocated()),
            signed_kb(row.retained().into()),
            kb(row.peak()),
            kb(row.segment_bytes()),
            share(row.allocated(), total.allocated()),
        ];
        bytes.into_iter().chain(timed.then(|| row.time().map(millis).unwrap_or_default()))
    };
    let headings = ["calls", "allocated", "self", "retained", "peak", "segments", "share"];
    let headings = headings.into_iter().chain(timed.then_some("ms"));
    let mut table = Table::new(title, headings.chain(marked.then_some("marks")));
    for (depth, row) in walk(rows) {
        let marks = marked.then(|| row.marks().map(Mark::letter).collect());
        table.row(depth, row.label(), figures(row).chain(marks));
    }
    table.total(figures(total));
    write!(f, "{table}")?;
    total.marks().try_for_each(|mark| writeln!(f, "{}: {mark}", mark.letter()))
}
