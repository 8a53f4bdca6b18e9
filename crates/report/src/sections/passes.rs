//! The tables with a row for each pass.

use super::table::Table;
use crate::analysis::columns::{COLUMNS, Column, Sort};
use crate::analysis::notices::peak_note;
use crate::analysis::numbers::{kb, share, size};
use crate::model::figures::NOTABLE_RISE;
use crate::model::keys::Memory;
use crate::model::peak::Extent;
use crate::model::report::run;
use crate::model::row::{label, legend, letters};
use crate::model::tree::{paths, walk};
use crate::summary::differs_much;
use crate::{Mark, Report, Row, RowKind, View};

struct PassTable {
    title: &'static str,
    columns: Vec<Column>,
    /// The bytes of a row that are shown as a share of all that was allocated.
    share: Option<fn(&Row) -> u64>,
    /// Whether its rows may nest in each other, so that a remainder has only its self figures.
    is_flat: bool,
}

/// The table of heap and regions together.
pub(super) fn tree(report: &Report, view: &View, rows: &[(usize, &Row)]) -> Table {
    let (columns, share) = (main_columns(report, view), Some(Row::allocated as _));
    PassTable { title: "pass (kB)", columns, share, is_flat: false }.fitted(report, view, rows)
}

/// Its shares are of self bytes: only those add up when names nest in each other.
pub(super) fn flat(report: &Report, view: &View, rows: &[(usize, &Row)]) -> Table {
    let (columns, share) = (main_columns(report, view), Some(Row::self_allocated as _));
    PassTable { title: "by name (kB)", columns, share, is_flat: true }.fitted(report, view, rows)
}

/// Every figure of one kind of memory.
pub(super) fn of_kind(report: &Report, memory: Memory, rows: &[(usize, &Row)]) -> Table {
    let columns = COLUMNS.iter().filter(|it| it.sort == Sort::Calls || it.memory == Some(memory));
    let (title, bytes): (_, fn(&Row) -> u64) = match memory {
        Memory::Heap => ("pass (heap kB)", |row| Memory::Heap.allocated(row)),
        Memory::Regions => ("pass (region kB)", |row| Memory::Regions.allocated(row)),
    };
    let mut columns = Vec::from_iter(columns.copied());
    columns.retain(|column| (column.read)(report.total_row()).is_some());
    let taken = "Segments taken adds up every segment that a region took, even one that it gave \
                 back at once. It is not memory held.";
    let mut layout = PassTable { title, columns, share: Some(bytes), is_flat: false };
    let mut table = layout.table(report, rows);
    if !table.fits() {
        // The table of both kinds has the calls and a share.
        layout.columns.remove(0);
        table = PassTable { share: None, ..layout }.table(report, rows);
    }
    table.with((memory == Memory::Regions).then_some(taken)).with(peak_note(report))
}

/// The columns that say something of this report, with the one that the view sorts by.
fn main_columns(report: &Report, view: &View) -> Vec<Column> {
    use Sort::*;
    let (total, memories) = (report.total_row(), Memory::shown(report.total_row()));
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
        (Time, true),
    ];
    let mut sorts = Vec::from_iter(wanted.iter().filter(|it| it.1).map(|it| it.0));
    if !sorts.contains(&view.sort) {
        sorts.insert(sorts.len() - 1, view.sort);
    }
    let columns = sorts.into_iter().filter_map(Sort::column);
    let known = columns.filter(|column| (column.read)(total).is_some());
    let heading = |column: &Column| match column.sort {
        HeapAllocated => "on heap",
        RegionAllocated => "in regions",
        SegmentPeak | SegmentBytes => column.heading,
        _ if column.memory.is_some() => column.word,
        _ => column.heading,
    };
    known.map(|column| Column { heading: heading(column), ..*column }).collect()
}

impl PassTable {
    /// Gives up the columns that matter least, until the names have room. Other views have them.
    fn fitted(mut self, report: &Report, view: &View, rows: &[(usize, &Row)]) -> Table {
        let mut table = self.table(report, rows);
        let resident = if differs_much(report) { Sort::SelfAllocated } else { Sort::ResidentRise };
        let spares = [Sort::Requests, Sort::SegmentPeak, Sort::HeapAllocated, Sort::MappedRise];
        for spare in spares.into_iter().chain([resident, Sort::Retained]) {
            let index = self.columns.iter().position(|column| column.sort == spare);
            if let Some(index) = index.filter(|_| spare != view.sort && !table.fits()) {
                self.columns.remove(index);
                table = self.table(report, rows);
            }
        }
        let adopted = (report.total_row().adopted() > 0).then_some(
            "Adopted bytes are what other threads did meanwhile, whether or not it was for that pass.",
        );
        table.with(adopted).with(peak_note(report))
    }

    fn table(&self, report: &Report, rows: &[(usize, &Row)]) -> Table {
        let total = report.total_row();
        let has_marks = total.marks().next().is_some();
        // The share goes just after the figure that it is a share of.
        let shared = if self.is_flat { "self" } else { "allocated" };
        let after = self.columns.iter().position(|it| it.heading == shared).map_or(0, |at| at + 1);
        let cells = |row: &Row, marks: String| {
            let mut cells = Vec::from_iter(self.columns.iter().map(|column| {
                let blank = self.is_flat && column.is_nested() && row.kind() == RowKind::Remainder;
                let figure = (column.read)(row).filter(|_| !blank);
                figure.map(|figure| column.unit.show(figure)).unwrap_or_default()
            }));
            cells.splice(after..after, self.share.map(|of| share(of(row), total.allocated())));
            cells.extend(has_marks.then_some(marks));
            cells
        };
        let mut headings = Vec::from_iter(self.columns.iter().map(|column| column.heading));
        headings.splice(after..after, self.share.map(|_| "share"));
        headings.extend(has_marks.then_some("marks"));
        let mut table = Table::stacked(self.title, &headings);
        rows.iter()
            .for_each(|&(depth, row)| table.row(depth, label(row), cells(row, letters(row))));
        // The total has its rows' marks, but its own peak is a bound only if the run's is not known.
        let is_bound = total.all_marks().contains(Mark::PeakBound)
            && report.peak().is_none_or(|peak| peak.extent == Extent::Family);
        table.total(cells(total, String::from_iter(is_bound.then(|| Mark::PeakBound.letter()))));
        legend(total).for_each(|(letter, meaning)| table.note(format!("{letter}: {meaning}")));
        table
    }
}

/// What each pass held at the peak and at the end.
pub(super) fn held(report: &Report, rows: &[(usize, &Row)]) -> Option<Table> {
    let total = report.total_row();
    let (peak, end) = total.held_at_peak().zip(total.held_at_end())?;
    let cells = |row: &Row| {
        let (at_peak, at_end) = (row.held_at_peak().unwrap_or(0), row.held_at_end().unwrap_or(0));
        let own = row.figures.self_held.unwrap_or_default();
        [
            kb(at_peak),
            share(at_peak, peak),
            kb(own.at_peak),
            kb(at_end),
            share(at_end, end),
            kb(own.at_end),
        ]
    };
    let mut table =
        Table::new("held (kB)", ["at peak", "share", "self", "at end", "share", "self"]);
    rows.iter().for_each(|&(depth, row)| table.row(depth, label(row), cells(row)));
    table.total(cells(total));
    let (margin, runs) = (run(report).margin, run(report).runs);
    let estimates = (margin != Default::default()).then(|| {
        format!(
            "These are estimates. 19 times in 20, a row is within {} at the peak, and within {} at the end.",
            size(margin.at_peak),
            size(margin.at_end)
        )
    });
    let merged =
        (runs > 1).then(|| format!("They add up {runs} runs, each at its own peak and end."));
    Some(table.with(estimates).with(merged))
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
        family("heapAllocated.details", |row| Memory::Heap.allocated(row));
    }
    table
}
