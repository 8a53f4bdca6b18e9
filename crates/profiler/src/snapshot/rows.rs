//! The rows of a report, while their figures are being put together.

use std::collections::HashMap;
use std::sync::Arc;
use std::{iter, mem};

use regionscope_report::internal::{
    self, Blocks, Figures, Held, MemoryFigures, RowPath, SiteFigures, TypeTally,
};
use regionscope_report::{RegionKey, Row, RowKind, TypeKey};
use regionscope_tally::{Flow, KindFlow};

use super::settle::{self, Settled, TOP};
use crate::recording::{NodeKind, Recording, RowNode, StackEntry, Totals, lock};

/// The figures of one stack, for a row or for one of its units.
pub(super) struct StackFigures {
    pub(super) stack: Arc<StackEntry>,
    /// The row's index in the draft.
    pub(super) row: usize,
    pub(super) unit: Option<String>,
    pub(super) figures: SiteFigures,
}

/// Each node of the profile's tree has an index here. The outside row's also stands for the top.
pub(super) struct Draft {
    indices: HashMap<u64, usize>,
    rows: Vec<DraftRow>,
    /// The memory that the profile's tree takes.
    pub(super) heap_bytes: usize,
}

struct DraftRow {
    /// `None` for an adopted node, whose figures go to its parent.
    kind: Option<RowKind>,
    name: String,
    parent: usize,
    figures: Figures,
}

impl Draft {
    /// Reads the tree, and with `restarts` empties it. The stacks of units are added to `stacks`.
    pub(super) fn new(
        recording: &Recording,
        restarts: bool,
        stacks: &mut Vec<StackFigures>,
    ) -> Self {
        let mut nodes = vec![Arc::clone(&recording.outside)];
        nodes.extend(lock(&recording.rows).iter().cloned());
        nodes.sort_unstable_by_key(|node| node.id);
        let indices = HashMap::from_iter(nodes.iter().map(|node| node.id).zip(0..));
        let flows = Vec::from_iter(nodes.iter().map(|node| lock(&node.totals).own));
        let settled = settle::settle(&nodes, &indices, &flows);
        let mut draft = Self { indices, rows: Vec::with_capacity(nodes.len()), heap_bytes: 0 };
        for (index, (node, settled)) in nodes.iter().zip(&settled).enumerate() {
            let mut totals = lock(&node.totals);
            draft.heap_bytes += size_of::<RowNode>() + node.name.len() + totals.heap_bytes();
            let figures = figures_of(&totals, settled, recording);
            let names_units = !figures.worst_units.is_empty();
            for (unit, largest) in totals.unit_stacks.iter().filter(|_| names_units) {
                stacks.extend(largest.iter().map(|&(ref stack, bytes)| {
                    let figures =
                        SiteFigures { allocated: Blocks { bytes, count: 0 }, ..Default::default() };
                    StackFigures {
                        stack: stack.clone(),
                        row: index,
                        unit: Some(unit.clone()),
                        figures,
                    }
                }));
            }
            if restarts {
                *totals = Totals::default();
            }
            let kind = match node.kind {
                NodeKind::Outside => Some(RowKind::Outside),
                NodeKind::Pass => Some(RowKind::Pass),
                NodeKind::Overflow => Some(RowKind::Overflow),
                NodeKind::Adopted => None,
            };
            draft.rows.push(DraftRow {
                kind,
                name: node.name.clone(),
                parent: settled.parent,
                figures,
            });
        }
        for index in 0..draft.rows.len() {
            let DraftRow { kind: None, parent, ref mut figures, .. } = draft.rows[index] else {
                continue;
            };
            let figures = mem::take(figures);
            draft.rows[parent].figures.merge(&figures);
        }
        draft
    }

    /// The index of the row that has the figures of the node with this id.
    pub(super) fn index(&self, id: u64) -> usize {
        let index = self.indices.get(&id).copied().unwrap_or(TOP);
        self.rows[index].kind.map_or(self.rows[index].parent, |_| index)
    }

    pub(super) fn figures(&mut self, index: usize) -> &mut Figures {
        &mut self.rows[index].figures
    }

    pub(super) fn path(&self, id: u64) -> RowPath {
        let lineage = iter::successors(Some(self.index(id)), |&index| {
            Some(self.rows[index].parent).filter(|&parent| parent != TOP)
        });
        let step = |row: &DraftRow| Some((row.kind?, row.name.clone()));
        let mut path = Vec::from_iter(lineage.filter_map(|index| step(&self.rows[index])));
        path.reverse();
        path
    }

    pub(super) fn add_type(&mut self, id: u64, key: (RegionKey, TypeKey), more: TypeTally) {
        self.figures(self.index(id)).types.entry(key).or_default().merge(&more);
    }

    pub(super) fn note_open(&mut self, id: u64, ticket: u64) {
        *self.figures(self.index(id)).open_scopes.entry(ticket).or_default() += 1;
    }

    /// Says of every row that its held bytes are known, and so far none.
    pub(super) fn start_holders(&mut self) {
        self.rows.iter_mut().for_each(|row| row.figures.self_held = Some(Held::default()));
    }

    /// The top-level rows, without those in which nothing has happened.
    pub(super) fn into_rows(mut self) -> Vec<Row> {
        let mut children = vec![Vec::new(); self.rows.len()];
        for (index, row) in self.rows.iter().enumerate().skip(1).filter(|it| it.1.kind.is_some()) {
            children[row.parent].push(index);
        }
        let mut rows = self.nested_rows(&children, TOP);
        let outside = mem::take(self.figures(TOP));
        let is_holder = outside.self_held.is_some_and(|held| held != Held::default());
        if has_happened(&outside) || (is_holder && !rows.is_empty()) {
            rows.push(internal::row(RowKind::Outside, String::new(), 0, outside, Vec::new()));
        }
        rows
    }

    /// Each row has only its own retained bytes until here, where its parent gets them too.
    fn nested_rows(&mut self, children: &[Vec<usize>], parent: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        for &index in &children[parent] {
            let nested = self.nested_rows(children, index);
            let DraftRow { kind, name, figures, .. } = &mut self.rows[index];
            let (kind, name, figures) =
                (kind.unwrap_or_default(), mem::take(name), mem::take(figures));
            if parent != TOP {
                let around = self.figures(parent);
                around.regions.retained += figures.regions.retained;
                if let Some((around, heap)) = around.heap.as_mut().zip(figures.heap.as_ref()) {
                    around.retained += heap.retained;
                }
            }
            if has_happened(&figures) || !nested.is_empty() {
                let order = if kind == RowKind::Pass { rows.len() as u32 } else { 0 };
                rows.push(internal::row(kind, name, order, figures, nested));
            }
        }
        rows
    }
}

fn has_happened(figures: &Figures) -> bool {
    let has_moved = |kind: &MemoryFigures| kind.self_allocated > 0 || kind.retained != 0;
    (figures.calls > 0 || figures.self_segment_bytes > 0 || figures.marks != Default::default())
        || !figures.open_scopes.is_empty()
        || iter::once(&figures.regions).chain(&figures.heap).any(has_moved)
}

fn figures_of(totals: &Totals, settled: &Settled, recording: &Recording) -> Figures {
    let Totals { calls, nanos, marks, own, .. } = *totals;
    let mut figures = Figures {
        calls,
        nanos: (recording.options.time && calls > 0).then_some(nanos),
        marks,
        open_scopes: totals.resumed.iter().map(|&(ticket, reports)| (ticket, -reports)).collect(),
        heap: recording.counts_heap.then(MemoryFigures::default),
        self_segment_bytes: own.segments.allocated.cast_unsigned(),
        growth: totals.growth.clone(),
        ..Figures::default()
    };
    let without_adopted = totals.without_adopted.as_deref().filter(|_| settled.has_lost_work);
    without_adopted.unwrap_or(&totals.of_calls).write_to(&mut figures);
    // Units that are only around some small pass inside this one say nothing of this one.
    let in_units = totals.bytes_in_units.cast_unsigned();
    if totals.has_units_inside && in_units < figures.per_call.sum() / 2 {
        (figures.growth, figures.worst_units) = Default::default();
    }
    let Flow { heap, regions, .. } = own;
    write_own(regions, &mut figures.regions);
    figures.heap.iter_mut().for_each(|figures| write_own(heap, figures));
    if settled.is_adopted {
        figures.self_adopted = own.allocated().max(0).cast_unsigned();
    }
    figures
}

fn write_own(own: KindFlow, figures: &mut MemoryFigures) {
    figures.self_allocated = own.allocated.max(0).cast_unsigned();
    figures.self_requests = Some(own.requests.cast_unsigned());
    figures.retained = own.retained;
}
