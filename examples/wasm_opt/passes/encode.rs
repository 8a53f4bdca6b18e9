//! Turns IR back into the bytes of a function body.

use anyhow::Result;
use wasm_encoder::{Encode, InstructionSink, ValType};

use crate::ir::{Function, Inst};

/// The result is on the heap, as it outlives the function's region.
pub(super) fn run(function: &Function) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let declarations = function.locals[function.params..].chunk_by(PartialEq::eq);
    declarations.clone().count().encode(&mut body);
    for run in declarations {
        run.len().encode(&mut body);
        ValType::try_from(run[0])?.encode(&mut body);
    }

    for &inst in function.code.iter() {
        let mut sink = InstructionSink::new(&mut body);
        match inst {
            Inst::Nop => {}
            Inst::I32(value) => _ = sink.i32_const(value),
            Inst::I64(value) => _ = sink.i64_const(value),
            Inst::Get(local) => _ = sink.local_get(local),
            Inst::Set(local) => _ = sink.local_set(local),
            Inst::Tee(local) => _ = sink.local_tee(local),
            Inst::Drop(count) => (0..count).for_each(|_| _ = sink.drop()),
            Inst::Block(ty) => _ = sink.block(ty.try_into()?),
            Inst::Loop(ty) => _ = sink.loop_(ty.try_into()?),
            Inst::If(ty) => _ = sink.if_(ty.try_into()?),
            Inst::Else => _ = sink.else_(),
            Inst::End => _ = sink.end(),
            Inst::Br(depth) => _ = sink.br(depth),
            Inst::BrIf(depth) => _ = sink.br_if(depth),
            Inst::BrTable(depths) => {
                let default = depths.len() - 1;
                sink.br_table(depths[..default].iter().copied(), depths[default]);
            }
            Inst::Integer(integer) => body.push(integer.opcode),
            Inst::Unreachable => _ = sink.unreachable(),
            Inst::Exit(encoding) | Inst::Other { encoding, .. } => {
                body.extend_from_slice(encoding.bytes(function.body))
            }
        }
    }
    Ok(body)
}
