//! One mapping, cut into slots of one size.

use alloc::vec::Vec;
use core::ptr::NonNull;

use super::pages::{Pages, page_size};
use crate::asan;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Taken,
    /// Free, and its memory is back with the system.
    Free,
    /// Free, but still in memory: the system refused it, or it shares a page with a taken slot.
    Resident,
}

pub(super) struct Slab {
    pages: Pages,
    slot_bytes: usize,
    slots: Vec<Slot>,
    /// The slots that are not taken. It has room for them all, so freeing one never allocates.
    free: Vec<u32>,
    /// How many slots are [`Slot::Resident`].
    resident: usize,
}

// SAFETY: a slab is the only owner of its mapping, which is plain bytes.
unsafe impl Send for Slab {}

impl Slab {
    pub(super) fn new(slot_bytes: usize, count: usize) -> Option<Self> {
        let (mut slots, mut free) = (Vec::new(), Vec::new());
        slots.try_reserve_exact(count).and_then(|()| free.try_reserve_exact(count)).ok()?;
        slots.resize(count, Slot::Free);
        free.extend((0..u32::try_from(count).ok()?).rev());
        let pages = Pages::map(slot_bytes.checked_mul(count)?)?;
        pages.advise_huge(false);
        Some(Self { pages, slot_bytes, slots, free, resident: 0 })
    }

    pub(super) fn slots(&self) -> usize {
        self.slots.len()
    }

    /// The bytes of free slots that the system has not had back.
    pub(super) fn resident_bytes(&self) -> usize {
        self.resident * self.slot_bytes
    }

    fn start_of(&self, index: usize) -> NonNull<u8> {
        self.pages.start.map_addr(|start| start.saturating_add(index * self.slot_bytes))
    }

    /// The index of the slot at `start`, if that is in this slab.
    pub(super) fn find(&self, start: NonNull<u8>) -> Option<usize> {
        let offset = start.addr().get().wrapping_sub(self.start_of(0).addr().get());
        (offset < self.slots() * self.slot_bytes).then(|| offset / self.slot_bytes)
    }

    pub(super) fn take(&mut self) -> Option<NonNull<u8>> {
        let index = self.free.pop()? as usize;
        self.set(index, Slot::Taken);
        Some(self.start_of(index))
    }

    fn set(&mut self, index: usize, slot: Slot) {
        self.resident -= usize::from(self.slots[index] == Slot::Resident);
        self.resident += usize::from(slot == Slot::Resident);
        self.slots[index] = slot;
    }

    /// Frees a slot. If its memory is still there, and it was the last in use of several that share
    /// a page, the page is discarded.
    ///
    /// # Safety
    ///
    /// The slot must be taken, and must not be used again.
    pub(super) unsafe fn put_back(&mut self, index: usize, is_discarded: bool) {
        self.free.push(index as u32);
        self.set(index, if is_discarded { Slot::Free } else { Slot::Resident });
        let sharing = page_size() / self.slot_bytes;
        if sharing > 1 {
            let first = index - index % sharing;
            let neighbours = first..self.slots().min(first + sharing);
            let page = Pages { start: self.start_of(first), len: page_size() };
            // SAFETY: the page is this slab's, and no slot in it is in use.
            if !self.slots[neighbours.clone()].contains(&Slot::Taken) && unsafe { page.discard() } {
                neighbours.for_each(|index| self.set(index, Slot::Free));
            }
        }
    }

    /// Unmaps the slab if no slot is taken, and says whether that happened.
    ///
    /// # Safety
    ///
    /// If it did, the slab must be dropped.
    pub(super) unsafe fn unmap_if_unused(&self) -> bool {
        self.free.len() == self.slots() && {
            asan::unpoison(self.pages.start, self.pages.len);
            // SAFETY: no slot is in use, and the caller will take none.
            unsafe { self.pages.unmap() }
        }
    }
}
