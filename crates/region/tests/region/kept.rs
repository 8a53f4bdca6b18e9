//! A segment that is kept over a reset, or for the next child, changes no report and no limit.

use std::mem;

use fastrand::Rng;
use regionscope_profiler::Profile;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_region::{AllocErr, Region};
use regionscope_segment::{PoolProvider, SegmentProvider};

use crate::support::{Drops, KB, alone, figures, for_seeds};

/// Uses a region and its descendants, mostly lightly, and notes every figure on the way.
fn play(region: &Region, rng: &mut Rng, depth: u32, notes: &mut Vec<String>) {
    for _ in 0..rng.u8(..5) {
        let size = [0, 8, 100, 100, 2000, 4080, 4081, 70 * KB][rng.usize(..8)];
        let mut error = None;
        match rng.u8(..100) {
            0..3 => error = region.try_alloc_slice_fill_copy(usize::MAX, 0u8).err(),
            3..20 => _ = RegionVec::<u8>::new_in(region).try_reserve_exact(size),
            20..60 if depth > 0 => {
                let mut child = region.child("child");
                play(&child, rng, depth - 1, notes);
                if rng.bool() {
                    child.reset();
                    play(&child, rng, depth - 1, notes);
                }
            }
            _ => error = region.try_alloc_slice_fill_copy(size, 1u8).err(),
        }
        notes.push(format!("{:?} {error:?}", figures(region)));
    }
}

/// Checks that `watched` sees the same of a new region as of one that has kept segments.
fn check_history_is_not_seen(watched: impl Fn(&Region, &mut dyn FnMut()) -> String) {
    for_seeds(100, |rng| {
        let mut used = Region::new();
        for _ in 0..3 {
            play(&used, rng, 3, &mut Vec::new());
            used.reset();
        }
        let [kept, new] = [used, Region::new()].map(|root| {
            let (mut rng, mut notes) = (rng.clone(), Vec::new());
            let seen =
                watched(&root, &mut || (0..4).for_each(|_| play(&root, &mut rng, 3, &mut notes)));
            (notes, seen)
        });
        assert_eq!(kept, new);
    });
}

#[test]
fn under_a_limit_figures_and_refusals_are_those_of_a_new_region() {
    check_history_is_not_seen(|root, work| {
        root.set_allocation_limit(Some(24 * KB));
        work();
        String::new()
    });
}

#[test]
fn under_a_profile_figures_are_those_of_a_new_region() {
    check_history_is_not_seen(|root, work| {
        let profile = Profile::new();
        profile.scope(root, "pass", work);
        let report = profile.report();
        let row = report.pass(&["pass"]).unwrap();
        format!("{:?}", (row.allocated(), row.retained(), row.segment_bytes()))
    });
}

#[test]
fn a_limit_set_later_covers_kept_segments() {
    let root = Region::new();
    root.child("earlier").alloc(0u8);
    let child = root.child("used");
    child.alloc(0u8);
    root.child("earlier").alloc(0u8);
    root.set_allocation_limit(Some(4 * KB));
    let error: AllocErr = root.child("refused").try_alloc(0u8).unwrap_err();
    assert_eq!(error.held(), 512);
}

#[test]
fn values_in_a_kept_segment_are_dropped() {
    let (mut root, drops) = (Region::new(), Drops::default());
    for round in 0..3 {
        root.child("scratch").alloc_with_drop(drops.token(round));
        root.alloc_with_drop(drops.token(round + 10));
        root.reset();
        assert_eq!(drops.take(), [round, round + 10]);
    }
}

#[test]
fn a_family_keeps_a_few_segments_and_returns_them_with_its_root() {
    alone(|| {
        let mut root = Region::new();
        let children = Vec::from_iter((0..1000).map(|_| root.child("many")));
        children.iter().for_each(|child| _ = child.alloc_slice_fill_copy(100, 0u8));
        drop(children);
        (0..1000).for_each(|_| _ = root.alloc([0u8; 1000]));
        root.reset();
        assert_eq!(PoolProvider.usage().unreturned(), 8 * 512 + 64 * KB as u64);
        mem::forget(root.child("forgotten before it was used"));
        drop(root);
        assert_eq!(PoolProvider.usage().unreturned(), 0);
    });
}

#[test]
fn a_small_child_never_inherits_more_than_a_page() {
    let root = Region::new();
    let mut scratch = root.child("scratch");
    (0..100).for_each(|_| _ = scratch.alloc([0u8; 1000]));
    scratch.reset();
    drop(scratch);
    let small = root.child("small");
    small.alloc(0u8);
    assert_eq!(small.segment_bytes(), 4 * KB);
}

#[test]
fn a_kept_segment_that_is_too_small_is_given_up_whatever_the_thread_has_cached() {
    alone(|| {
        let job = || {
            let mut region = Region::new();
            region.alloc(0u8);
            region.reset();
            region.alloc([0u8; 600]);
            figures(&region)
        };
        assert_eq!([job(), job()], [(600, KB); 2]);
    });
}

#[test]
fn a_profile_sees_a_new_child_at_once_and_a_root_from_its_next_reset() {
    alone(|| {
        let mut root = Region::new();
        root.child("earlier").alloc(0u8);
        root.alloc(0u8);
        root.reset();
        let profile = Profile::new();
        let _pass = profile.pass("pass");
        let level = || profile.report().total().retained();
        let child = root.child("later");
        child.alloc([0u64; 2]);
        assert_eq!(level(), 16);
        drop(child);
        root.reset();
        root.alloc(0u64);
        assert_eq!(level(), 8);
    });
}

#[cfg(asan)]
#[test]
fn the_sanitizer_sees_a_use_of_a_kept_segment_after_a_reset() {
    let (status, errors) = crate::support::in_subprocess(|| {
        let mut region = Region::new();
        region.alloc(0u64);
        region.reset();
        let stale = &raw const *region.alloc(1u64);
        region.reset();
        // SAFETY: it is not safe, and the sanitizer must say so.
        _ = unsafe { stale.read_volatile() };
    });
    assert!(!status.success() && errors.contains("use-after-poison"), "{errors}");
}
