//! What `--stats` prints.

use regionscope::stats::{self, Counter, Distribution, EnumCounter, Gauge, Section, Sum, Timer};

use crate::ir::Inst;

stats::declare! {
    pub(crate) static INSTRUCTIONS: EnumCounter<Class> = ("instructions", "Instructions decoded");
    pub(crate) static BLOCKS: Distribution = ("blocks", "Instructions in a basic block");
    pub(crate) static CODE: Gauge = ("code", "Bytes of code, as functions are replaced");
    static LAYOUT: Section = ("layout", "The size of the IR", layout);

    static FOLDS: Sum = ("folds", "Instructions folded");
    pub(crate) static CONSTANTS: Counter = ("folds/constants", "Computed from constants");
    pub(crate) static IDENTITIES: Counter = ("folds/identities", "Found to change nothing");
    pub(crate) static BRANCHES: Counter = ("folds/branches", "Decided by a constant");

    static TIME: Sum = ("time", "Time on functions");
    pub(crate) static DECODING: Timer = ("time/decode", "Validating and decoding");
    pub(crate) static OPTIMISING: Timer = ("time/optimise", "Optimising");
}

pub(crate) enum Class {
    Constant,
    Integer,
    Local,
    Control,
    Call,
    Memory,
    Other,
}

stats::key!(Class { Constant, Integer, Local, Control, Call, Memory, Other });

impl Class {
    pub(crate) fn of(inst: Inst, opcode: u8) -> Self {
        match (inst, opcode) {
            (_, 0x10..=0x15) => Class::Call,
            (_, 0x28..=0x40) => Class::Memory,
            (_, 0x41..=0x44) => Class::Constant,
            (Inst::Integer(_), _) => Class::Integer,
            (Inst::Get(_) | Inst::Set(_) | Inst::Tee(_), _) => Class::Local,
            _ if inst.arity().is_none() => Class::Control,
            _ => Class::Other,
        }
    }
}

fn layout() -> String {
    format!("{} bytes for each instruction", size_of::<Inst>())
}
