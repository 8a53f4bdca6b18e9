//! Walks the calling thread's stack.

use std::arch::asm;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::rule::Rule;
use super::stack::StackMemory;
use super::tables;
use crate::ends::{Ends, MAX_DEPTH};

/// AArch64 may sign a return address in the bits above these.
const ADDRESS_BITS: usize = if cfg!(target_arch = "aarch64") { (1 << 48) - 1 } else { usize::MAX };

static CAN_UNWIND: AtomicBool = AtomicBool::new(true);

/// Finds out whether the build has unwind tables or frame pointers. With neither, the register may
/// still point to some outer frame, and following it would blame the wrong line.
#[inline(never)]
pub(super) fn prepare() {
    tables::prepare();
    let Registers { code, stack, frame } = Registers::here();
    let is_own_frame = (stack..stack + 32).contains(&frame);
    CAN_UNWIND.store(is_own_frame || tables::rule_before(code).is_some(), Relaxed);
}

pub(crate) fn can_unwind() -> bool {
    CAN_UNWIND.load(Relaxed)
}

/// The return addresses of the calling thread, innermost first.
///
/// It needs no memory from the global allocator, and threads do not wait for each other.
#[inline(never)]
pub fn capture(buffer: &mut [usize; MAX_DEPTH]) -> &[usize] {
    if !can_unwind() {
        return &[];
    }
    let mut registers = Registers::here();
    let (mut stack, mut ends) = (StackMemory::above(registers.stack), Ends::new(buffer));
    while let Some(caller) = registers.of_caller(&mut stack)
        && ends.push(caller.code)
    {
        registers = caller;
    }
    ends.finish()
}

/// The three pointers that it takes to find a function's caller.
#[derive(Clone, Copy)]
struct Registers {
    /// The address after an instruction that is being run.
    code: usize,
    stack: usize,
    frame: usize,
}

impl Registers {
    #[inline(always)]
    fn here() -> Self {
        let (code, stack, frame);
        // SAFETY: the instructions only copy registers. The outputs are named, so that none of them
        // is the frame pointer.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
                out("rax") code, out("rcx") stack, out("rdx") frame);
            #[cfg(target_arch = "aarch64")]
            asm!("mov x1, sp", "mov x2, x29", "adr x0, .",
                out("x0") code, out("x1") stack, out("x2") frame, out("lr") _);
        }
        Self { code, stack, frame }
    }

    #[inline(always)]
    fn of_caller(self, stack: &mut StackMemory) -> Option<Self> {
        let find = |code| tables::rule_before(code).unwrap_or(Rule::LINKED);
        let rule = Rule::remembered(self.code, find);
        if rule.size == 0 {
            return None;
        }
        let base = if rule.is_from_frame_pointer { self.frame } else { self.stack };
        let top = base.wrapping_add(rule.size as usize);
        let mut saved = |bytes: u16| stack.read(top.wrapping_sub(bytes.into()));
        let code = saved(rule.return_address)? & ADDRESS_BITS;
        let frame = if rule.frame_pointer == 0 { self.frame } else { saved(rule.frame_pointer)? };
        (code != 0).then_some(Self { code, stack: top, frame })
    }
}
