//! Turns a syntax tree into a flat list of SSA instructions, from which each storage builds its graph.
//!
//! The list has the program's operations, operands and blocks, but is not meant to be run. Each node
//! becomes an instruction, a variable stands for the last value that it was given, and one that was
//! changed in a branch or a loop gets a phi after that.

use std::collections::HashMap;
use std::mem;

use crate::tree::{Kind, Span, Visitor};

const PHI: u16 = u16::MAX;

pub struct Step {
    pub opcode: u16,
    pub position: u32,
    pub starts_block: bool,
    /// The indices of earlier steps of the same function.
    pub operands: Vec<u32>,
}

#[derive(Default)]
struct FunctionState {
    steps: Vec<Step>,
    variables: HashMap<String, u32>,
    /// The values that the open nodes will use.
    stack: Vec<u32>,
    /// Each variable that has been changed, with the value that it had before.
    changes: Vec<(String, u32)>,
    is_in_block: bool,
}

struct OpenNode {
    kind: Kind,
    position: u32,
    stack: usize,
    changes: usize,
    children: usize,
    /// The variable that the node reads or assigns.
    variable: Option<String>,
}

#[derive(Default)]
pub struct Lowering {
    finished: Vec<Vec<Step>>,
    outer: Vec<FunctionState>,
    current: FunctionState,
    open: Vec<OpenNode>,
}

fn branches(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, If | Conditional | For | ForEach | While | Switch | Try)
}

impl FunctionState {
    fn emit(&mut self, opcode: u16, position: u32, operands: Vec<u32>) -> u32 {
        let starts_block = !mem::replace(&mut self.is_in_block, true);
        self.steps.push(Step { opcode, position, starts_block, operands });
        self.steps.len() as u32 - 1
    }

    fn assign(&mut self, variable: String, value: u32) {
        if let Some(old) = self.variables.insert(variable.clone(), value) {
            self.changes.push((variable, old));
        }
    }

    fn join(&mut self, node: &OpenNode) {
        self.is_in_block = false;
        let mut changes = self.changes.split_off(node.changes);
        changes.sort_by(|a, b| a.0.cmp(&b.0));
        changes.dedup_by(|a, b| a.0 == b.0);
        for (variable, old) in changes {
            let phi = self.emit(PHI, node.position, vec![old, self.variables[&variable]]);
            self.variables.insert(variable.clone(), phi);
            self.changes.push((variable, old));
        }
    }
}

impl Lowering {
    /// The steps of each function, and last those of the script.
    pub fn finish(mut self) -> Vec<Vec<Step>> {
        self.finished.push(self.current.steps);
        self.finished
    }
}

impl Visitor for Lowering {
    fn enter(&mut self, kind: Kind, span: Span) {
        if let Some(parent) = self.open.last_mut() {
            self.current.is_in_block &= !(branches(parent.kind) && parent.children > 0);
            parent.children += 1;
        }
        let (stack, changes) = (self.current.stack.len(), self.current.changes.len());
        let position = span.start;
        self.open.push(OpenNode { kind, position, stack, changes, children: 0, variable: None });
        if kind == Kind::Function {
            self.outer.push(mem::take(&mut self.current));
        }
    }

    fn name(&mut self, text: &str) {
        if let Some(node @ OpenNode { kind: Kind::Identifier, .. }) = self.open.last_mut() {
            node.variable = Some(text.to_owned());
        }
    }

    fn bits(&mut self, _: u64) {}

    fn leave(&mut self, kind: Kind) {
        let mut node = self.open.pop().expect("each node is entered first");
        if kind == Kind::Function {
            let outer = self.outer.pop().expect("entering a function saved the outer one");
            self.finished.push(mem::replace(&mut self.current, outer).steps);
        }
        let function = &mut self.current;
        let operands = function.stack.split_off(node.stack);
        let value = match (kind, node.variable.take(), self.open.last_mut()) {
            (Kind::Block | Kind::Evaluate | Kind::Variables, ..) => return,
            (
                Kind::Identifier,
                name,
                Some(parent @ OpenNode { kind: Kind::Assign | Kind::Declarator, children: 1, .. }),
            ) => {
                parent.variable = name;
                return;
            }
            (Kind::Identifier, Some(name), _) => match function.variables.get(&name) {
                Some(&value) => value,
                None => {
                    let value = function.emit(kind as u16, node.position, operands);
                    function.assign(name, value);
                    value
                }
            },
            (_, Some(target), _) if operands.len() == 1 => {
                function.assign(target, operands[0]);
                operands[0]
            }
            _ => function.emit(kind as u16, node.position, operands),
        };
        function.stack.push(value);
        if branches(kind) {
            function.join(&node);
        }
    }
}
