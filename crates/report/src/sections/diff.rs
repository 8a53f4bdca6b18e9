//! A diff as a table. It is in bytes, so that no change rounds away.

use super::table::{Role, Table};
use crate::analysis::diff::{change_label, compared, figures};
use crate::{Change, Diff, Row};

/// The tables that a diff displays as.
pub fn diff_tables(diff: &Diff<'_>) -> Vec<Table> {
    vec![changes_table(diff, diff.changes())]
}

/// Some of a diff's changes in any order, with its totals.
pub fn changes_table<'a>(
    diff: &Diff<'_>,
    changes: impl IntoIterator<Item = &'a Change<'a>>,
) -> Table {
    let headings = compared().flat_map(|column| [column.heading, "change", "%"]);
    let mut table = Table::new("pass (bytes)", headings.chain([""]));
    for change in changes {
        let (role, verb) = match change.rows {
            [None, _] => (Role::Grew, "appeared"),
            [_, None] => (Role::Shrank, "went"),
            _ if change.growth() > 0 => (Role::Grew, "grew"),
            _ => (Role::Shrank, "shrank"),
        };
        table.push(role, 0, &change_label(change), cells(change.rows, verb));
    }
    table.total(cells(diff.totals.each_ref().map(Some), ""));
    if diff.changes().is_empty() {
        table.note("no pass's allocated or peak bytes changed".into());
    }
    table
}

fn cells(rows: [Option<&Row>; 2], verb: &str) -> impl Iterator<Item = String> {
    let cells = figures(rows).flat_map(|[old, new]| {
        let change = i128::from(new) - i128::from(old);
        let bytes = (change != 0).then(|| format!("{change:+}"));
        let percent = 100.0 * change as f64 / old as f64;
        let percent = (change != 0 && old != 0).then(|| format!("{percent:+.1}%"));
        [new.to_string(), bytes.unwrap_or_default(), percent.unwrap_or_default()]
    });
    cells.chain([verb.into()])
}
