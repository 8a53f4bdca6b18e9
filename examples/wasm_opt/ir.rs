//! The IR: a function as a flat list of stack-machine instructions.
//!
//! Passes edit the list in place and delete by writing [`Inst::Nop`], so positions never move.

use wasmparser::{BlockType, ValType};

use crate::integer::Integer;

pub(crate) struct Function<'r> {
    /// How many of `locals` are parameters.
    pub params: usize,
    pub locals: &'r [ValType],
    pub code: &'r mut [Inst<'r>],
    /// The bytes that it was decoded from.
    pub body: &'r [u8],
}

/// Where an instruction is in [`Function::body`]. A slice would be twice the size.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Encoding {
    pub start: u32,
    pub end: u32,
}

impl Encoding {
    pub(crate) fn bytes(self, body: &[u8]) -> &[u8] {
        &body[self.start as usize..self.end as usize]
    }
}

// Instructions are most of the optimiser's memory.
const _: () = assert!(size_of::<Inst>() <= 16);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inst<'r> {
    Nop,
    I32(i32),
    I64(i64),
    Integer(Integer),
    Get(u32),
    Set(u32),
    Tee(u32),
    /// Discards this many values.
    Drop(u16),
    Block(BlockType),
    Loop(BlockType),
    If(BlockType),
    Else,
    End,
    Br(u32),
    BrIf(u32),
    /// The targets, with the default last. The second reference keeps the variant one word wide.
    BrTable(&'r &'r [u32]),
    Unreachable,
    /// Leaves the function: a return, tail call or throw.
    Exit(Encoding),
    /// Anything else. If `pure`, it has no effect and cannot trap.
    Other {
        encoding: Encoding,
        pops: u16,
        pushes: u16,
        pure: bool,
    },
}

impl Inst<'_> {
    /// How many values this pops and pushes, or `None` if it is a control instruction.
    pub(crate) fn arity(self) -> Option<(u16, u16)> {
        match self {
            Inst::Nop => Some((0, 0)),
            Inst::I32(_) | Inst::I64(_) | Inst::Get(_) => Some((0, 1)),
            Inst::Integer(integer) => Some((integer.operands(), 1)),
            Inst::Set(_) => Some((1, 0)),
            Inst::Tee(_) => Some((1, 1)),
            Inst::Drop(count) => Some((count, 0)),
            Inst::Other { pops, pushes, .. } => Some((pops, pushes)),
            _ => None,
        }
    }

    /// Whether this does nothing but compute one value.
    pub(crate) fn is_pure(self) -> bool {
        match self {
            Inst::I32(_) | Inst::I64(_) | Inst::Get(_) => true,
            Inst::Integer(integer) => !integer.can_trap(),
            Inst::Other { pure, .. } => pure,
            _ => false,
        }
    }
}

/// Deletes from `start` up to the `else` or `end` of the enclosing block, and returns its position.
pub(crate) fn erase_arm(code: &mut [Inst], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0);
    loop {
        match code[at] {
            Inst::Else | Inst::End if depth == 0 => return at,
            Inst::Block(_) | Inst::Loop(_) | Inst::If(_) => depth += 1,
            Inst::End => depth -= 1,
            _ => {}
        }
        code[at] = Inst::Nop;
        at += 1;
    }
}

/// The position of the last instruction before `at` that has not been deleted.
pub(crate) fn previous(code: &[Inst], at: usize) -> Option<usize> {
    code[..at].iter().rposition(|inst| !matches!(inst, Inst::Nop))
}
