//! The integer instructions, and what they compute.
//!
//! Values of both widths are `i64`s here; a 32-bit one is kept sign-extended.

use Op::*;

#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub(crate) enum Op {
    Eqz, Eq, Ne, LtS, LtU, GtS, GtU, LeS, LeU, GeS, GeU,
    Clz, Ctz, Popcnt, Add, Sub, Mul, DivS, DivU, RemS, RemU, And, Or, Xor, Shl, ShrS, ShrU, Rotl, Rotr,
    Wrap, WidenS, WidenU, Extend8, Extend16, Extend32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Integer {
    pub opcode: u8,
    pub op: Op,
    /// The width of the operands.
    bits: u8,
}

impl Integer {
    pub(crate) fn from_opcode(opcode: u8) -> Option<Self> {
        const TESTS: &[Op] = &[Eqz, Eq, Ne, LtS, LtU, GtS, GtU, LeS, LeU, GeS, GeU];
        const ARITHMETIC: &[Op] = &[
            Clz, Ctz, Popcnt, Add, Sub, Mul, DivS, DivU, RemS, RemU, And, Or, Xor, Shl, ShrS, ShrU,
            Rotl, Rotr,
        ];
        // The binary format numbers these in runs.
        let (first, run, bits): (u8, &[Op], u8) = match opcode {
            0x45..=0x4f => (0x45, TESTS, 32),
            0x50..=0x5a => (0x50, TESTS, 64),
            0x67..=0x78 => (0x67, ARITHMETIC, 32),
            0x79..=0x8a => (0x79, ARITHMETIC, 64),
            0xa7 => (0xa7, &[Wrap], 64),
            0xac..=0xad => (0xac, &[WidenS, WidenU], 32),
            0xc0..=0xc1 => (0xc0, &[Extend8, Extend16], 32),
            0xc2..=0xc4 => (0xc2, &[Extend8, Extend16, Extend32], 64),
            _ => return None,
        };
        Some(Self { opcode, op: run[usize::from(opcode - first)], bits })
    }

    pub(crate) fn operands(self) -> u16 {
        match self.op {
            Eqz | Clz | Ctz | Popcnt | Wrap | WidenS | WidenU | Extend8 | Extend16 | Extend32 => 1,
            _ => 2,
        }
    }

    pub(crate) fn can_trap(self) -> bool {
        matches!(self.op, DivS | DivU | RemS | RemU)
    }

    pub(crate) fn gives_i64(self) -> bool {
        match self.op {
            Eqz | Eq | Ne | LtS | LtU | GtS | GtU | LeS | LeU | GeS | GeU | Wrap => false,
            WidenS | WidenU => true,
            _ => self.bits == 64,
        }
    }

    /// The right operand with which the result is the left one.
    pub(crate) fn identity(self) -> Option<i64> {
        match self.op {
            Add | Sub | Or | Xor | Shl | ShrS | ShrU | Rotl | Rotr => Some(0),
            Mul | DivS | DivU => Some(1),
            And => Some(-1),
            _ => None,
        }
    }

    /// The result, or `None` if the instruction traps. One with a single operand ignores `b`.
    pub(crate) fn evaluate(self, a: i64, b: i64) -> Option<i64> {
        let bits = u32::from(self.bits);
        let spare = 64 - bits;
        let [ua, ub] = [a, b].map(|value| value as u64 & (u64::MAX >> spare));
        let shift = b as u32 % bits;
        let rotate_left = |by: u32| (ua << by | ua >> ((bits - by) % bits)) as i64;
        let result = match self.op {
            Eqz => (a == 0).into(),
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            LtS => (a < b).into(),
            LtU => (ua < ub).into(),
            GtS => (a > b).into(),
            GtU => (ua > ub).into(),
            LeS => (a <= b).into(),
            LeU => (ua <= ub).into(),
            GeS => (a >= b).into(),
            GeU => (ua >= ub).into(),
            Clz => (ua.leading_zeros() - spare).into(),
            Ctz => ua.trailing_zeros().min(bits).into(),
            Popcnt => ua.count_ones().into(),
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            DivS if a == i64::MIN >> spare && b == -1 => return None,
            DivS | DivU | RemS | RemU if b == 0 => return None,
            DivS => a / b,
            DivU => (ua / ub) as i64,
            RemS => a.wrapping_rem(b),
            RemU => (ua % ub) as i64,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << shift,
            ShrS => a >> shift,
            ShrU => (ua >> shift) as i64,
            Rotl => rotate_left(shift),
            Rotr => rotate_left((bits - shift) % bits),
            Wrap | WidenS => a,
            WidenU => ua as i64,
            Extend8 => (a as i8).into(),
            Extend16 => (a as i16).into(),
            Extend32 => (a as i32).into(),
        };
        Some(if self.gives_i64() { result } else { (result as i32).into() })
    }
}
