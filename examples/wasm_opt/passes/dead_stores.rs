//! Removes stores to locals that nothing reads.

use regionscope::Region;

use super::cfg::Block;
use super::liveness::step_back;
use crate::bits::{Set, Sets, empty_set};
use crate::ir::{Function, Inst, previous};

pub(super) fn run(function: &mut Function, blocks: &[Block], live_out: &Sets, scratch: &Region) {
    let live = empty_set(function.locals.len(), scratch);
    for (index, block) in blocks.iter().enumerate() {
        live.copy_from_slice(&live_out[index]);
        let code = &mut function.code[block.code.clone()];
        for at in (0..code.len()).rev() {
            match code[at] {
                Inst::Set(local) if !live.has(local) => code[at] = Inst::Drop(1),
                Inst::Tee(local) if !live.has(local) => code[at] = Inst::Nop,
                // A value that is stored and read straight back can stay on the stack. If that
                // was its only read, the next step finds the `tee` dead.
                Inst::Get(local) => {
                    if let Some(store) = previous(code, at)
                        && code[store] == Inst::Set(local)
                    {
                        (code[store], code[at]) = (Inst::Tee(local), Inst::Nop);
                    }
                }
                _ => {}
            }
            step_back(live, code[at]);
        }
    }
}
