//! Who held the peak, and what was wasted then.

use super::table::Table;
use crate::Report;
use crate::analysis::notices::lacks_heap;
use crate::analysis::numbers::{kb, share};
use crate::model::name::Escaped;
use crate::model::peak::{Peak, peak_label};
use crate::model::run::Process;

pub(super) fn holders(peak: &Peak) -> Table {
    let cells = |bytes: u64| [bytes.to_string(), share(bytes, peak.live())];
    let mut table = Table::new("live at the peak", ["bytes", "share"]);
    for (region, bytes) in peak.holders() {
        table.row(0, region.to_string(), cells(bytes));
    }
    table.total(cells(peak.live()));
    table.note(format!("the peak of {} kB came in {}", kb(peak.live()), peak_label(peak)));
    if let Some(unit) = peak.unit() {
        table.note(format!("the unit was {}", Escaped(unit)));
    }
    table.with(["This is one family's peak, not the whole process's."])
}

pub(super) fn process(process: &Process, report: &Report) -> Table {
    let mut table = Table::new("the process (kB)", ["at the end", "at most"]);
    let heap = if lacks_heap(report) { "" } else { "on the heap and " };
    table.row(0, format!("live {heap}in regions"), [process.live, process.peak].map(kb));
    let resident = [process.resident, process.peak_resident];
    if resident.iter().any(Option::is_some) {
        table.row(0, "resident", resident.map(|bytes| bytes.map(kb).unwrap_or_default()));
    }
    if !process.path.is_empty() {
        let (peak, pass) = (kb(process.peak), process.label());
        table.note(format!("the process's peak of {peak} kB came in {pass}"));
    }
    if let Some(unit) = &process.unit {
        table.note(format!("the unit was {}", Escaped(unit)));
    }
    table.with(report.peak().map(|peak| {
        format!(
            "The regions of one thread held at most {} kB, in {}.",
            kb(peak.live()),
            peak_label(peak)
        )
    }))
}

pub(super) fn waste(peak: &Peak) -> Table {
    let Some(waste) = peak.waste() else {
        return Table::saying("waste is not known: the peak came in a foreign arena");
    };
    let cells = |bytes: u64| [bytes.to_string(), share(bytes, waste.segment_bytes())];
    let mut table = Table::new("segments at the peak", ["bytes", "share"]);
    table.row(0, "allocated", cells(waste.allocated()));
    table.row(1, "of which left behind by collections", cells(waste.left_behind()));
    table.row(0, "abandoned tails", cells(waste.tails()));
    table.row(0, "free", cells(waste.free()));
    table.row(0, "headers", cells(waste.headers()));
    table.total(cells(waste.segment_bytes()));
    table
}
