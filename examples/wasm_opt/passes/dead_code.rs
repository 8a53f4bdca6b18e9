//! Removes pure computations whose results are dropped.
//!
//! It walks backwards, so it knows the fate of each value before it meets what pushed it.

use std::iter::repeat_n;

use regionscope::Region;
use regionscope::collections::Vec;

use crate::ir::{Function, Inst};

#[derive(Clone, Copy)]
enum Fate {
    Used,
    DroppedAt(usize),
}

pub(super) fn run(function: &mut Function, scratch: &Region) {
    let code = &mut *function.code;
    // The top of the operand stack; anything below it is used.
    let mut fates = Vec::new_in(scratch);
    for at in (0..code.len()).rev() {
        let Some((pops, pushes)) = code[at].arity() else {
            fates.clear();
            continue;
        };
        if let Some(&Fate::DroppedAt(drop)) = fates.last()
            && let Inst::Drop(count) = code[drop]
            && let Some(replacement) = without_result(code[at], pops)
        {
            code[drop] = drop_of(count - 1);
            code[at] = replacement;
        }
        fates.truncate(fates.len().saturating_sub(pushes.into()));
        let fate = if let Inst::Drop(_) = code[at] { Fate::DroppedAt(at) } else { Fate::Used };
        fates.extend(repeat_n(fate, pops.into()));
    }
}

/// An instruction with the operands and effects of `inst`, but no result.
fn without_result(inst: Inst, pops: u16) -> Option<Inst> {
    match inst {
        Inst::Tee(local) => Some(Inst::Set(local)),
        _ => inst.is_pure().then(|| drop_of(pops)),
    }
}

fn drop_of<'r>(count: u16) -> Inst<'r> {
    if count == 0 { Inst::Nop } else { Inst::Drop(count) }
}
