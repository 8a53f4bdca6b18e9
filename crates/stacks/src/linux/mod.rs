//! Stacks and symbols on Linux, for x86-64 and AArch64.
//!
//! The system's unwinder interprets the unwind tables anew for every frame, under a lock that a
//! forked child can inherit. A general symbolizer indexes every line of each compilation unit that
//! it touches. The code here remembers each frame's rule, and reads debug information in one sweep
//! for a known list of addresses.

mod dwarf;
mod image;
mod lines;
mod numbers;
mod program;
mod rule;
mod scopes;
mod stack;
mod tables;
mod unwind;

pub(crate) use program::MappedProgram as Program;
pub(crate) use unwind::can_unwind;
pub use unwind::capture;

pub(crate) const SHARES_SYMBOLIZER: bool = false;

/// Whether a resolver is waiting for a lock that the program may hold. On this target none ever is.
pub fn is_waiting_for_program() -> bool {
    false
}

/// The other targets' code works here too, and this is where tests run.
#[cfg(test)]
#[path = "../system.rs"]
#[allow(dead_code, unreachable_pub, reason = "only its tests use it")]
mod portable;
