//! The tables with a row for each pass.

use super::{Sections, Table};
use crate::analysis::{COLUMNS, Column, Sort, flatten, kb, peak_note, share, size};
use crate::model::{
    Extent, Held, Mark, Memory, NOTABLE_RISE, Row, RowKind, Run, label, legend, letters, list,
    memories, trails, walk,
};
use crate::summary::differs_much;

/// How many passes an abridged table has, beside its remainders.
const PASSES_WHEN_ABRIDGED: usize = 20;

impl Sections<'_> {
    pub(super) fn passes(&self) -> Table {
        if !self.view.is_abridged() {
            return self.both(&self.selection.walk(), "pass (kB)", Sort::Allocated);
        }
        let (largest, all) = self.report.largest(&self.selection, self.view, PASSES_WHEN_ABRIDGED);
        let peaks = "Peak is the most that one call added. Held at peak is the row's part of the run's peak.";
        let more = format!("These are the {PASSES_WHEN_ABRIDGED} largest of {all} rows.");
        self.both(&largest.walk(), "pass (kB)", Sort::Allocated)
            .with_if(self.total.held_at_peak().is_some(), peaks)
            .with_if(all > PASSES_WHEN_ABRIDGED, &(more + " The view `passes` has them all."))
    }

    /// Its shares are of self bytes: only those add up when names nest in each other.
    pub(super) fn flat(&self) -> Table {
        let rows = flatten(self.report, self.view);
        self.both(&list(walk(&rows)), "by name (kB)", Sort::SelfAllocated)
    }

    /// The table of heap and regions together, with the columns that say something of this report. It
    /// gives up those that matter least, until the names have room. Other views have them.
    fn both(&self, rows: &[(usize, &Row)], title: &str, shared: Sort) -> Table {
        use crate::analysis::Sort::*;
        let (total, memories, sort) = (self.total, memories(self.report), self.view.sort);
        let is_wanted = |it: &Sort| match it {
            HeapAllocated | RegionAllocated => memories.len() > 1,
            Adopted => total.adopted() > 0,
            SegmentPeak => memories == [Memory::Regions] && total.segment_bytes() > 0,
            Requests => memories == [Memory::Heap],
            MappedRise => total.figures.mapped_rise > Some(NOTABLE_RISE),
            _ => true,
        };
        let bytes = [Calls, Allocated, HeapAllocated, RegionAllocated, Adopted, SelfAllocated];
        let levels = [Retained, Peak, HeldAtPeak, SegmentPeak, Requests, ResidentRise, MappedRise];
        let mut sorts = list(bytes.iter().chain(&levels).copied().filter(is_wanted));
        sorts.extend((sort != Time && !sorts.contains(&sort)).then_some(sort));
        let heading = |column: &Column| match column.sort {
            HeapAllocated => "on heap",
            RegionAllocated => "in regions",
            SegmentPeak | SegmentBytes => column.heading,
            _ => column.memory.map_or(column.heading, |_| column.word),
        };
        sorts.push(Time);
        let columns = sorts.iter().filter_map(|sort| sort.column());
        let mut columns = list(columns.map(|it| Column { heading: heading(it), ..*it }));
        let mut table = self.tree(rows, title, &columns, shared);
        let resident = if differs_much(self.report) { SelfAllocated } else { ResidentRise };
        for &spare in &[Requests, SegmentPeak, HeapAllocated, MappedRise, resident, Retained] {
            if spare != sort && spare != shared && !table.fits() {
                columns.retain(|column| column.sort != spare);
                table = self.tree(rows, title, &columns, shared);
            }
        }
        let adopted = "Adopted bytes are what other threads did meanwhile, whether or not it was for that pass.";
        table.with_if(total.adopted() > 0, adopted).with(peak_note(self.report))
    }

    /// Every figure of one kind of memory.
    pub(super) fn of_kind(&self, memory: Memory) -> Table {
        let is_wanted = |it: &Column| it.sort == Sort::Calls || it.memory == Some(memory);
        let columns = list(COLUMNS.iter().copied().filter(is_wanted));
        let title = if memory == Memory::Heap { "pass (heap kB)" } else { "pass (region kB)" };
        // Where room is short, the table of both kinds has the calls and a share.
        let tree = |columns, shared| self.tree(&self.selection.walk(), title, columns, shared);
        let table = Some(tree(&columns, columns[1].sort)).filter(Table::fits);
        let table = table.unwrap_or_else(|| tree(&columns[1..], Sort::Order));
        let taken = "Segments taken adds up every segment that a region took, even one that it gave \
                     back at once. It is not memory held.";
        table.with_if(memory == Memory::Regions, taken).with(peak_note(self.report))
    }

    /// Those of the columns that the report has. Any that is `shared` is followed by its share of all
    /// that was allocated.
    fn tree(&self, rows: &[(usize, &Row)], title: &str, columns: &[Column], shared: Sort) -> Table {
        let (total, has_marks) = (self.total, self.total.marks().next().is_some());
        let columns = list(columns.iter().filter(|it| (it.read)(total).is_some()));
        let cells = |row: &Row, marks: String| {
            // The rows of the flat view may nest in each other, so its remainder has only self figures.
            let only_self = shared == Sort::SelfAllocated && row.kind() == RowKind::Remainder;
            let mut cells = Vec::new();
            for it in &columns {
                let is_blank = only_self && it.is_nested();
                cells.push(if is_blank { String::new() } else { it.show(row) });
                let part = (it.sort == shared).then(|| (it.read)(row).unwrap_or(0) as u64);
                cells.extend(part.map(|part| share(part, total.allocated())));
            }
            cells.extend(has_marks.then_some(marks));
            cells
        };
        let mut headings = Vec::new();
        for it in &columns {
            headings.push(it.heading);
            headings.extend((it.sort == shared).then_some("share"));
        }
        headings.extend(has_marks.then_some("marks"));
        let mut table = Table::stacked(title, &headings);
        rows.iter().for_each(|&(at, row)| table.row(at, &label(row), &cells(row, letters(row))));
        // The total has its rows' marks, but its own peak is a bound only if the run's is not known.
        let is_unknown = self.report.peak().is_none_or(|peak| peak.extent == Extent::Family);
        let bound = total.marks().find(|&mark| mark == Mark::PeakBound && is_unknown);
        table.notes = list(legend(total).map(|(letter, meaning)| format!("{letter}: {meaning}")));
        table.total(&cells(total, bound.map_or(String::new(), |mark| mark.letter().into())))
    }

    /// What each pass held at the peak and at the end.
    pub(super) fn held(&self) -> Option<Table> {
        let (whole, &Run { margin, runs, .. }) = (self.total.sums.held?, self.run);
        let cells = |row: &Row| {
            let all = row.sums.held.unwrap_or_default();
            let own = row.figures.self_held.unwrap_or_default();
            let cells = |at: fn(Held) -> u64| [kb(at(all)), share(at(all), at(whole)), kb(at(own))];
            [cells(|it| it.at_peak), cells(|it| it.at_end)]
        };
        let headings = ["at peak", "share", "self", "at end", "share", "self"];
        let mut table = Table::new("held (kB)", &headings);
        for (depth, row) in self.selection.walk() {
            table.row(depth, &label(row), cells(row).as_flattened());
        }
        let (peak, end) = (size(margin.at_peak), size(margin.at_end));
        let within = format!("a row is within {peak} at the peak, and within {end} at the end");
        let estimates = format!("These are estimates. 19 times in 20, {within}.");
        let merged = format!("They add up {runs} runs, each at its own peak and end.");
        let table = table.total(cells(self.total).as_flattened());
        Some(table.with_if(margin != Held::default(), &estimates).with_if(runs > 1, &merged))
    }

    /// The flat rows as Eclipse OMR's two families of counters and one for the heap, each under its total.
    pub(super) fn omr(&self) -> Table {
        let rows = flatten(self.report, self.view);
        let mut table = Table::new("OMR counter", &["kB"]);
        let mut family = |name: &str, bytes: fn(&Row) -> Option<u64>| {
            let Some(total) = bytes(self.total) else { return };
            table.row(0, name, &[kb(total)]);
            for (path, row) in trails(walk(&rows)) {
                let path = list(path.iter().map(|key| key.0.label(key.1))).concat();
                table.row(0, &format!("{name}/{path}"), &[kb(bytes(row).unwrap_or(0))]);
            }
        };
        family("kbytesAllocated.details", |row| Some(row.regions().allocated()));
        family("segmentAllocation.details", |row| Some(row.segment_bytes()));
        family("heapAllocated.details", |row| Some(row.heap()?.allocated()));
        table
    }
}
