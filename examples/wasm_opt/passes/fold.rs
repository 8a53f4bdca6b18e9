//! Folds integer constants, identities such as `x + 0`, and branches on constants.
//!
//! It runs the code on a stack of what is known about each value. Constants are followed through
//! locals until paths join. An instruction that would trap is left to do so.

use regionscope::Region;
use regionscope::collections::Vec;

use crate::integer::{Integer, Op};
use crate::ir::{Function, Inst, erase_arm};
use crate::statistics::{BRANCHES, CONSTANTS, IDENTITIES};

/// What is known about a value on the stack. `at` is the instruction that pushed it.
#[derive(Clone, Copy)]
enum Value {
    Unknown,
    Constant {
        at: usize,
        value: i64,
    },
    /// An `i64` made from an `i32`.
    Widened {
        at: usize,
    },
}

/// A local's value, which holds only until paths next join.
#[derive(Clone, Copy)]
struct Fact {
    value: i64,
    joins: u32,
}

struct Folder<'a, 'r> {
    code: &'a mut [Inst<'r>],
    /// The top of the operand stack; anything below it is unknown.
    stack: Vec<'a, Value>,
    facts: &'a mut [Option<Fact>],
    /// Joins passed so far. Counting them forgets all facts in constant time.
    joins: u32,
    /// For each open block, whether it was an `if` whose `else` is never taken.
    dead_else: Vec<'a, bool>,
}

pub(super) fn run(function: &mut Function, scratch: &Region) {
    let facts = scratch.alloc_slice_fill_copy(function.locals.len(), None);
    facts[function.params..].fill(Some(Fact { value: 0, joins: 0 }));
    let (stack, dead_else) = (Vec::new_in(scratch), Vec::new_in(scratch));
    let mut folder = Folder { code: function.code, stack, facts, joins: 0, dead_else };
    for at in 0..folder.code.len() {
        folder.step(at);
    }
}

impl Folder<'_, '_> {
    fn step(&mut self, at: usize) {
        let inst = self.code[at];
        let pushed = match inst {
            Inst::I32(value) => Value::Constant { at, value: value.into() },
            Inst::I64(value) => Value::Constant { at, value },
            Inst::Integer(integer) => self.integer(at, integer),
            Inst::Get(local) => match self.facts[local as usize] {
                Some(Fact { value, joins }) if joins == self.joins => Value::Constant { at, value },
                _ => Value::Unknown,
            },
            Inst::Set(local) => return self.store(local),
            Inst::Tee(local) => {
                self.store(local);
                Value::Unknown
            }
            _ => {
                let Some((pops, pushes)) = inst.arity() else { return self.control(at) };
                let kept = self.stack.len().saturating_sub(pops.into());
                self.stack.truncate(kept);
                return self.stack.resize(kept + usize::from(pushes), Value::Unknown);
            }
        };
        self.stack.push(pushed);
    }

    fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or(Value::Unknown)
    }

    fn store(&mut self, local: u32) {
        self.facts[local as usize] = match self.pop() {
            Value::Constant { value, .. } => Some(Fact { value, joins: self.joins }),
            _ => None,
        };
    }

    fn integer(&mut self, at: usize, integer: Integer) -> Value {
        use Value::{Constant, Unknown, Widened};
        let right = self.pop();
        let left = if integer.operands() == 2 { self.pop() } else { right };
        match (left, right) {
            (Constant { at: left, value: a }, Constant { at: right, value: b }) => {
                let Some(value) = integer.evaluate(a, b) else { return Unknown };
                CONSTANTS.hit();
                self.delete([left, right]);
                self.code[at] =
                    if integer.gives_i64() { Inst::I64(value) } else { Inst::I32(value as i32) };
                Constant { at, value }
            }
            (_, Constant { at: right, value }) if integer.identity() == Some(value) => {
                IDENTITIES.hit();
                self.delete([right, at]);
                left
            }
            (Widened { at: widen }, _) if integer.op == Op::Wrap => {
                IDENTITIES.hit();
                self.delete([widen, at]);
                Unknown
            }
            _ if matches!(integer.op, Op::WidenS | Op::WidenU) => Widened { at },
            _ => Unknown,
        }
    }

    fn delete(&mut self, positions: [usize; 2]) {
        positions.into_iter().for_each(|at| self.code[at] = Inst::Nop);
    }

    fn control(&mut self, at: usize) {
        let inst = self.code[at];
        let condition = match (inst, self.pop()) {
            (Inst::If(_) | Inst::BrIf(_) | Inst::BrTable(_), Value::Constant { at, value }) => {
                BRANCHES.hit();
                self.code[at] = Inst::Nop;
                Some(value as u32 as usize)
            }
            _ => None,
        };
        self.stack.clear();

        match (inst, condition) {
            (Inst::BrIf(_), Some(0)) => self.code[at] = Inst::Nop,
            (Inst::BrIf(depth), Some(_)) => self.code[at] = Inst::Br(depth),
            (Inst::BrTable(depths), Some(index)) => {
                self.code[at] = Inst::Br(depths[index.min(depths.len() - 1)]);
            }
            (Inst::If(ty), Some(condition)) => {
                self.code[at] = Inst::Block(ty);
                self.dead_else.push(condition != 0);
                if condition == 0 {
                    let end = erase_arm(self.code, at + 1);
                    if self.code[end] == Inst::Else {
                        self.code[end] = Inst::Nop;
                    }
                }
            }
            (Inst::Block(_) | Inst::If(_), _) => self.dead_else.push(false),
            (Inst::Loop(_), _) => {
                self.dead_else.push(false);
                self.joins += 1;
            }
            (Inst::Else, _) if self.dead_else.last() == Some(&true) => {
                self.code[at] = Inst::Nop;
                erase_arm(self.code, at);
            }
            (Inst::Else, _) => self.joins += 1,
            (Inst::End, _) => {
                self.dead_else.pop();
                self.joins += 1;
            }
            _ => {}
        }
    }
}
