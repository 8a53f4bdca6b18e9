//! The stack on which a family's [`ListBuilder`](crate::ListBuilder)s collect their items.
//!
//! Each open list has the lowest slot that was free when it began, so nested lists use the same bytes
//! again and again. A list that outgrows its slot, or that finds none, goes to the heap.

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator, Global};
use allocator_api2::vec::Vec;
use regionscope_segment::{Segment, SegmentProvider, SegmentSize, default_provider};

/// The size of a slot, and its alignment.
const SLOT: usize = 512;

const SIZE: SegmentSize = SegmentSize::at_least(SLOT * u64::BITS as usize).unwrap();

#[derive(Default)]
pub(crate) struct Scratch {
    /// The start of a segment of the default provider. It is held only while a slot is taken, so that
    /// a finished tree keeps none.
    start: Cell<Option<NonNull<u8>>>,
    /// A bit for each slot.
    taken: Cell<u64>,
}

impl Scratch {
    /// An empty vector, whose buffer is a slot if it can have one.
    #[inline(always)]
    pub(crate) fn new_list<T>(&self) -> Vec<T, &Self> {
        let index = self.taken.get().trailing_ones();
        if (1..=SLOT).contains(&size_of::<T>())
            && index < u64::BITS
            && let Some(start) = self.start.get().or_else(|| self.take_segment())
        {
            self.taken.update(|taken| taken | 1 << index);
            // SAFETY: the slot was free. A type's alignment is at most its size, and so suits a slot.
            return unsafe {
                let slot = start.add(index as usize * SLOT).cast().as_ptr();
                Vec::from_raw_parts_in(slot, 0, SLOT / size_of::<T>(), self)
            };
        }
        Vec::new_in(self)
    }

    #[cold]
    fn take_segment(&self) -> Option<NonNull<u8>> {
        self.start.set(Some(default_provider().acquire(SIZE).ok()?.start()));
        self.start.get()
    }

    #[inline(always)]
    fn slot_of(&self, block: NonNull<u8>, layout: Layout) -> Option<usize> {
        let offset = block.addr().get().wrapping_sub(self.start.get()?.addr().get());
        (offset < SIZE.bytes() && layout.size() > 0).then_some(offset / SLOT)
    }
}

// SAFETY: a block is the heap's, or has a slot to itself. The segment stays until its last slot is freed.
unsafe impl Allocator for &Scratch {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        Global.allocate(layout)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        let Some(index) = self.slot_of(block, layout) else {
            // SAFETY: any other block is the heap's, and the caller's promise is passed on.
            return unsafe { Global.deallocate(block, layout) };
        };
        self.taken.update(|taken| taken & !(1 << index));
        if self.taken.get() == 0
            && let Some(start) = self.start.take()
        {
            // SAFETY: `take_segment` got this segment, and no slot in it is taken.
            unsafe { default_provider().release(Segment::new(start, SIZE)) };
        }
    }
}
