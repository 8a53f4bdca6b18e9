//! The tables with a row for each pass.

use super::{Rows, Table};
use crate::analysis::{COLUMNS, Column, Sort, View, kb, peak_note, share, size};
use crate::model::{
    Extent, Held, Mark, Memory, NOTABLE_RISE, Report, Row, RowKind, Run, label, legend, letters,
    memories, paths, run, walk,
};
use crate::summary::differs_much;

/// The table of heap and regions together. It gives up the columns that matter least, until the names
/// have room. Other views have them.
///
/// If it `is_flat`, its shares are of self bytes: only those add up when names nest in each other.
pub(super) fn both(report: &Report, view: &View, rows: Rows<'_>, is_flat: bool) -> Table {
    use crate::analysis::Sort::*;
    let (total, memories) = (report.total_row(), memories(report));
    let wanted = [
        (Calls, true),
        (Allocated, true),
        (HeapAllocated, memories.len() > 1),
        (RegionAllocated, memories.len() > 1),
        (Adopted, total.adopted() > 0),
        (SelfAllocated, true),
        (Retained, true),
        (Peak, true),
        (HeldAtPeak, true),
        (SegmentPeak, memories == [Memory::Regions] && total.segment_bytes() > 0),
        (Requests, memories == [Memory::Heap]),
        (ResidentRise, true),
        (MappedRise, total.figures.mapped_rise > Some(NOTABLE_RISE)),
    ];
    let mut sorts = Vec::from_iter(wanted.iter().filter(|it| it.1).map(|it| it.0));
    sorts.extend((view.sort != Time && !sorts.contains(&view.sort)).then_some(view.sort));
    let heading = |column: &Column| match column.sort {
        HeapAllocated => "on heap",
        RegionAllocated => "in regions",
        SegmentPeak | SegmentBytes => column.heading,
        _ => column.memory.map_or(column.heading, |_| column.word),
    };
    let columns = sorts.into_iter().chain([Time]).filter_map(Sort::column);
    let mut columns = Vec::from_iter(columns.map(|it| Column { heading: heading(it), ..*it }));
    let (title, shared) =
        if is_flat { ("by name (kB)", SelfAllocated) } else { ("pass (kB)", Allocated) };
    let mut table = tree(report, rows, title, &columns, Some(shared));
    let resident = if differs_much(report) { SelfAllocated } else { ResidentRise };
    for spare in [Requests, SegmentPeak, HeapAllocated, MappedRise, resident, Retained] {
        if ![view.sort, shared].contains(&spare)
            && columns.iter().any(|it| it.sort == spare)
            && !table.fits()
        {
            columns.retain(|column| column.sort != spare);
            table = tree(report, rows, title, &columns, Some(shared));
        }
    }
    let adopted =
        "Adopted bytes are what other threads did meanwhile, whether or not it was for that pass.";
    table.with((total.adopted() > 0).then_some(adopted)).with(peak_note(report))
}

/// Every figure of one kind of memory.
pub(super) fn of_kind(report: &Report, memory: Memory, rows: Rows<'_>) -> Table {
    let columns = COLUMNS.iter().filter(|it| it.sort == Sort::Calls || it.memory == Some(memory));
    let columns = Vec::from_iter(columns.copied());
    let title = if memory == Memory::Heap { "pass (heap kB)" } else { "pass (region kB)" };
    let mut table = tree(report, rows, title, &columns, Some(columns[1].sort));
    if !table.fits() {
        // The table of both kinds has the calls and a share.
        table = tree(report, rows, title, &columns[1..], None);
    }
    let taken = "Segments taken adds up every segment that a region took, even one that it gave \
                 back at once. It is not memory held.";
    table.with((memory == Memory::Regions).then_some(taken)).with(peak_note(report))
}

/// Those of the columns that the report has. The one that is `shared` is followed by its share of all
/// that was allocated.
fn tree(
    report: &Report,
    rows: Rows<'_>,
    title: &str,
    columns: &[Column],
    shared: Option<Sort>,
) -> Table {
    let total = report.total_row();
    let columns = Vec::from_iter(columns.iter().filter(|it| (it.read)(total).is_some()));
    let has_marks = total.marks().next().is_some();
    let cells = |row: &Row, marks: String| {
        // The rows of the flat view may nest in each other, so its remainder has only self figures.
        let only_self = shared == Some(Sort::SelfAllocated) && row.kind() == RowKind::Remainder;
        let cells = columns.iter().flat_map(|it| {
            let figure =
                it.show(row).filter(|_| !(only_self && it.is_nested())).unwrap_or_default();
            let part = || share((it.read)(row).unwrap_or(0) as u64, total.allocated());
            [Some(figure), (shared == Some(it.sort)).then(part)]
        });
        Vec::from_iter(cells.flatten().chain(has_marks.then_some(marks)))
    };
    let headings = columns
        .iter()
        .flat_map(|it| [Some(it.heading), (shared == Some(it.sort)).then_some("share")]);
    let headings = Vec::from_iter(headings.flatten().chain(has_marks.then_some("marks")));
    let mut table = Table::stacked(title, &headings);
    rows.iter().for_each(|&(depth, row)| table.row(depth, label(row), cells(row, letters(row))));
    // The total has its rows' marks, but its own peak is a bound only if the run's is not known.
    let is_unknown = report.peak().is_none_or(|peak| peak.extent == Extent::Family);
    let bound = total.marks().filter(|&mark| mark == Mark::PeakBound && is_unknown);
    let table = table.total(cells(total, bound.map(Mark::letter).collect()));
    table.with(legend(total).map(|(letter, meaning)| format!("{letter}: {meaning}")))
}

/// What each pass held at the peak and at the end.
pub(super) fn held(report: &Report, rows: Rows<'_>) -> Option<Table> {
    let (whole, Run { margin, runs, .. }) = (report.total_row().sums.held?, run(report));
    let cells = |row: &Row| {
        let [all, own] = [row.sums.held, row.figures.self_held].map(Option::unwrap_or_default);
        let cells = |at: fn(Held) -> u64| [kb(at(all)), share(at(all), at(whole)), kb(at(own))];
        [cells(|it| it.at_peak), cells(|it| it.at_end)].concat()
    };
    let mut table =
        Table::new("held (kB)", ["at peak", "share", "self", "at end", "share", "self"]);
    rows.iter().for_each(|&(depth, row)| table.row(depth, label(row), cells(row)));
    let [peak, end] = [margin.at_peak, margin.at_end].map(size);
    let estimates = format!(
        "These are estimates. 19 times in 20, a row is within {peak} at the peak, and within {end} at the end."
    );
    let table = table
        .total(cells(report.total_row()))
        .with((*margin != Held::default()).then_some(estimates));
    Some(table.with(
        (*runs > 1).then(|| format!("They add up {runs} runs, each at its own peak and end.")),
    ))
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
        family("heapAllocated.details", |row| row.heap().map_or(0, |heap| heap.allocated()));
    }
    table
}
