//! Large segments that are blocks of the heap.
//!
//! A heap often keeps the pages of what the program has freed. An arena that takes its chunks from the
//! heap uses those pages again, where a new mapping would add to them. So before the pool maps a large
//! segment it asks the heap for a block, and borrows it if its pages are already in memory. The block
//! goes back to the heap as soon as it is released, and is never cached.

use alloc::alloc::{Layout, alloc, dealloc, realloc};
use alloc::vec::Vec;
use core::ptr::NonNull;

use regionscope_tally::uncounted;

use crate::{Segment, SegmentSize};

/// A block of the heap with room for a segment. Dropping it frees it.
pub(super) struct HeapBlock {
    start: NonNull<u8>,
    /// It asks for no alignment, so that the heap can shrink the block without a copy.
    layout: Layout,
}

// SAFETY: the block is plain bytes, and any thread may free it.
unsafe impl Send for HeapBlock {}

impl HeapBlock {
    pub(super) fn new(size: SegmentSize) -> Option<Self> {
        let layout = Layout::array::<u8>(size.bytes() + Segment::ALIGN).ok()?;
        // SAFETY: the size is not zero.
        Some(Self { start: NonNull::new(uncounted(|| unsafe { alloc(layout) }))?, layout })
    }

    /// The first address in the block that suits a segment.
    pub(super) fn segment_start(&self) -> NonNull<u8> {
        // SAFETY: the block is longer than the alignment.
        unsafe { self.start.add(self.start.addr().get().wrapping_neg() % Segment::ALIGN) }
    }

    /// Judges by two pages that are well inside. The heap itself writes to both ends, and one write
    /// can make a whole huge page resident.
    pub(super) fn is_in_memory(&self) -> bool {
        #[cfg(unix)]
        return [1, 7].into_iter().all(|eighths| {
            crate::os::pages::is_in_memory(
                self.start.addr().get() + self.layout.size() / 8 * eighths,
            )
        });
        #[cfg(not(unix))]
        false
    }

    /// Frees a block that was not used. glibc would take the freeing of a large one as a sign that
    /// it should keep more memory from then on, so the block is shrunk first.
    pub(super) fn decline(mut self) {
        // SAFETY: the block has this layout, and the result replaces it.
        let shrunk = uncounted(|| unsafe { realloc(self.start.as_ptr(), self.layout, 1) });
        if let Some(start) = NonNull::new(shrunk) {
            (self.start, self.layout) = (start, Layout::new::<u8>());
        }
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: the block came from the global allocator, and has this layout.
        uncounted(|| unsafe { dealloc(self.start.as_ptr(), self.layout) });
    }
}

/// The blocks that are lent out as segments, in the order of their addresses.
pub(super) struct Borrowed(Vec<HeapBlock>);

impl Borrowed {
    pub(super) const fn new() -> Self {
        Self(Vec::new())
    }

    /// How many blocks start at or before `address`.
    fn count_up_to(&self, address: NonNull<u8>) -> usize {
        self.0.partition_point(|block| block.start <= address)
    }

    fn index_of(&self, address: NonNull<u8>) -> Option<usize> {
        let index = self.count_up_to(address).checked_sub(1)?;
        let HeapBlock { start, layout } = &self.0[index];
        (address.addr().get() - start.addr().get() < layout.size()).then_some(index)
    }

    pub(super) fn contains(&self, address: NonNull<u8>) -> bool {
        self.index_of(address).is_some()
    }

    /// Gives the block back if the heap has no room for the list.
    pub(super) fn insert(&mut self, block: HeapBlock) -> Result<(), HeapBlock> {
        if uncounted(|| self.0.try_reserve(1)).is_err() {
            return Err(block);
        }
        self.0.insert(self.count_up_to(block.start), block);
        Ok(())
    }

    pub(super) fn remove(&mut self, address: NonNull<u8>) -> Option<HeapBlock> {
        self.index_of(address).map(|index| self.0.remove(index))
    }

    /// Frees the list's own memory, if it is empty.
    pub(super) fn shrink_if_empty(&mut self) {
        if self.0.is_empty() {
            uncounted(|| self.0 = Vec::new());
        }
    }
}
