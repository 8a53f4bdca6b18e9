//! What regions on the pool cost in physical memory.

#![cfg(all(target_os = "linux", not(asan)))]

use std::alloc::Layout;
use std::{fs, mem};

use regionscope_region::Region;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_segment::{PoolProvider, SegmentProvider};

use crate::support::{KB, MB, alone};

fn status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.trim_end_matches("kB").trim().parse::<usize>().unwrap() * KB
}

/// How far resident memory has risen while what `work` made is alive.
fn rise<T>(work: impl FnOnce() -> T) -> usize {
    PoolProvider.trim();
    let (before, _alive) = (status("RssAnon:"), work());
    status("RssAnon:").saturating_sub(before)
}

fn grow_vector(region: &Region, bytes: usize) -> RegionVec<'_, [u8; KB]> {
    let mut vector = RegionVec::new_in(region);
    (0..bytes / KB).for_each(|_| vector.push([1; KB]));
    vector
}

fn fill(region: &Region, bytes: usize) {
    (0..bytes / (4 * KB)).for_each(|_| _ = region.alloc([1_u8; 4 * KB]));
}

#[test]
fn a_limit_bounds_resident_memory() {
    alone(|| {
        let region = Region::new();
        region.set_allocation_limit(Some(64 * MB));
        let block = vec![1_u8; MB + 8 * KB];
        let resident = rise(|| while region.try_alloc_slice_copy(&block).is_ok() {});
        assert!(resident <= region.segment_bytes() / 10 * 11, "{resident}");
    });
}

#[test]
fn a_small_region_takes_only_a_part_of_a_page() {
    let small = |bytes: usize| {
        let region = Region::new();
        (0..bytes / 32).for_each(|_| _ = region.alloc([1_u8; 32]));
        region
    };
    alone(|| {
        for (bytes, most) in [(100, 750), (800, 1800), (3000, 3900)] {
            let each = rise(|| Vec::from_iter((0..10_000).map(|_| small(bytes)))) / 10_000;
            assert!(each <= most, "{each} for {bytes}");
        }
    });
}

#[test]
fn the_untouched_end_of_the_last_segment_adds_a_twentieth_at_most() {
    alone(|| {
        for bytes in [2 * MB + 200 * KB, 10 * MB + 200 * KB, 42 * MB + 200 * KB] {
            let region = Region::new();
            let resident = rise(|| fill(&region, bytes));
            assert!(resident <= bytes / 20 * 21, "{resident} for {bytes}");
        }
    });
}

#[test]
fn a_growing_vector_and_the_work_after_it_do_not_add_up() {
    alone(|| {
        let (region, before) = (Region::new(), status("VmRSS:"));
        drop(grow_vector(&region, 33 * MB));
        fill(&region, 30 * MB);
        drop(region);
        let _heap = std::hint::black_box(vec![1_u8; 30 * MB]);
        assert!(status("VmHWM:") - before < 36 * MB);
    });
}

#[test]
fn a_buffer_that_is_cut_down_keeps_only_the_pages_that_it_needs() {
    alone(|| {
        for (capacity, len) in [(20, 1), (64, 1), (256, 1), (256, 80), (1024, 80), (1024, 300)] {
            let region = Region::new();
            let resident = rise(|| {
                for _ in 0..50 {
                    let mut buffer = RegionVec::with_capacity_in(capacity, &region);
                    buffer.extend((0..capacity).map(|index| [index as u8; KB]));
                    buffer.truncate(len);
                    let kept = buffer.into_bump_slice();
                    assert_eq!(kept.last(), Some(&[(len - 1) as u8; KB]));
                }
            });
            assert_eq!(region.bytes_allocated(), 50 * len * KB);
            assert!(resident < 55 * len * KB + MB, "{resident} for {len} of {capacity} kB");
        }
    });
}

#[test]
fn a_zeroed_block_takes_no_memory_until_it_is_touched_and_is_zero_on_used_pages_too() {
    alone(|| {
        let (region, bytes) = (&Region::new(), |len| Layout::array::<u8>(len).unwrap());
        assert!(rise(|| region.allocate_zeroed(bytes(128 * MB)).unwrap()) < MB);
        let (old, new) = (bytes(MB + 100), bytes(3 * MB + 200));
        for _ in 0..10 {
            // SAFETY: each block is this region's, and is used with its own layout.
            unsafe {
                let mut block = region.allocate_zeroed(old).unwrap();
                assert!(block.as_ref() == vec![0; old.size()]);
                block.as_mut().fill(1);
                block = region.grow_zeroed(block.cast(), old, new).unwrap();
                assert!(block.as_ref() == [vec![1; old.size()], vec![0; 2 * MB + 100]].concat());
                block.as_mut().fill(1);
                region.deallocate(block.cast(), new);
            }
        }
    });
}

#[test]
fn loops_settle_at_taking_nothing_from_the_system() {
    let jobs: [fn(&Region); 4] = [
        |region| drop(grow_vector(region, 3 * MB)),
        |region| mem::forget([5 * MB, MB, 9 * MB].map(|bytes| grow_vector(region, bytes))),
        |region| {
            drop(grow_vector(region, 10 * MB));
            fill(region, 10 * MB);
        },
        |region| fill(region, 70 * MB),
    ];
    alone(|| {
        PoolProvider.set_cache_limit(128 * MB);
        for (number, job) in jobs.into_iter().enumerate() {
            let mut region = Region::new();
            let totals = [(); 16].map(|()| {
                job(&region);
                region.reset();
                PoolProvider.usage().total()
            });
            assert_eq!(totals[12], totals[15], "job {number}: {totals:?}");
        }
    });
}
