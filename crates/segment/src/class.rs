//! Size classes: one for each power of two.
//!
//! Finer classes would waste less address space, but keep more memory resident: the pages that a
//! request leaves over are never touched, while each class keeps its own used segments.

#![forbid(unsafe_code)]

use crate::SegmentSize;

const SMALLEST: usize = SegmentSize::TINY.bytes();

/// How many classes there are. The largest is 256 KiB, and a segment over that is called *large*.
pub(crate) const CLASSES: usize = 10;

/// Up to this size, large blocks of the heap are rounded as if they had a class.
const LARGEST_ROUNDED: usize = 32 << 20;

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

/// `size` rounded up to its class. A large mapping is rounded up to whole pages. A large block of
/// the heap cannot be cut, so it gets a size that more requests can share.
pub(crate) fn rounded(size: SegmentSize) -> SegmentSize {
    #[cfg(unix)]
    if is_large(size) && crate::os::ARE_LARGE_SEGMENTS_MAPPED {
        return crate::os::pages::whole_pages(size);
    }
    if size.bytes() <= LARGEST_ROUNDED { size_of_class(class_of(size)) } else { size }
}

pub(crate) fn size_of_class(class: usize) -> SegmentSize {
    SegmentSize::doubled(class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_maps_to_the_smallest_class_that_holds_it() {
        for pages in 1..=64 {
            let size = SegmentSize::at_least(pages * 4096).unwrap();
            assert_eq!(rounded(size).bytes(), size.bytes().next_power_of_two());
        }
        assert_eq!(rounded(SegmentSize::TINY), SegmentSize::TINY);
        assert_eq!(class_of(SegmentSize::at_least((256 << 10) + 1).unwrap()), CLASSES);
    }
}
