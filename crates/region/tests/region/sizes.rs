//! Requests of awkward sizes, and the segments that they take.

use std::alloc::Layout;
use std::iter;

use regionscope_region::Region;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_segment::{BudgetProvider, PoolProvider, Segment, SegmentProvider, SystemProvider};

use crate::support::{KB, MB, alone, figures, fill_until, panic_message, space, spied};

fn layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).unwrap()
}

#[test]
fn a_block_is_charged_its_size_rounded_to_a_word_and_its_padding() {
    let region = Region::new();
    let first = region.alloc_layout(layout(1, 64));
    let base = region.bytes_allocated();
    region.alloc_str("nine byte");
    assert_eq!(region.bytes_allocated() - base, 16);
    let second = region.alloc_layout(layout(8, 64));
    assert_eq!(
        (second.addr().get() - first.addr().get(), region.bytes_allocated() - base),
        (64, 64)
    );
}

#[test]
fn empty_requests_are_aligned_and_take_nothing() {
    for used in [false, true] {
        let (region, spy) = spied();
        used.then(|| region.alloc(0u8));
        region.set_allocation_limit(Some(0));
        let before = (figures(&region), spy.requests());
        for align in (0..30).map(|bits| 1 << bits) {
            let start = region.alloc_layout(layout(0, align));
            assert_eq!(start.addr().get() % align, 0);
            // SAFETY: the block is this region's, and has this layout.
            unsafe { (&region).deallocate(start, layout(0, align)) };
        }
        assert_eq!(region.alloc_str(""), "");
        assert!(region.alloc_slice_copy::<u128>(&[]).as_ptr().is_aligned());
        assert_eq!(region.alloc_slice_copy(&[(); usize::MAX]).len(), usize::MAX);
        assert_eq!((figures(&region), spy.requests()), before);
    }
}

#[test]
fn impossible_sizes_are_errors_that_change_no_figure() {
    // The budget keeps sizes that merely are absurd from reaching the system.
    let region = Region::new_in(BudgetProvider::new(SystemProvider::new(), MB));
    let kept = region.alloc(7u64);
    let before = space(&region);
    for align in [1, 8, 16, 4 * KB, 8 * KB, 1 << (usize::BITS - 3)] {
        for short in [0, 1, 7, 8, 15, 16, 17, 4 * KB, 8 * KB, MB] {
            let huge = layout(isize::MAX as usize - (align - 1) - short, align);
            assert_eq!(region.try_alloc_layout(huge).unwrap_err().requested(), huge.size());
            assert!((&region).allocate(huge).is_err());
        }
    }
    assert!(region.try_alloc_layout(layout(1, 1 << (usize::BITS - 2))).is_err());
    assert!(Region::try_with_capacity(usize::MAX).is_err());
    assert!(Region::try_with_capacity(isize::MAX as usize).is_err());
    assert_eq!((space(&region), *kept), (before, 7));
}

#[test]
fn counts_that_wrap_are_errors_and_call_no_initialiser() {
    let region = Region::new();
    for len in [usize::MAX / 8 + 1, usize::MAX / 8 + 2, usize::MAX / 2 + 1, usize::MAX] {
        let never = |_| -> u64 { panic!("called") };
        let error = region.try_alloc_slice_fill_with(len, never).unwrap_err();
        assert_eq!((error.requested(), error.allowed()), (usize::MAX, None));
        assert_eq!(region.try_alloc_slice_from_iter(iter::repeat_n(0u64, len)), Err(error));
        if cfg!(panic = "unwind") {
            assert_eq!(
                panic_message(|| region.alloc_slice_fill_with(len, never)),
                error.to_string()
            );
        }
    }
    assert_eq!(figures(&region), (0, 0));
}

#[test]
fn an_alignment_above_a_segments_is_met_and_charged_its_worst_padding() {
    for align in [8 * KB, 64 * KB, 4 * MB] {
        let (region, spy) = spied();
        let start = region.alloc_layout(layout(24, align)).addr().get();
        spy.segment_of(start..start + 24);
        assert_eq!((start % align, region.bytes_allocated()), (0, align - Segment::ALIGN + 24));
    }
}

#[test]
fn a_size_near_a_segments_takes_one_segment_at_most() {
    for size in (2..12).flat_map(|bits| (KB << bits) - 40..(KB << bits) + 40).step_by(7) {
        for (used, align) in [(false, 1), (true, 1), (true, 32)] {
            let (region, spy) = spied();
            used.then(|| region.alloc(0u8));
            let before = spy.requests();
            let start = region.alloc_layout(layout(size, align)).addr().get();
            spy.segment_of(start..start + size);
            assert!(spy.requests() - before <= 1, "for {size} bytes");
        }
    }
}

#[test]
fn a_request_that_fits_exactly_takes_no_segment_and_a_byte_more_takes_one() {
    for (size, segments) in [(63, 0), (64, 0), (65, 1)] {
        let (region, spy) = spied();
        fill_until(&region, 64);
        let before = spy.requests();
        region.alloc_layout(layout(size, 1));
        assert_eq!(spy.requests() - before, segments);
    }
}

#[test]
fn tiny_requests_stay_together_between_huge_ones() {
    let region = Region::new();
    let first = region.alloc_layout(layout(8, 8)).addr().get();
    let one_segment = region.segment_bytes();
    for index in 1..=50 {
        region.alloc_layout(layout(4 * MB, 8));
        assert_eq!(region.alloc_layout(layout(8, 8)).addr().get(), first + 8 * index);
    }
    assert_eq!(region.segment_bytes(), 200 * MB + one_segment);
}

#[test]
fn a_stream_of_one_size_wastes_little() {
    for size in [24, 1000, 2056, 4104, 9000, 33 * KB, 65 * KB, 300 * KB] {
        let region = Region::new();
        (0..16 * MB / size).for_each(|_| _ = region.alloc_layout(layout(size, 8)));
        let space = space(&region);
        assert!(
            space.segments - space.free - space.allocated < space.allocated / 10,
            "{size}: {space:?}"
        );
    }
}

#[test]
fn with_capacity_has_room_for_that_much() {
    assert_eq!(figures(&Region::with_capacity(0)), (0, 0));
    for capacity in [8, 4 * KB - 8, 4 * KB, 100 * KB, 5 * MB] {
        for piece in [8, capacity] {
            let region = Region::with_capacity(capacity);
            let held = region.segment_bytes();
            (0..capacity / piece).for_each(|_| _ = region.alloc_layout(layout(piece, 8)));
            assert_eq!(figures(&region), (capacity, held));
        }
    }
}

#[test]
fn a_reset_region_holds_nothing_and_grows_as_a_new_one_does() {
    let (mut region, spy) = spied();
    let fill = |region: &Region| {
        Vec::from_iter(
            (0..2000).map(|size| (region.alloc_layout(layout(size, 4)), figures(region)).1),
        )
    };
    let first = fill(&region);
    region.reset();
    assert_eq!((figures(&region), spy.lent_bytes()), ((0, 0), 0));
    assert_eq!(fill(&region), first);
}

#[test]
fn after_one_huge_job_the_pool_keeps_no_more_than_its_cap() {
    alone(|| {
        let region = Region::new();
        (0..300 * KB).for_each(|_| _ = region.alloc_layout(layout(KB, 8)));
        drop(region);
        (0..1000).for_each(|job| _ = Region::new().alloc(job));
        let usage = PoolProvider.usage();
        assert!(usage.peak() >= 300 * MB as u64 && usage.current() <= 64 * MB as u64, "{usage:?}");
        assert_eq!(usage.unreturned(), 0);
    });
}
