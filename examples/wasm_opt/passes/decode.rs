//! Validates a function's bytes and turns them into IR.

use regionscope::Region;
use regionscope::collections::Vec;
use regionscope::stats;
use wasmparser::{Operator, Result};

use crate::Source;
use crate::integer::Integer;
use crate::ir::{Encoding, Function, Inst};
use crate::statistics::{Class, DECODING, INSTRUCTIONS};

/// Returns `None` for a valid function that the IR cannot express.
pub(super) fn run<'r>(source: &Source<'r>, region: &'r Region) -> Result<Option<Function<'r>>> {
    let _timing = DECODING.start();
    let body = &source.body;
    let mut validator = source.validator();

    let params = validator.len_locals();
    let mut locals = Vec::new_in(region);
    locals.extend((0..params).filter_map(|param| validator.get_local_type(param)));
    let mut supported = true;
    let mut declarations = body.get_locals_reader()?;
    for _ in 0..declarations.get_count() {
        let offset = declarations.original_position();
        let (count, ty) = declarations.read()?;
        validator.define_locals(offset, count, ty)?;
        locals.resize(locals.len() + count as usize, ty);
        // Such a local needs its stores to stay valid, even the dead ones.
        supported &= ty.is_defaultable();
    }

    // Frozen while it is still the last block, it gives its spare capacity back.
    let locals = locals.into_bump_slice();

    // Reading the body twice saves the buffers that a growing vector would outgrow.
    let mut reader = body.get_operators_reader()?;
    let mut code = Vec::with_capacity_in(reader.clone().into_iter().count(), region);
    while !reader.eof() {
        let (operator, offset) = reader.read_with_offset()?;
        let arity = operator.operator_arity(&validator);
        validator.op(offset, &operator)?;
        let [start, end] =
            [offset, reader.original_position()].map(|at| (at - body.range().start) as u32);
        let opcode = body.as_bytes()[start as usize];
        let inst = translate(&operator, opcode, Encoding { start, end }, arity, region);
        stats::if_on!(
            INSTRUCTIONS.hit(inst.map_or(Class::Control, |inst| Class::of(inst, opcode)))
        );
        match inst {
            Some(inst) => code.push(inst),
            None => supported = false,
        }
    }
    reader.finish()?;

    Ok(supported.then(|| Function {
        params: params as usize,
        locals,
        body: body.as_bytes(),
        code: code.into_bump_slice_mut(),
    }))
}

fn translate<'r>(
    operator: &Operator,
    opcode: u8,
    encoding: Encoding,
    arity: Option<(u32, u32)>,
    region: &'r Region,
) -> Option<Inst<'r>> {
    use Operator as O;
    if let Some(integer) = Integer::from_opcode(opcode) {
        return Some(Inst::Integer(integer));
    }
    Some(match *operator {
        O::Nop => Inst::Nop,
        O::I32Const { value } => Inst::I32(value),
        O::I64Const { value } => Inst::I64(value),
        O::LocalGet { local_index } => Inst::Get(local_index),
        O::LocalSet { local_index } => Inst::Set(local_index),
        O::LocalTee { local_index } => Inst::Tee(local_index),
        O::Drop => Inst::Drop(1),
        O::Block { blockty } => Inst::Block(blockty),
        O::Loop { blockty } => Inst::Loop(blockty),
        O::If { blockty } => Inst::If(blockty),
        O::Else => Inst::Else,
        O::End => Inst::End,
        O::Br { relative_depth } => Inst::Br(relative_depth),
        O::BrIf { relative_depth } => Inst::BrIf(relative_depth),
        O::BrTable { ref targets } => {
            let depths =
                region.alloc_slice_fill_copy(targets.len() as usize + 1, targets.default());
            for (depth, target) in depths.iter_mut().zip(targets.targets()) {
                *depth = target.ok()?;
            }
            Inst::BrTable(region.alloc(&*depths))
        }
        O::Unreachable => Inst::Unreachable,
        O::Return
        | O::ReturnCall { .. }
        | O::ReturnCallIndirect { .. }
        | O::ReturnCallRef { .. }
        | O::Throw { .. }
        | O::ThrowRef => Inst::Exit(encoding),
        // These have edges that the control-flow graph does not model.
        O::Try { .. }
        | O::TryTable { .. }
        | O::BrOnNull { .. }
        | O::BrOnNonNull { .. }
        | O::BrOnCast { .. }
        | O::BrOnCastFail { .. } => return None,
        _ => {
            let (pops, pushes) = arity?;
            let (pops, pushes) = (pops.try_into().ok()?, pushes.try_into().ok()?);
            Inst::Other { encoding, pops, pushes, pure: is_pure(opcode) }
        }
    })
}

fn is_pure(opcode: u8) -> bool {
    matches!(
        opcode,
        0x1b | 0x1c // select
        | 0x23 // global.get
        | 0x43 | 0x44 // float constants
        | 0x5b..=0x66 // float comparisons
        | 0x8b..=0xa6 // float arithmetic
        | 0xb2..=0xbf // conversions to floats, and reinterpretations
    )
}
