//! Making a report, and starting afresh.

use std::mem;

use regionscope_report::Report;
use regionscope_report::internal::{Detail, Figures, Mark, Marks, Pass, Record, RowKind};

use super::tree::{OUTSIDE, Row, TOP};
use super::{Books, Recorder};
use crate::ProfileOptions;

impl Recorder {
    pub(crate) fn report(&self) -> Report {
        if self.books.stack.is_empty() {
            return self.books.report();
        }
        let mut books = self.books.clone();
        books.close_dropped(self.mailbox.peek());
        while !books.stack.is_empty() {
            books.cut_short(Mark::Open);
        }
        books.report()
    }

    /// Forgets what has been reported. Open scopes begin again from where they were last seen.
    pub(crate) fn restart(&mut self, options: &ProfileOptions) {
        self.close_dropped();
        let old = mem::replace(&mut self.books, Books::new(options));
        let books = &mut self.books;
        (books.unit, books.last_seen, books.foreign) = (old.unit, old.last_seen, old.foreign);
        for frame in &old.stack {
            let row = &old.tree[frame.row];
            let name = if frame.overflowed { &old.overflow_name } else { &*row.name };
            let innermost =
                old.stack.iter().rfind(|inner| inner.source.is(frame.source)).unwrap_or(frame);
            let depth = books.stack.len();
            books.push(frame.ticket, name, frame.source, innermost.live);
            if let Some(new) = books.stack.get_mut(depth) {
                (new.unit_changes, new.began_unwinding) =
                    (frame.unit_changes, frame.began_unwinding);
            }
        }
    }
}

impl Books {
    fn report(&self) -> Report {
        let rows = self.tree.rows();
        let mut siblings = vec![0; rows.len()];
        let mut passes: Vec<Pass> = Vec::with_capacity(rows.len());
        for row in rows {
            passes.push(self.pass(row, siblings[row.parent]));
            siblings[row.parent] += u32::from(row.kind == RowKind::Pass);
        }
        // Parents come before their children, so each row is complete when it is taken off the end.
        let mut top = Vec::new();
        while let Some(pass) = passes.pop() {
            match rows[passes.len()].parent {
                _ if passes.len() == OUTSIDE && is_blank(&rows[OUTSIDE]) => {}
                TOP => top.push(pass),
                parent => passes[parent].children.push(pass),
            }
        }
        Record {
            passes: top,
            peak: self.peak.snapshot(&self.tree),
            most_live: self.census.most_live(),
            tracks: self.clock.iter().filter_map(|clock| clock.track()).collect(),
            ..Record::default()
        }
        .finish()
    }

    fn pass(&self, row: &Row, order: u32) -> Pass {
        let detail = Detail {
            per_call: row.per_call.snapshot(),
            worst_units: row.worst_units.iter().collect(),
            types: self.census.snapshot(&row.types),
            ..Detail::default()
        };
        let figures = Figures {
            calls: row.calls,
            self_allocated: row.own.allocated,
            self_segment_bytes: row.own.segments,
            retained: row.retained,
            peak: row.peak,
            nanos: row.nanos,
            marks: row.marks,
            detail: detail.into(),
            ..Figures::default()
        };
        Pass { name: row.name.to_string(), kind: row.kind, order, figures, children: Vec::new() }
    }
}

fn is_blank(row: &Row) -> bool {
    (row.own.allocated, row.own.segments, row.retained, row.marks) == (0, 0, 0, Marks::default())
}
