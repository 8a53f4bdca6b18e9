//! Compact regions under limits, profiles and threads, and the range that they share.

use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use regionscope_profiler::{Profile, ProfileOptions, RegionProfiler};
use regionscope_region::{CompactRegion, Interner, ListBuilder, Region, SharedCompactRegion};

use crate::compact::fill_and_check;
use crate::support::{Drops, KB, panic_message};

#[test]
fn a_limit_covers_compact_children_and_leaves_an_interner_usable() {
    let ir = CompactRegion::new();
    ir.set_allocation_limit(Some(64 * KB));
    let child = ir.child("names");
    let numbers = Interner::new_in(&child);
    let first = numbers.intern(&0u32);
    let error =
        ir.catch_limit(|| (0..u32::MAX).for_each(|it| _ = numbers.intern(&it))).unwrap_err();
    assert_eq!((error.allowed(), child.segment_bytes()), (Some(64 * KB), 64 * KB));
    assert_eq!(numbers.intern(&0), first);
    assert!(ir.try_alloc_str_ref("x").is_err());
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_range_lends_no_segment_that_would_misalign_the_next() {
    use regionscope_segment::{SegmentProvider, SegmentSize, range};
    assert!(range::provider().acquire(SegmentSize::TINY).is_err());
}

#[test]
fn an_iterator_that_falls_short_makes_no_slice() {
    struct Short;
    impl Iterator for Short {
        type Item = u32;
        fn next(&mut self) -> Option<u32> {
            None
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (3, Some(3))
        }
    }
    impl ExactSizeIterator for Short {}
    let ir = CompactRegion::new();
    assert!(panic_message(|| ir.alloc_slice_mut(Short)).contains("fewer items"));
}

#[test]
fn a_list_drops_its_items_only_if_it_is_not_stored() {
    let (ir, drops) = (CompactRegion::new(), Drops::default());
    ir.set_allocation_limit(Some(0));
    let mut list = ListBuilder::new_in(&ir);
    list.extend((0..10).map(|number| drops.token(number)));
    assert!(ir.catch_limit(|| list.finish()).is_err());
    assert_eq!(drops.take(), Vec::from_iter(0..10));
}

#[test]
fn a_profile_counts_every_byte_and_changes_none() {
    let unprofiled = fill_and_check(&CompactRegion::new(), &mut Rng::with_seed(1), 3000);
    for has_types in [false, true] {
        let (profile, ir) = (
            Profile::with_options(ProfileOptions::new().with_census(has_types)),
            CompactRegion::new(),
        );
        let pass = RegionProfiler::new(&ir, &profile, "fill");
        assert_eq!(fill_and_check(&ir, &mut Rng::with_seed(1), 3000), unprofiled);
        drop(pass);
        let retained = profile.report().pass(&["fill"]).unwrap().regions().retained();
        assert_eq!(retained as usize, ir.bytes_allocated());
        (0..9)
            .for_each(|it| _ = profile.scope(&ir, ["even", "odd"][it % 2], || ir.alloc_ref(0u32)));
        for (_, row) in profile.report().walk() {
            let by_type: u64 = row.types().iter().map(|it| it.allocated()).sum();
            assert_eq!(by_type, row.regions().self_allocated());
        }
    }
}

#[test]
fn the_census_gives_packed_types_their_own_sizes_under_each_roots_name() {
    let profile = Profile::with_options(ProfileOptions::new().with_census(true));
    let (ast, ir, other) =
        (CompactRegion::with_name("ast"), Region::with_name("ir"), Region::new());
    profile.scope(&ast, "parse", || {
        for number in 0..50u32 {
            ast.alloc_ref([number; 3]);
            ast.alloc_ref(number);
            ast.alloc_ref([number; 5]);
        }
        ir.alloc(0u64);
        other.alloc(0i64);
    });
    let report = profile.report();
    let mut lines = Vec::new();
    for (region, types) in report.types_by_region() {
        lines.extend(
            types
                .iter()
                .map(|it| format!("{region} {} {} {}", it.key(), it.count(), it.allocated())),
        );
    }
    lines.sort();
    let packed =
        ["ast <padding> 0 0", "ast [u32; 3] 50 600", "ast [u32; 5] 50 1000", "ast u32 50 200"];
    assert_eq!(lines, [&["<root> i64 1 8"][..], &packed, &["ir u64 1 8"]].concat());
}

#[test]
fn threads_fill_one_arena_and_share_an_interner() {
    let mut shared = SharedCompactRegion::with_allocation_limit(1 << 26);
    let names = Mutex::new(Interner::new_in(&shared));
    let work = |seed| {
        fill_and_check(shared.local(), &mut Rng::with_seed(seed), 1000);
        (names.lock().unwrap().intern("main"), shared.local().alloc_ref(seed))
    };
    let results = thread::scope(|threads| {
        [0, 1, 2, 3].map(|seed| threads.spawn(move || work(seed))).map(|it| it.join().unwrap())
    });
    assert!(results.iter().all(|(name, _)| *name == results[0].0 && &**name == "main"));
    assert_eq!(results.map(|(_, seed)| *seed), [0, 1, 2, 3]);
    drop(names);
    assert!(shared.bytes_allocated() > 0);
    shared.reset();
    assert_eq!(shared.segment_bytes(), 0);
}

/// The module's name keeps these from running under a sanitizer or an emulator.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod resident {
    use std::alloc::Layout;
    use std::hint::black_box;

    use super::*;
    use crate::support::{MB, alone};

    /// A figure of `/proc/self/status`, in bytes.
    fn status(name: &str) -> usize {
        let text = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = text.split_whitespace().skip_while(|&word| word != name);
        words.nth(1).unwrap().parse::<usize>().unwrap() * KB
    }

    /// Takes untouched blocks until the range is full.
    fn exhaust(ir: &CompactRegion) {
        let block = Layout::from_size_align(16 * MB, 8).unwrap();
        let error =
            ir.catch_limit(|| (0..2000).for_each(|_| _ = ir.alloc_layout(block))).unwrap_err();
        let allowed = error.allowed().unwrap();
        assert!(
            error
                .to_string()
                .ends_with(&format!("all compact regions share a range of {allowed} bytes"))
        );
        assert!(allowed - error.held() <= 16 * MB);
    }

    #[test]
    fn the_range_is_reserved_on_first_use_and_reached_to_its_end() {
        alone(|| {
            let (before, mut ir) = (status("VmSize:"), CompactRegion::new());
            assert!(status("VmSize:") < before + 1024 * MB);
            for _ in 0..2 {
                exhaust(&ir);
                assert!(ir.segment_bytes() > 16_000_000_000);
                let last =
                    Vec::from_iter((0u32..).map_while(|it| ir.try_alloc_ref([it; 255]).ok()));
                assert!(last.len() > 10_000 && (0..).zip(last).all(|(at, it)| *it == [at; 255]));
                ir.reset();
            }
        });
    }

    #[test]
    fn under_a_limit_on_addresses_the_range_leaves_half_to_the_heap() {
        alone(|| {
            let most = (status("VmSize:") + 1000 * MB) as libc::rlim_t;
            let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
            // SAFETY: the call only reads `limit`.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
            let ir = CompactRegion::new();
            exhaust(&ir);
            assert!((450 * MB..=510 * MB).contains(&ir.segment_bytes()));
            black_box(Vec::<u8>::with_capacity(400 * MB));
        });
    }

    /// Linux marks a mapping that may have huge pages with the flag `hg`.
    #[test]
    fn a_large_region_asks_for_huge_pages_until_it_is_dropped() {
        let is_asking = || std::fs::read_to_string("/proc/self/smaps").unwrap().contains(" hg");
        // SAFETY: the call only reads a setting.
        let are_possible = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } == 4096
            && std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
        alone(|| {
            let ir = CompactRegion::new();
            (0..64 * KB).for_each(|_| _ = ir.alloc_layout(Layout::new::<[u8; KB]>()));
            assert_eq!(is_asking(), are_possible);
            drop(ir);
            assert!(!is_asking());
        });
    }

    #[test]
    fn freed_pages_go_back_while_a_neighbour_lives() {
        alone(|| {
            let (before, first, second) =
                (status("RssAnon:"), CompactRegion::new(), CompactRegion::new());
            (0..64 * KB).for_each(|_| _ = black_box(first.alloc_ref([1u8; KB])));
            let neighbour = second.alloc_ref(7);
            assert!(status("RssAnon:") > before + 60 * MB);
            drop(first);
            assert!(status("RssAnon:") < before + 6 * MB);
            assert_eq!(*neighbour, 7);
        });
    }
}
