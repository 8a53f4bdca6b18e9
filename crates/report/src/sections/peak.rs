//! Who held the peak, and what was wasted then.

use super::table::Table;
use crate::analysis::numbers::{kb, share};
use crate::model::name::Escaped;
use crate::model::{keys::path_label, peak::Peak};

pub(super) fn holders(peak: &Peak) -> Table {
    let cells = |bytes: u64| [bytes.to_string(), share(bytes, peak.live())];
    let mut table = Table::new("live at the peak", ["bytes", "share"]);
    for (region, bytes) in peak.holders() {
        table.row(0, region.to_string(), cells(bytes));
    }
    table.total(cells(peak.live()));
    table.note(format!("the peak of {} kB came in {}", kb(peak.live()), path_label(peak.path())));
    if let Some(unit) = peak.unit() {
        table.note(format!("the unit was {}", Escaped(unit)));
    }
    table.with(["This is one family's peak, not the whole process's."])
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
