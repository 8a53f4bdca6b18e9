//! Slabs: large segments that are cut into slots of one size class.
//!
//! A mapping for each segment would soon reach the system's limit on mappings, and a page-aligned
//! block of the heap costs double and seldom leaves the process when it is freed. So a small segment is a
//! slot in a slab. Freeing it gives the system its memory at once, and the addresses follow when
//! the whole slab is free. Each new slab adds a quarter to its class, which keeps slabs few.

use alloc::vec::Vec;
use core::iter;
use core::ptr::NonNull;

use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use super::pages::{Pages, page_size, whole_pages};
use super::{large, lsan};
use crate::class::{CLASSES, class_of};
use crate::{Segment, SegmentSize};

/// The usual least size of a slab.
const LEAST_SLAB: usize = 256 << 10;

/// The slabs of each class, oldest first.
static SLABS: Lock<[Vec<Slab>; CLASSES]> = Lock::new([const { Vec::new() }; CLASSES]);

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Taken,
    /// Free, and its memory is back with the system.
    Free,
    /// Free, but still in memory: the system refused it, or it shares a page with a taken slot.
    Resident,
}

struct Slab {
    pages: Segment,
    slot_bytes: usize,
    slots: Vec<Slot>,
    /// The slots that are not taken. It has room for them all, so freeing one never allocates.
    free: Vec<u32>,
}

impl Slab {
    fn new(slot_bytes: usize, count: usize) -> Option<Self> {
        let (mut slots, mut free) = (Vec::new(), Vec::new());
        slots.try_reserve_exact(count).and_then(|()| free.try_reserve_exact(count)).ok()?;
        slots.resize(count, Slot::Free);
        free.extend((0..u32::try_from(count).ok()?).rev());
        let size = SegmentSize::at_least(slot_bytes.checked_mul(count)?)?;
        let pages = large::allocate(whole_pages(size), 0, 0)?;
        lsan::scan(Pages::of(&pages));
        Some(Self { pages, slot_bytes, slots, free })
    }

    fn start_of(&self, index: usize) -> NonNull<u8> {
        self.pages.start().map_addr(|start| start.saturating_add(index * self.slot_bytes))
    }

    /// The index of the slot at `start`, if that is in this slab.
    fn find(&self, start: NonNull<u8>) -> Option<usize> {
        let offset = start.addr().get().wrapping_sub(self.pages.start().addr().get());
        (offset < self.pages.size().bytes()).then(|| offset / self.slot_bytes)
    }

    fn take(&mut self) -> Option<NonNull<u8>> {
        let index = self.free.pop()? as usize;
        self.slots[index] = Slot::Taken;
        Some(self.start_of(index))
    }
}

/// `None` also for a destructor that `exit` runs after a signal has interrupted a change.
fn with_slabs<R>(size: SegmentSize, change: impl FnOnce(&mut Vec<Slab>) -> Option<R>) -> Option<R> {
    uncounted(|| change(&mut SLABS.lock_unless_held()?[class_of(size)]))
}

/// Cuts a segment that has the size of a class.
pub(crate) fn allocate(size: SegmentSize) -> Option<Segment> {
    let start = with_slabs(size, |slabs| {
        if let Some(start) = slabs.iter_mut().find_map(Slab::take) {
            return Some(start);
        }
        let held: usize = slabs.iter().map(|slab| slab.slots.len()).sum();
        let wanted = (held / 4).max(LEAST_SLAB / size.bytes());
        // Where address space is short, a smaller slab may still fit.
        let mut counts = iter::successors(Some(wanted), |&count| (count > 1).then_some(count / 2));
        slabs.try_reserve(1).ok()?;
        slabs.push(counts.find_map(|count| Slab::new(size.bytes(), count))?);
        slabs.last_mut()?.take()
    })?;
    // SAFETY: the slot was free, has that size, and is aligned to it or to a page.
    Some(unsafe { Segment::new(start, size) })
}

/// # Safety
///
/// `segment` must have come from [`allocate`], and must not be used again.
pub(crate) unsafe fn free(segment: Segment) {
    let (slot, sharing) = (Pages::of(&segment), page_size() / segment.size().bytes());
    // This is the slow part, so it comes before the lock.
    // SAFETY: the slot is whole pages, and the caller is done with it.
    let is_discarded = sharing <= 1 && unsafe { slot.discard() };
    with_slabs(segment.size(), |slabs| {
        let found = slabs.iter_mut().rev().find_map(|slab| Some((slab.find(slot.start)?, slab)));
        let (index, slab) =
            found.expect("a segment was released to a provider that did not lend it");
        slab.free.push(index as u32);
        slab.slots[index] = if is_discarded { Slot::Free } else { Slot::Resident };
        if sharing > 1 {
            let page = Pages { start: slab.start_of(index - index % sharing), len: page_size() };
            let neighbours = slab.slots.chunks_mut(sharing).nth(index / sharing)?;
            // SAFETY: the page is this slab's, and no slot in it is in use.
            if !neighbours.contains(&Slot::Taken) && unsafe { page.discard() } {
                neighbours.fill(Slot::Free);
            }
        }
        for slab in slabs.extract_if(.., |slab| slab.free.len() == slab.slots.len()) {
            lsan::stop_scanning(Pages::of(&slab.pages));
            // SAFETY: `Slab::new` allocated the pages, and no slot is in use.
            unsafe { large::free(slab.pages) };
        }
        if slabs.is_empty() {
            *slabs = Vec::new();
        }
        Some(())
    });
}

/// The bytes of freed segments that are still in memory.
pub(crate) fn resident_bytes() -> usize {
    let of_slab = |slab: &Slab| {
        let free = slab.free.iter().map(|&index| slab.slots[index as usize]);
        free.filter(|&slot| slot == Slot::Resident).count() * slab.slot_bytes
    };
    SLABS.lock_unless_held().map_or(0, |slabs| slabs.iter().flatten().map(of_slab).sum())
}
