//! What regions on the pool cost in physical memory.

#![cfg(all(target_os = "linux", not(asan)))]

use std::fs;

use regionscope_region::Region;
use regionscope_segment::{PoolProvider, SegmentProvider};

use crate::support::{KB, MB, alone};

/// How far resident memory has risen while what `work` made is alive.
fn rise<T>(work: impl FnOnce() -> T) -> usize {
    let resident = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        field.trim_end_matches("kB").trim().parse::<usize>().unwrap() * KB
    };
    PoolProvider.trim();
    let (before, _alive) = (resident(), work());
    resident() - before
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
fn a_small_region_costs_little_more_than_its_page() {
    let small = |_| {
        let region = Region::new();
        region.alloc([1_u8; 100]);
        region
    };
    alone(|| assert!(rise(|| Vec::from_iter((0..10_000).map(small))) <= 10_000 * 4600));
}

#[test]
fn the_untouched_end_of_the_last_segment_adds_a_tenth_at_most() {
    alone(|| {
        for bytes in [2 * MB + 200 * KB, 10 * MB + 200 * KB, 22 * MB + 200 * KB] {
            let region = Region::new();
            let resident = rise(|| fill(&region, bytes));
            assert!(resident <= bytes / 10 * 11, "{resident} for {bytes}");
        }
    });
}

#[test]
fn with_a_raised_cache_limit_a_large_job_maps_nothing_the_second_time() {
    alone(|| {
        PoolProvider.set_cache_limit(128 * MB);
        let mut region = Region::new();
        let totals = [(); 2].map(|()| {
            fill(&region, 100 * MB);
            region.reset();
            PoolProvider.usage().total()
        });
        assert_eq!(totals[0], totals[1]);
    });
}
