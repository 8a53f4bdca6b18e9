//! Unused segments by size class, linked through their own first bytes.

use core::cell::Cell;
use core::ptr::NonNull;

use crate::asan;
use crate::class::{CLASSES, class_bytes};

/// What a cached segment holds at its start: the next segment of its class.
type NextCached = Option<NonNull<u8>>;

pub(super) struct Bins {
    heads: [Cell<NextCached>; CLASSES],
    counts: [Cell<u32>; CLASSES],
}

// SAFETY: the bins are the only owner of the segments in them, which are plain bytes.
unsafe impl Send for Bins {}

impl Bins {
    pub(super) const fn new() -> Self {
        Self {
            heads: [const { Cell::new(None) }; CLASSES],
            counts: [const { Cell::new(0) }; CLASSES],
        }
    }

    pub(super) fn bytes(&self) -> usize {
        (0..CLASSES).map(|class| self.bytes_of(class)).sum()
    }

    fn bytes_of(&self, class: usize) -> usize {
        self.counts[class].get() as usize * class_bytes(class)
    }

    /// Empties the bins without following their links. The segments leak.
    pub(super) fn forget(&self) {
        self.heads.iter().for_each(|head| head.set(None));
        self.counts.iter().for_each(|count| count.set(0));
    }

    /// # Safety
    ///
    /// `start` must begin an unused segment of the class's size, from the pool's source.
    #[inline(always)]
    pub(super) unsafe fn push(&self, class: usize, start: NonNull<u8>) {
        let bytes = class_bytes(class);
        // A region may have poisoned the link's place. It stays unpoisoned, or LeakSanitizer would
        // not follow it.
        asan::unpoison(start, size_of::<NextCached>());
        // SAFETY: the segment is ours now, and is aligned and large enough for a link.
        unsafe {
            start.cast::<NextCached>().write(self.heads[class].replace(Some(start)));
            asan::poison(start.add(size_of::<NextCached>()), bytes - size_of::<NextCached>());
        }
        self.counts[class].update(|count| count + 1);
    }

    #[inline(always)]
    pub(super) fn pop(&self, class: usize) -> Option<NonNull<u8>> {
        let (start, bytes) = (self.heads[class].get()?, class_bytes(class));
        // SAFETY: `push` wrote the link, and nothing else has had the segment since.
        self.heads[class].set(unsafe { start.cast::<NextCached>().read() });
        self.counts[class].update(|count| count - 1);
        asan::unpoison(start, bytes);
        Some(start)
    }

    /// Moves segments to `other` until each class has at most as many as `keep` gives for it.
    pub(super) fn spill_each(&self, other: &Self, keep: impl Fn(usize) -> usize) {
        for class in 0..CLASSES {
            while self.counts[class].get() as usize > keep(class)
                && let Some(start) = self.pop(class)
            {
                // SAFETY: the segment was just taken from this class.
                unsafe { other.push(class, start) };
            }
        }
    }

    /// Moves segments to `other` until at most `keep` bytes are left. They come from whichever
    /// class holds most, so that one job's sizes cannot crowd out the next job's.
    pub(super) fn spill(&self, other: &Self, keep: usize) {
        let mut bytes = self.bytes();
        while bytes > keep
            && let Some(class) = (0..CLASSES).max_by_key(|&class| self.bytes_of(class))
            && let Some(start) = self.pop(class)
        {
            // SAFETY: the segment was just taken from this class.
            unsafe { other.push(class, start) };
            bytes -= class_bytes(class);
        }
    }
}
