//! Large segments that are blocks of the heap.
//!
//! A heap often keeps the pages of what the program has freed. An arena that takes its chunks from the
//! heap uses those pages again, where a new mapping would add to them. So before the pool maps a large
//! segment it asks the heap for a block, and borrows it if its pages are already in memory. The block
//! goes back to the heap as soon as it is released, and is never cached.

use alloc::alloc::{Layout, alloc, dealloc, realloc};
use alloc::vec::Vec;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regionscope_tally::uncounted;

use crate::os::pages::is_in_memory;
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
    /// A block whose pages are in memory. If `may_be_huge`, one that has huge pages will do too: it
    /// fills as fast as a mapping can, and such a heap keeps it for the next request.
    pub(super) fn worth_borrowing(size: SegmentSize, may_be_huge: bool) -> Option<Self> {
        // A heap that aligns large blocks by itself would round a padded one up by an eighth or more.
        // So blocks are padded only from the first one on that was not aligned.
        static PADDING: AtomicUsize = AtomicUsize::new(0);
        // AddressSanitizer would see the block as one allocation.
        if cfg!(asan) {
            return None;
        }
        let padding = PADDING.load(Relaxed);
        let layout = Layout::array::<u8>(size.bytes() + padding).ok()?;
        // SAFETY: a segment's size is not zero.
        let block = Self { start: NonNull::new(uncounted(|| unsafe { alloc(layout) }))?, layout };
        if padding == 0 && block.segment_start() != block.start {
            PADDING.store(Segment::ALIGN, Relaxed);
            block.reject();
            return Self::worth_borrowing(size, may_be_huge);
        }
        if block.stays_in_memory() || (may_be_huge && block.is_in_memory(true)) {
            return Some(block);
        }
        block.reject();
        None
    }

    /// glibc would take the freeing of a large block as a sign that it should keep more memory from then
    /// on, so the block is shrunk first.
    fn reject(mut self) {
        // SAFETY: the block has this layout, and the result replaces it.
        let shrunk = uncounted(|| unsafe { realloc(self.start.as_ptr(), self.layout, 1) });
        if let Some(start) = NonNull::new(shrunk) {
            (self.start, self.layout) = (start, Layout::new::<u8>());
        }
    }

    /// Like `is_in_memory`, whose system calls would add a twelfth to each round of a small loop. A block
    /// that has passed twice in a row is checked again only every 30th time that the heap offers it.
    fn stays_in_memory(&self) -> bool {
        /// Each holds the page where a block ends, plus how often that block has passed.
        static RECENT: [AtomicUsize; 61] = [const { AtomicUsize::new(0) }; 61];
        let page = (self.start.addr().get() + self.layout.size()) / Segment::ALIGN;
        let (entry, key) = (&RECENT[page % RECENT.len()], page * Segment::ALIGN);
        let passed = Some(entry.load(Relaxed) ^ key).filter(|&it| it < 32).unwrap_or(0);
        let passes = passed >= 2 || self.is_in_memory(false);
        entry.store(if passes { key + passed % 31 + 1 } else { 0 }, Relaxed);
        passes
    }

    /// Judges by two pages that are well inside, since the heap itself writes to both ends. Touching the
    /// page after each brings it into memory only if both are in a huge page.
    fn is_in_memory(&self, touches_neighbours: bool) -> bool {
        [1, 7].into_iter().all(|eighths| {
            let offset = self.layout.size() / 8 * eighths;
            if touches_neighbours {
                // SAFETY: an eighth of a large segment is longer than this step, and the block holds nothing.
                unsafe { self.start.add(offset + Segment::ALIGN).write_volatile(0) };
            }
            is_in_memory(self.start.addr().get() + offset)
        })
    }

    /// The first address in the block that suits a segment.
    pub(super) fn segment_start(&self) -> NonNull<u8> {
        // SAFETY: the block is longer than the alignment.
        unsafe { self.start.add(self.start.addr().get().wrapping_neg() % Segment::ALIGN) }
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: the block came from the global allocator, and has this layout.
        uncounted(|| unsafe { dealloc(self.start.as_ptr(), self.layout) });
    }
}

/// The blocks that are lent out as segments, in the order of their addresses.
pub(super) struct Borrowed(pub(super) Vec<HeapBlock>);

impl Borrowed {
    /// The index of the block that holds `address`, or else the index that such a block would get.
    pub(super) fn find(&self, address: NonNull<u8>) -> Result<usize, usize> {
        let end = |block: &HeapBlock| block.start.addr().get() + block.layout.size();
        let index = self.0.partition_point(|block| end(block) <= address.addr().get());
        self.0.get(index).filter(|block| block.start <= address).map(|_| index).ok_or(index)
    }

    /// Gives the block back if the heap has no room for the list.
    pub(super) fn insert(&mut self, block: HeapBlock) -> Result<(), HeapBlock> {
        match (self.find(block.start), uncounted(|| self.0.try_reserve(1))) {
            (Err(index), Ok(())) => self.0.insert(index, block),
            _ => return Err(block),
        }
        Ok(())
    }
}
