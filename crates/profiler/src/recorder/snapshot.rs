//! Making a report, and starting afresh.

use std::mem;

use regionscope_report::internal::{Mark, Notices, Pass, Process, Record, RowKind, Sites};

use super::tree::{OUTSIDE, Row, TOP};
use super::{Recorder, Ticket, clock};
use crate::ProfileOptions;
use crate::sites::Symbols;

/// What a scope had when earlier reports were taken.
#[derive(Clone, Copy)]
pub(super) struct Resumed {
    ticket: Ticket,
    /// How many reports found it open.
    reports: i64,
    /// Its region bytes and its heap bytes.
    allocated: [u64; 2],
}

impl Recorder {
    /// The figures so far. Scopes that are still open show what they have, and are marked.
    pub(crate) fn into_record(mut self, options: &ProfileOptions, symbols: &mut Symbols) -> Record {
        self.abandon_all(Mark::Open);
        let rows = self.tree.rows();
        let mut sites = vec![Sites::default(); rows.len()];
        for (row, stack, bytes) in self.samples.iter() {
            sites[row].add(symbols.frames(stack), bytes);
        }
        let mut siblings = vec![0; rows.len()];
        let mut passes: Vec<Pass> = Vec::with_capacity(rows.len());
        for (row, sites) in rows.iter().zip(sites) {
            passes.push(self.pass(row, siblings[row.parent], sites));
            siblings[row.parent] += u32::from(row.kind == RowKind::Pass);
        }
        // Parents come before their children, so each row is complete when it is taken off the end.
        let mut top = Vec::new();
        while let Some(pass) = passes.pop() {
            match rows[passes.len()].parent {
                _ if passes.len() == OUTSIDE && self.is_outside_blank() => {}
                TOP => top.push(pass),
                parent => passes[parent].children.push(pass),
            }
        }
        let highest = &self.process_peak;
        let process = (highest.live > 0).then(|| Process {
            peak: highest.live,
            path: self.tree.path(highest.row),
            unit: highest.unit.clone(),
            ..Process::default()
        });
        Record {
            passes: top,
            peak: self.peak.snapshot(&self.tree),
            heap_peak: self.heap.peak,
            process,
            shared: self.shared,
            most_live: self.census.most_live(),
            tracks: self.clock.iter().filter_map(|clock| clock.track()).collect(),
            site_interval: options.sites,
            notices: Notices {
                out_of_memory: self.room.ran_out,
                no_clock: !clock::HAS_CLOCK && (options.time || options.spans > 0),
                several_families: self.saw_several_families,
                ..Notices::default()
            },
        }
    }

    /// A shared part can cancel the rest of the row, which a merge would then bring out again.
    fn is_outside_blank(&self) -> bool {
        let figures = &self.tree[OUTSIDE].figures;
        let regions = (figures.self_allocated, figures.self_segment_bytes, figures.retained);
        (regions, figures.marks, self.shared) == Default::default()
            && figures.heap.as_ref().is_none_or(|heap| (heap.self_calls, heap.retained) == (0, 0))
    }

    fn pass(&self, row: &Row, order: u32, sites: Sites) -> Pass {
        let mut figures = row.figures.clone();
        let detail = &mut *figures.detail;
        (detail.per_call, detail.worst_units) = row.calls[0].snapshot();
        (detail.types, detail.sites) = (self.census.snapshot(&row.types), sites);
        if let Some(heap) = &mut figures.heap {
            (heap.per_call, heap.worst_units) = row.calls[1].snapshot();
        }
        Pass { name: row.name.to_string(), kind: row.kind, order, figures, children: Vec::new() }
    }

    /// Forgets what has been reported. Open scopes begin again from where they were last seen.
    pub(crate) fn restart(&mut self, options: &ProfileOptions) {
        let old = mem::replace(self, Self::new(options));
        (self.next_ticket, self.units) = (old.next_ticket, old.units);
        (self.last_seen, self.foreign) = (old.last_seen, old.foreign);
        self.units.forget_bytes();
        for (depth, frame) in old.stack.iter().enumerate() {
            let name =
                if frame.overflowed { &old.overflow_name } else { &*old.tree[frame.row].name };
            let inside = &old.stack[depth..];
            let same_arena = inside.iter().filter(|inner| inner.source.is(frame.source));
            let retained = same_arena.map(|inner| inner.levels.retained).sum();
            self.foreign.iter_mut().for_each(|foreign| foreign.resume(frame.ticket, retained));
            let at_entry = old.clock.as_ref().map_or(0, |clock| clock.live_at_entry(depth));
            self.push(frame.ticket, name, frame.source, at_entry.saturating_add_signed(retained));
            let Some(new) = self.stack.get_mut(depth) else { break };
            (new.unit_changes, new.began_unwinding) = (frame.unit_changes, frame.began_unwinding);
            new.is_eventful = true;
            let earlier = old.resumed.iter().find(|resumed| resumed.ticket == frame.ticket);
            let (reports, mut allocated) =
                earlier.map_or((0, [0; 2]), |it| (it.reports, it.allocated));
            for inner in inside {
                allocated[0] = allocated[0].saturating_add(inner.bytes.allocated);
                allocated[1] += inner.heap_allocated;
            }
            self.resumed.push(Resumed { ticket: frame.ticket, reports: reports + 1, allocated });
        }
    }

    /// If the innermost scope was open in earlier reports, and is now closing for good, this cancels
    /// their marks and returns the bytes that they showed.
    #[inline]
    pub(super) fn take_resumed(&mut self) -> [u64; 2] {
        let Some(top) = self.stack.last() else { return [0; 2] };
        let Some(resumed) = self.resumed.pop_if(|resumed| resumed.ticket == top.ticket) else {
            return [0; 2];
        };
        if !top.marks.contains(Mark::Open) && self.room.for_bytes(0).is_some() {
            let open_scopes = &mut self.tree[top.row].figures.detail.open_scopes;
            open_scopes.insert(top.ticket.0.get(), -resumed.reports);
        }
        resumed.allocated
    }
}
