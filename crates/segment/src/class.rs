//! Size classes: one for each power of two.
//!
//! Finer classes would waste less address space, but keep more memory resident: the pages that a
//! request leaves over are never touched, while each class keeps its own used segments.

#![forbid(unsafe_code)]

use crate::{Segment, SegmentSize};

/// How many classes there are. The largest is 32 MiB, and a segment over that is called *large*.
pub(crate) const CLASSES: usize = 14;

/// The smallest class that holds `size`. For a large segment it is [`CLASSES`] or more.
#[inline]
pub(crate) const fn class_of(size: SegmentSize) -> usize {
    (((size.bytes() - 1) | (Segment::ALIGN - 1)).ilog2() + 1 - Segment::ALIGN.ilog2()) as usize
}

/// The bytes of each segment in a class that is below [`CLASSES`].
#[inline]
pub(crate) const fn class_bytes(class: usize) -> usize {
    Segment::ALIGN << class
}

/// `size` rounded up to its class. A large size stays as it is.
pub(crate) fn rounded(size: SegmentSize) -> SegmentSize {
    match class_of(size) {
        class @ ..CLASSES => size_of_class(class),
        _ => size,
    }
}

pub(crate) fn size_of_class(class: usize) -> SegmentSize {
    SegmentSize::at_least(class_bytes(class)).expect("a class is at most 32 MiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_maps_to_the_smallest_class_that_holds_it() {
        for pages in 1..=8192 {
            let size = SegmentSize::at_least(pages * Segment::ALIGN).unwrap();
            assert_eq!(rounded(size).bytes(), size.bytes().next_power_of_two());
        }
        assert_eq!(class_of(SegmentSize::at_least((32 << 20) + 1).unwrap()), CLASSES);
    }
}
