//! Growing, shrinking and freeing through the `Allocator` trait.

use std::alloc::Layout;
use std::ptr::NonNull;

use regionscope_region::Region;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_segment::{
    ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, SystemProvider,
};

use crate::support::{KB, MB, figures, fill_until, panics, space, spied};

#[test]
fn at_a_segments_edge_the_prefix_is_kept_the_alignment_met_and_the_tail_zero() {
    let sizes = [0, 1, 8, 23, 24, 25, 40, 5 * KB];
    let layouts = sizes.map(|size| {
        [1, 16, 256, 8 * KB].map(|align| Layout::from_size_align(size, align).unwrap())
    });
    for &old in layouts.as_flattened() {
        for &new in layouts.as_flattened() {
            for free in [24, 32] {
                check_resize(free, old, new);
            }
        }
    }
}

fn check_resize(free: usize, old: Layout, new: Layout) {
    let (region, spy) = spied();
    fill_until(&region, free);
    let start = region.alloc_layout(old);
    // SAFETY: the block is this region's and has the old layout, and the sizes are in order.
    let resized = unsafe {
        start.write_bytes(7, old.size());
        let resized = match new.size() < old.size() {
            true => (&region).shrink(start, old, new),
            false => (&region).grow_zeroed(start, old, new),
        };
        resized.unwrap().as_ref()
    };
    let mut expected = vec![7; old.size()];
    expected.resize(new.size(), 0);
    let start = NonNull::from(resized).addr().get();
    assert!(resized == expected && start % new.align() == 0, "{old:?} to {new:?}");
    if new.size() > 0 {
        spy.segment_of(start..start + new.size());
    }
}

#[test]
fn the_last_block_grows_shrinks_and_is_freed_in_place() {
    let region = Region::with_capacity(2000);
    let mut bytes = RegionVec::<u8>::with_capacity_in(8, &region);
    let start = bytes.as_ptr();
    bytes.extend_from_slice_copy(&[1; 1000]);
    assert_eq!((bytes.as_ptr(), region.bytes_allocated()), (start, 1000));
    bytes.truncate(9);
    bytes.shrink_to_fit();
    assert_eq!((bytes.as_ptr(), region.bytes_allocated()), (start, 16));
    drop(bytes);
    assert_eq!(region.bytes_allocated(), 0);
}

#[test]
fn an_earlier_block_is_left_behind_when_it_grows() {
    let region = Region::new();
    let mut words = regionscope_region::vec![in &region; 1u64, 2];
    let neighbour = region.alloc(9u64);
    words.reserve_exact(2);
    words.extend([3, 4]);
    assert_eq!((&*words, *neighbour), (&[1, 2, 3, 4][..], 9));
    assert_eq!((region.bytes_allocated(), space(&region).left_behind), (16 + 8 + 32, 16));
}

#[test]
fn a_large_vector_gives_its_old_buffers_back() {
    let region = Region::new();
    let mut bytes = RegionVec::<u8>::with_capacity_in(4 * MB, &region);
    bytes.reserve_exact(8 * MB);
    assert_eq!(figures(&region), (8 * MB, 8 * MB));
    drop(bytes);
    assert_eq!(figures(&region), (0, 0));
}

#[test]
#[cfg_attr(not(panic = "unwind"), ignore = "a panic aborts")]
fn a_provider_that_panics_leaves_an_oversize_block_as_it_was() {
    struct OnlyOne(SystemProvider);
    // SAFETY: every segment comes from the system provider and goes back to it.
    unsafe impl SegmentProvider for OnlyOne {
        fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
            assert_eq!(self.usage().unreturned(), 0);
            self.0.acquire(size)
        }

        unsafe fn release(&self, segment: Segment) {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.0.release(segment) }
        }

        fn usage(&self) -> ProviderUsage {
            self.0.usage()
        }
    }

    let resizes: [fn(&mut RegionVec<'_, u8>); 3] =
        [|vec| vec.reserve(2 * MB), |vec| vec.shrink_to(MB / 2), |vec| vec.shrink_to(100)];
    for resize in resizes {
        let region = Region::new_in(OnlyOne(SystemProvider::new()));
        let mut vec = RegionVec::with_capacity_in(MB, &region);
        assert!(panics(|| resize(&mut vec)));
        vec.resize(MB, 1);
        assert_eq!(figures(&region), (MB, MB));
        drop(vec);
        assert_eq!(figures(&region), (0, 0));
    }
}
