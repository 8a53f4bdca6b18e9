//! A diff as text. It is in bytes, so that no change rounds away.

use std::fmt;

use super::table::Table;
use crate::diff::figures;
use crate::{Change, Diff, Row};

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new("pass (bytes)", Self::HEADINGS);
        for change in self.changes() {
            table.row(0, change.label(), change.cells());
        }
        table.total(self.total_cells());
        if self.changes().is_empty() {
            table.note("no pass's allocated or peak bytes changed".into());
        }
        table.fmt(f)
    }
}

#[doc(hidden)]
impl Diff<'_> {
    pub const HEADINGS: [&'static str; 7] = ["allocated", "change", "%", "peak", "change", "%", ""];

    /// The totals under [`Self::HEADINGS`].
    pub fn total_cells(&self) -> Vec<String> {
        cells(self.totals.each_ref().map(Some), "")
    }
}

#[doc(hidden)]
impl Change<'_> {
    /// Its figures under [`Diff::HEADINGS`].
    pub fn cells(&self) -> Vec<String> {
        let verb = match self.rows {
            [None, _] => "appeared",
            [_, None] => "went",
            _ if self.growth() > 0 => "grew",
            _ => "shrank",
        };
        cells(self.rows, verb)
    }
}

fn cells(rows: [Option<&Row>; 2], verb: &str) -> Vec<String> {
    let cells = figures(rows).into_iter().flat_map(|[old, new]| {
        let change = i128::from(new) - i128::from(old);
        let bytes = (change != 0).then(|| format!("{change:+}"));
        let percent = 100.0 * change as f64 / old as f64;
        let percent = (change != 0 && old != 0).then(|| format!("{percent:+.1}%"));
        [new.to_string(), bytes.unwrap_or_default(), percent.unwrap_or_default()]
    });
    cells.chain([verb.into()]).collect()
}
