//! The table with a row for each name of a thread.

use std::cmp::Reverse;

use super::table::Table;
use crate::Report;
use crate::analysis::numbers::{kb, share};
use crate::model::arithmetic::add;
use crate::model::name::Escaped;
use crate::model::order::Order;
use crate::model::report::run;
use crate::model::run::ThreadFigures;

pub(super) fn threads(report: &Report) -> Result<Table, &'static str> {
    let mut threads = Vec::from_iter(&run(report).by_thread);
    if threads.is_empty() {
        return Err("no bytes were recorded by thread");
    }
    threads.order_by_key(|(_, of)| Reverse((of.held.at_peak, of.allocated)));
    let mut total = ThreadFigures::default();
    for (_, of) in &threads {
        add(&mut total.allocated, of.allocated);
        total.held.merge(of.held);
    }
    let cells = |&ThreadFigures { allocated, held }: &ThreadFigures| {
        let shares = (share(held.at_peak, total.held.at_peak), share(allocated, total.allocated));
        [kb(held.at_peak), shares.0, kb(held.at_end), kb(allocated), shares.1]
    };
    let headings = ["held at peak", "share", "held at end", "allocated", "share"];
    let mut table = Table::stacked("thread (kB)", &headings);
    for (name, of) in threads {
        let label = if name.is_empty() { "<unnamed>".into() } else { Escaped(name).to_string() };
        table.row(0, label, cells(of));
    }
    table.total(cells(&total));
    Ok(table)
}
