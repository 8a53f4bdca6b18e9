//! The run's peak: how it adds up, and what regions wasted then.

use super::table::Table;
use crate::analysis::notices::{lacks_heap, peak_note};
use crate::analysis::numbers::{kb, share};
use crate::model::arithmetic::sum;
use crate::model::peak::Extent;
use crate::model::report::run;
use crate::model::{keys::path_label, name::Escaped};
use crate::{Peak, Report, Waste};

/// The levels of the whole run. Each kind of memory had its most at a moment of its own.
pub(super) fn levels(report: &Report, peak: &Peak) -> Table {
    let (run, footprint) = (run(report), run(report).footprint);
    let has_heap = !lacks_heap(report) && peak.extent != Extent::Family;
    let holders = peak.holders();
    let in_regions = sum(holders.iter().map(|&(_, bytes)| bytes));
    // The peak of a process in format 2 does not say where its bytes were.
    let is_split = !holders.is_empty() || report.total_row().held_at_peak().is_some();
    let known = |bytes: u64| Some(bytes).filter(|&bytes| bytes > 0);

    let mut table = Table::new("the run (kB)", ["at the peak", "at most", "at the end"]);
    let mut row = |depth, name: &str, figures: [Option<u64>; 3]| {
        if figures.iter().any(Option::is_some) {
            table.row(depth, name, figures.map(|bytes| bytes.map(kb).unwrap_or_default()));
        }
    };
    let of_all = |bytes| Some(bytes).filter(|_| peak.extent != Extent::Family);
    row(0, "live", [Some(peak.live()), of_all(peak.live()), of_all(footprint.live)]);
    let on_heap = (has_heap && is_split).then(|| peak.live().saturating_sub(in_regions));
    row(1, "on the heap", [on_heap, known(run.heap_peak), None]);
    row(1, "in regions", [known(in_regions), known(run.regions_peak), None]);
    for (region, bytes) in holders {
        row(2, &region.to_string(), [Some(bytes), None, None]);
    }
    for (region, bytes) in run.family_peak.iter().flat_map(Peak::holders) {
        row(2, &region.to_string(), [None, Some(bytes), None]);
    }
    let segments = peak.waste().map(|waste| waste.segment_bytes());
    row(0, "segments of regions", [segments, known(run.segment_peak), None]);
    row(0, "the profiler's tables", [None, None, footprint.profiler]);
    row(0, "reading symbols", [None, footprint.symbols.and_then(known), None]);
    row(0, "resident", [None, run.resident_peak, footprint.resident]);
    row(1, "code and mapped files", [None, known(footprint.mapped), None]);
    row(1, "the pool's cache", [None, known(footprint.cached), None]);
    row(0, "used by the cgroup", [None, footprint.cgroup.map(|group| group.most_used), None]);
    row(0, "the cgroup's limit", [None, footprint.cgroup.map(|group| group.limit), None]);
    let running = (!peak.path.is_empty()).then(|| {
        let unit = peak.unit().map(|unit| format!(", on the unit {}", Escaped(unit)));
        let (pass, unit) = (path_label(peak.path()), unit.unwrap_or_default());
        format!("The last request before the peak came from {pass}{unit}.")
    });
    table.with(running).with(peak_note(report))
}

pub(super) fn waste(peak: &Peak) -> Result<Table, &'static str> {
    let all =
        peak.waste().ok_or("no waste is known: no region's segments were seen at the peak")?;
    let cells = |of: Waste| {
        let bytes =
            [of.segment_bytes(), of.allocated, of.left_behind, of.tails, of.free, of.headers];
        let in_use = share(of.allocated.saturating_sub(of.left_behind), of.segment_bytes());
        bytes.map(|bytes| bytes.to_string()).into_iter().chain([in_use])
    };
    let headings = ["segments", "allocated", "left behind", "tails", "free", "headers", "in use"];
    let mut table = Table::new("at the peak (bytes)", headings);
    for (region, waste) in peak.waste_by_region() {
        table.row(0, region.to_string(), cells(waste));
    }
    table.total(cells(all));
    Ok(table.with([
        "Left behind is the part of allocated in buffers that collections outgrew or dropped. Tails \
         are the ends of segments that a request did not fit.",
    ]))
}
