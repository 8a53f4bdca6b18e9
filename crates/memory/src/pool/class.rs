//! Size classes: one for each power of two.
//!
//! Finer classes would waste less address space, but keep more memory resident: the pages that a
//! request leaves over are never touched, while each class keeps its own used segments.

#![forbid(unsafe_code)]

use crate::{Segment, SegmentSize};

/// How many classes the pool caches. The largest is 32 MiB.
pub(super) const CLASSES: usize = 14;

/// The smallest class that holds `size`. It may be past [`CLASSES`].
#[inline]
pub(super) const fn class_of(size: SegmentSize) -> usize {
    (((size.bytes() - 1) | (Segment::ALIGN - 1)).ilog2() + 1 - Segment::ALIGN.ilog2()) as usize
}

/// The size of the segments in a class that is below [`CLASSES`].
#[inline]
pub(super) fn size_of_class(class: usize) -> SegmentSize {
    SegmentSize::at_least(Segment::ALIGN << class).expect("a class is at most 32 MiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_maps_to_the_smallest_class_that_holds_it() {
        for pages in 1..=8192 {
            let size = SegmentSize::at_least(pages * Segment::ALIGN).unwrap();
            assert_eq!(size_of_class(class_of(size)).bytes(), size.bytes().next_power_of_two());
        }
        assert_eq!(class_of(SegmentSize::at_least((32 << 20) + 1).unwrap()), CLASSES);
    }
}
