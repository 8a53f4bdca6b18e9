//! Builds the control-flow graph.
//!
//! Control flow is structured, so one walk finds every edge. Unreachable blocks get no edges.

use std::iter::successors;
use std::ops::Range;

use regionscope::Region;
use regionscope::collections::Vec;

use crate::ir::{Function, Inst};
use crate::statistics::BLOCKS;

/// A basic block. Blocks are in the order of their code, so the first is the entry.
pub(super) struct Block<'r> {
    pub code: Range<usize>,
    predecessors: Edges<'r>,
}

type Edges<'r> = Option<&'r Edge<'r>>;

struct Edge<'r> {
    from: usize,
    next: Edges<'r>,
}

impl Block<'_> {
    pub(super) fn is_reachable(&self) -> bool {
        self.code.start == 0 || self.predecessors.is_some()
    }

    pub(super) fn predecessors(&self) -> impl Iterator<Item = usize> {
        successors(self.predecessors, |edge| edge.next).map(|edge| edge.from)
    }
}

/// An open `block`, `loop` or `if`.
#[derive(Default)]
struct Label<'r> {
    /// A loop's first block, where branches to it go.
    header: Option<usize>,
    /// Branches that wait for the `end`.
    exits: Edges<'r>,
    /// The block that tested an `if`, until its false edge is placed.
    test: Option<usize>,
}

pub(super) fn build<'r>(function: &Function, region: &'r Region) -> &'r [Block<'r>] {
    let link = |edges: Edges<'r>, from: Option<usize>| match from {
        // Cases of a table often share a target.
        Some(from) if edges.is_none_or(|edge| edge.from != from) => {
            Some(&*region.alloc(Edge { from, next: edges }))
        }
        _ => edges,
    };
    let scratch = region.child("labels");
    let mut labels = Vec::new_in(&scratch);
    labels.push(Label::default());
    // Edges are allocated after this vector, so it could not grow in place.
    let ends_block = |inst: &&Inst| inst.arity().is_none() && !matches!(inst, Inst::Block(_));
    let mut blocks = Vec::with_capacity_in(function.code.iter().filter(ends_block).count(), region);
    blocks.push(Block { code: 0..function.code.len(), predecessors: None });

    for (at, inst) in function.code.iter().enumerate() {
        let current = blocks.len() - 1;
        let here = blocks[current].is_reachable().then_some(current);
        let mut branch = |depth: u32| {
            let index = labels.len() - 1 - depth as usize;
            let edges = match labels[index].header {
                Some(header) => &mut blocks[header].predecessors,
                None => &mut labels[index].exits,
            };
            *edges = link(*edges, here);
        };
        // An instruction that ends its block gives the edges into the next one.
        let predecessors = match *inst {
            Inst::Block(_) => {
                labels.push(Label::default());
                continue;
            }
            Inst::Loop(_) => {
                labels.push(Label { header: Some(current + 1), ..Label::default() });
                link(None, here)
            }
            Inst::If(_) => {
                labels.push(Label { test: here, ..Label::default() });
                link(None, here)
            }
            Inst::Else => {
                branch(0);
                link(None, labels.last_mut().and_then(|label| label.test.take()))
            }
            Inst::End => match labels.pop() {
                Some(label) if !labels.is_empty() => link(link(label.exits, label.test), here),
                _ => break,
            },
            Inst::Br(depth) => {
                branch(depth);
                None
            }
            Inst::BrIf(depth) => {
                branch(depth);
                link(None, here)
            }
            Inst::BrTable(depths) => {
                depths.iter().copied().for_each(branch);
                None
            }
            Inst::Unreachable | Inst::Exit(_) => None,
            _ => continue,
        };
        blocks[current].code.end = at + 1;
        blocks.push(Block { code: at + 1..function.code.len(), predecessors });
    }
    blocks.iter().for_each(|block| BLOCKS.record(block.code.len() as u64));
    blocks.into_bump_slice()
}
