//! An SSA graph as LLVM links it: blocks hold doubly linked instructions, and each of those has its
//! operands and a list of its uses.

use std::cell::Cell;
use std::iter::successors;

use crate::lower::Step;
use crate::storage::Storage;

type To<S, T> = <S as Storage>::Ref<T>;
type Link<S, T> = Cell<Option<To<S, T>>>;

pub struct BasicBlock<S: Storage> {
    number: u32,
    first: Link<S, Instruction<S>>,
    next: Link<S, BasicBlock<S>>,
}

pub struct Instruction<S: Storage> {
    opcode: u16,
    position: u32,
    block: To<S, BasicBlock<S>>,
    previous: Link<S, Instruction<S>>,
    next: Link<S, Instruction<S>>,
    operands: S::List<Operand<S>>,
    first_use: Link<S, Use<S>>,
}

pub struct Operand<S: Storage>(Cell<To<S, Instruction<S>>>);

pub struct Use<S: Storage> {
    user: To<S, Instruction<S>>,
    next: Link<S, Use<S>>,
}

/// The first block of each function.
pub struct Graph<S: Storage>(Vec<To<S, BasicBlock<S>>>);

impl<S: Storage> Graph<S> {
    pub fn build(functions: &[Vec<Step>], storage: &mut S) -> Self {
        let (mut entries, mut number) = (Vec::with_capacity(functions.len()), 0);
        let mut values: Vec<To<S, Instruction<S>>> = Vec::new();
        for steps in functions {
            values.clear();
            let (mut current, mut previous) = (None, None);
            for &Step { opcode, position, starts_block, ref operands } in steps {
                if starts_block {
                    (number, previous) = (number + 1, None);
                    let (first, next) = Default::default();
                    let block = storage.alloc(BasicBlock { number, first, next });
                    match current.replace(block) {
                        Some(last) => storage.get::<BasicBlock<S>>(last).next.set(Some(block)),
                        None => entries.push(block),
                    }
                }
                let block = current.expect("a function starts with a block");
                let used = operands.iter().map(|&index| values[index as usize]);
                let operands = storage.list(used.clone().map(|value| Operand(Cell::new(value))));
                let (next, first_use) = Default::default();
                let user = storage.alloc(Instruction {
                    opcode,
                    position,
                    block,
                    previous: Cell::new(previous),
                    next,
                    operands,
                    first_use,
                });
                match previous.replace(user) {
                    Some(last) => storage.get::<Instruction<S>>(last).next.set(Some(user)),
                    None => storage.get::<BasicBlock<S>>(block).first.set(Some(user)),
                }
                for value in used {
                    let next = storage.get::<Instruction<S>>(value).first_use.clone();
                    let first_use = storage.alloc(Use { user, next });
                    storage.get::<Instruction<S>>(value).first_use.set(Some(first_use));
                }
                values.push(user);
            }
        }
        Self(entries)
    }

    /// Follows every link, as an analysis would, and returns a checksum.
    pub fn walk(&self, storage: &S) -> u64 {
        let block = |it| storage.get::<BasicBlock<S>>(it);
        let instruction = |it| storage.get::<Instruction<S>>(it);
        let a_use = |it| storage.get::<Use<S>>(it);
        let mut sum = 0;
        for &entry in &self.0 {
            for each in successors(Some(block(entry)), |it| it.next.get().map(block)) {
                let first = each.first.get().map(instruction);
                for each in successors(first, |it| it.next.get().map(instruction)) {
                    sum += each.previous.get().map_or(0, |it| u64::from(instruction(it).opcode));
                    for operand in storage.items::<Operand<S>>(&each.operands) {
                        sum += u64::from(instruction(operand.0.get()).position);
                    }
                    for it in
                        successors(each.first_use.get().map(a_use), |it| it.next.get().map(a_use))
                    {
                        sum += u64::from(block(instruction(it.user).block).number);
                    }
                }
            }
        }
        sum
    }
}
