//! What a family keeps for its allocation limits, and for unwinding from a refusal.

#![forbid(unsafe_code)]

#[cfg(feature = "std")]
use alloc::vec::Vec;
use core::cell::Cell;

#[cfg(feature = "std")]
use regionscope_tally::uncounted;

/// A bound on the segment bytes of one region and its descendants.
#[derive(Default)]
pub(crate) struct Limit {
    pub(crate) allowed: Cell<Option<usize>>,
    /// The bytes under the limit. They are counted only from when one is first set.
    pub(crate) held: Cell<Option<usize>>,
}

/// What a family needs to unwind to `catch_limit`.
#[cfg(feature = "std")]
#[derive(Default)]
pub(crate) struct Catcher {
    pub(crate) is_running: Cell<bool>,
    /// Unwinding itself takes a little heap, so this is freed for it when memory has run out.
    pub(crate) set_aside: Cell<Vec<u8>>,
}

#[cfg(feature = "std")]
impl Catcher {
    pub(crate) fn set_memory_aside(&self) {
        let mut memory = self.set_aside.take();
        _ = uncounted(|| memory.try_reserve_exact(2048));
        self.set_aside.set(memory);
    }
}
