//! Removes the code that no path from the entry reaches.

use super::cfg::Block;
use crate::ir::{Function, Inst, erase_arm};

pub(super) fn run(function: &mut Function, blocks: &[Block]) {
    let code = &mut *function.code;
    let mut erased_to = 0;
    for block in blocks.iter().filter(|block| !block.is_reachable()) {
        let start = block.code.start;
        if start <= erased_to {
            continue;
        }
        erased_to = erase_arm(code, start);
        // Validation takes what follows an `end` to be reachable, and would miss the values that
        // the erased code pushed.
        if erased_to > start && code[start - 1] == Inst::End {
            code[start] = Inst::Unreachable;
        }
    }
}
