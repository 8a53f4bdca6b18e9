//! Asking the heap before using it, so that a profile survives a process that is out of memory.

use std::hint::black_box;

/// Enough for a row's figures, or for the two nodes that one entry can add to a small map.
const ENOUGH: usize = 2 << 10;

/// Each method returns `None` if the heap refuses, and remembers that detail was dropped.
#[derive(Clone, Default)]
pub(super) struct Room {
    pub(super) ran_out: bool,
}

impl Room {
    pub(super) fn note(&mut self, is_granted: bool) -> Option<()> {
        self.ran_out |= !is_granted;
        is_granted.then_some(())
    }

    /// Tries the heap on behalf of code that cannot fail, and that takes `bytes` and a little more.
    #[cold]
    pub(super) fn for_bytes(&mut self, bytes: usize) -> Option<()> {
        let mut trial = Vec::<u8>::new();
        let is_granted = trial.try_reserve_exact(bytes.saturating_add(ENOUGH)).is_ok();
        // Without this, the optimiser would remove an allocation that nothing uses.
        drop(black_box(trial));
        self.note(is_granted)
    }

    #[inline(always)]
    pub(super) fn for_one_more<T>(&mut self, list: &mut Vec<T>) -> Option<()> {
        if list.len() < list.capacity() { Some(()) } else { self.note(list.try_reserve(1).is_ok()) }
    }

    /// Leaves `copy` empty if there is no room.
    #[inline]
    pub(super) fn copy(&mut self, text: &str, copy: &mut String) -> Option<()> {
        copy.clear();
        self.note(copy.try_reserve(text.len()).is_ok())?;
        copy.push_str(text);
        Some(())
    }
}
