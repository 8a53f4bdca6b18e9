//! Size classes: one for each power of two.
//!
//! Finer classes would waste less address space, but keep more memory resident: the pages that a
//! request leaves over are never touched, while each class keeps its own used segments.

#![forbid(unsafe_code)]

use crate::SegmentSize;

const SMALLEST: usize = SegmentSize::TINY.bytes();

/// How many classes there are. A segment that is too long for them all is called *large*. Mappings can
/// be cut and joined, so there they end at 256 KiB. For blocks of the heap they go on to 32 MiB.
pub(crate) const CLASSES: usize = if cfg!(maps) { 10 } else { 17 };

#[inline(always)]
pub(crate) const fn is_large(size: SegmentSize) -> bool {
    class_of(size) >= CLASSES
}

/// The smallest class that holds `size`. For a large segment it is [`CLASSES`] or more.
#[inline(always)]
pub(crate) const fn class_of(size: SegmentSize) -> usize {
    (((size.bytes() - 1) | (SMALLEST - 1)).ilog2() + 1 - SMALLEST.ilog2()) as usize
}

/// The bytes of each segment in a class that is below [`CLASSES`].
#[inline(always)]
pub(crate) const fn class_bytes(class: usize) -> usize {
    SMALLEST << class
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_maps_to_the_smallest_class_that_holds_it() {
        for pages in 1..=64 {
            let size = SegmentSize::at_least(pages * 4096).unwrap();
            assert_eq!(class_bytes(class_of(size)), size.bytes().next_power_of_two());
        }
        assert_eq!(class_of(SegmentSize::TINY), 0);
        assert_eq!(class_of(SegmentSize::at_least(class_bytes(CLASSES - 1) + 1).unwrap()), CLASSES);
    }
}
