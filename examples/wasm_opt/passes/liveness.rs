//! Finds the locals that are live, that is, may be read before they are next written.

use regionscope::Region;
use regionscope::collections::Vec;

use super::cfg::Block;
use crate::bits::{Bits, Set, Sets, empty_set};
use crate::ir::{Function, Inst};

/// Whether a set for each block, and one for each local, would pass 32 MiB.
pub(super) fn is_too_large(function: &Function, blocks: &[Block]) -> bool {
    let locals = function.locals.len();
    (blocks.len() + locals).saturating_mul(locals) > 8 * (32 << 20)
}

/// Turns the locals live after `inst` into those live before it.
pub(super) fn step_back(live: &mut [Bits], inst: Inst) {
    match inst {
        Inst::Get(local) => live.insert(local),
        Inst::Set(local) | Inst::Tee(local) => live.remove(local),
        _ => {}
    }
}

/// Returns the locals live at the end of each block.
pub(super) fn run<'s>(function: &Function, blocks: &[Block], scratch: &'s Region) -> Sets<'s> {
    let locals = function.locals.len();
    let mut live_out = Sets::new(blocks.len(), locals, scratch);
    let mut reads = Sets::new(blocks.len(), locals, scratch);
    let mut writes = Sets::new(blocks.len(), locals, scratch);
    for (index, block) in blocks.iter().enumerate() {
        for &inst in function.code[block.code.clone()].iter().rev() {
            step_back(&mut reads[index], inst);
            if let Inst::Set(local) | Inst::Tee(local) = inst {
                writes[index].insert(local);
            }
        }
    }

    // Changes are pushed to predecessors. Gathering from successors would rescan a table of
    // thousands of cases whenever one of them changed.
    let live = empty_set(locals, scratch);
    let queued = scratch.alloc_slice_fill_copy(blocks.len(), true);
    let mut queue = Vec::from_iter_in(0..blocks.len(), scratch);
    while let Some(index) = queue.pop() {
        queued[index] = false;
        for (word, live) in live.iter_mut().enumerate() {
            live.0 = reads[index][word].0 | live_out[index][word].0 & !writes[index][word].0;
        }
        for from in blocks[index].predecessors() {
            if live_out[from].union(live) && !queued[from] {
                queued[from] = true;
                queue.push(from);
            }
        }
    }
    live_out
}
