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
    let Registers { mut code, stack: mut top, frame } = Registers::here();
    let (mut stack, mut ends) = (StackMemory::above(top), Ends::new(buffer));
    // Few frames need the frame pointer, so the walk keeps only the place where it was last saved.
    let mut frame_at = (&raw const frame).expose_provenance();
    loop {
        let rule = Rule::remembered(code, |code| tables::rule_before(code).unwrap_or(Rule::LINKED));
        if rule.is_from_frame_pointer {
            let Some(frame) = stack.read(frame_at).filter(|_| rule.size > 0) else { break };
            top = frame;
        }
        top = top.wrapping_add(rule.size as usize);
        if rule.frame_pointer != 0 {
            frame_at = top.wrapping_sub(rule.frame_pointer.into());
        }
        // On x86 a call always leaves its return address at the top.
        let below = if cfg!(target_arch = "x86_64") { 8 } else { rule.return_address.into() };
        code = stack.read(top.wrapping_sub(below)).unwrap_or(0) & ADDRESS_BITS;
        if code == 0 || !ends.push(code) {
            break;
        }
    }
    ends.finish()
}

/// The three pointers that it takes to find a function's caller.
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
}
