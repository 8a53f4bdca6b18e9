//! Size classes: every page count up to 8, then four to each doubling.

#![forbid(unsafe_code)]

use crate::{Segment, SegmentSize};

/// How many classes the pool caches. The largest is 32 MiB.
pub(super) const CLASSES: usize = 48;

/// The smallest class that holds `size`. It may be past [`CLASSES`].
#[inline]
pub(super) const fn class_of(size: SegmentSize) -> usize {
    let last_page = size.bytes() / Segment::ALIGN - 1;
    let shift = (last_page | 4).ilog2() as usize - 2;
    4 * shift + (last_page >> shift)
}

/// The size of the segments in a class that is below [`CLASSES`].
#[inline]
pub(super) fn size_of_class(class: usize) -> SegmentSize {
    const SIZES: [SegmentSize; CLASSES] = {
        let mut sizes = [SegmentSize::at_least(0).unwrap(); CLASSES];
        let mut class = 1;
        while class < CLASSES {
            sizes[class] = rounded(SegmentSize::at_least(sizes[class - 1].bytes() + 1).unwrap());
            class += 1;
        }
        sizes
    };
    SIZES[class]
}

/// Rounds `size` up to the size of its class, by at most a quarter.
pub(crate) const fn rounded(size: SegmentSize) -> SegmentSize {
    let step = 1 << ((size.bytes() - 1).ilog2() - 2);
    match SegmentSize::at_least(size.bytes().next_multiple_of(step)) {
        Some(rounded) => rounded,
        None => size,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_maps_to_the_smallest_class_that_holds_it() {
        for pages in 1..=8192 {
            let size = SegmentSize::at_least(pages * Segment::ALIGN).unwrap();
            let class = class_of(size);
            assert_eq!(size_of_class(class), rounded(size));
            assert!(size <= size_of_class(class));
            assert!(class == 0 || size_of_class(class - 1) < size);
            assert!(rounded(size).bytes() <= size.bytes() + size.bytes() / 4);
        }
        assert_eq!(class_of(SegmentSize::at_least((32 << 20) + 1).unwrap()), CLASSES);
    }
}
