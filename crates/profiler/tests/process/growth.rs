//! Planted passes whose growth is known.

use std::collections::HashMap;
use std::mem::MaybeUninit;

use regionscope_profiler::{Profile, pass, unit};
use regionscope_region::{Region, collections};
use regionscope_report::{Mark, Report, Row};

use crate::{block, row, start};

/// The bytes that a unit of some size takes, and the least and the most that its exponent may be.
type Planted = (&'static str, fn(usize) -> usize, f64, f64);

const PLANTED: [Planted; 4] = [
    ("constant", |_| 4000, -0.01, 0.01),
    ("linear", |n| 500 + 64 * n, 0.9, 1.01),
    ("n log n", |n| 16 * n * (n + 1).ilog2() as usize, 1.05, 1.25),
    ("quadratic", |n| 4000 + n * n, 1.85, 2.01),
];

/// Most units are tiny, as in a real program.
fn sizes() -> impl Iterator<Item = usize> {
    (1..400).map(|rank| 4000 / rank)
}

fn check(report: &Report) {
    for (name, _, least, most) in PLANTED {
        let growth = report.pass(&[name]).unwrap().growth().unwrap();
        assert!((least..most).contains(&growth), "{name}: {growth}");
    }
}

#[test]
fn the_exponent_covers_heap_and_regions_and_every_call_in_a_unit() {
    alone!();
    let running = start("on");
    for size in sizes() {
        let _unit = unit(format_args!("f{size}"), size as u64);
        for (name, bytes, ..) in PLANTED {
            // The quadratic pass is called more often for a larger unit, and each call is linear.
            let calls = if name == "quadratic" { size.div_ceil(100) } else { 1 };
            for _ in 0..calls {
                let _pass = pass(name);
                // Small units use only the heap, so neither kind shows the slope alone.
                match size {
                    ..500 => drop(block(bytes(size) / calls)),
                    _ => _ = Region::new().alloc_slice_fill_copy(bytes(size) / calls, 0u8),
                }
            }
        }
    }
    check(&running.report());
}

#[test]
fn a_plain_profile_takes_sizes_too_and_needs_several_size_classes() {
    alone!();
    let (profile, region) = (Profile::new(), Region::new());
    for (index, size) in sizes().enumerate() {
        let _unit = profile.unit(format_args!("f{size}"), size as u64);
        for (name, bytes, ..) in PLANTED {
            profile.scope(&region, name, || drop(block(bytes(size))));
        }
        if index == 1 {
            assert_eq!(profile.report().pass(&["quadratic"]).unwrap().growth(), None);
        }
    }
    check(&profile.report());
}

/// In how many of 200 modules a pass is marked or has a unit named. `work` is given the state that all
/// units share, and each unit's index and size. The sizes are log-normal.
fn accusations<T: Default>(
    work: impl Fn(&mut T, usize, usize),
    is_meant: fn(&Row) -> bool,
) -> usize {
    let trial = |&seed: &u64| {
        let (mut rng, mut shared) = (fastrand::Rng::with_seed(seed), T::default());
        let (profile, region) = (Profile::new(), Region::new());
        for index in 0..300 {
            let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
            let size = (200.0 * (1.3 * normal).exp()) as usize + 1;
            let _unit = profile.unit(format_args!("f{index}"), size as u64);
            profile.scope(&region, "lower", || drop(block(1000 * size)));
            profile.scope(&region, "resolve", || {
                drop(block(32 * size));
                work(&mut shared, index, size);
            });
        }
        is_meant(row(&profile.report(), &["resolve"]))
    };
    (0..200).filter(trial).count()
}

fn is_accused(row: &Row) -> bool {
    !row.unusual_units().is_empty() || row.marks().any(|mark| mark == Mark::Superlinear)
}

#[test]
fn the_unit_that_happens_to_fill_a_shared_table_or_outgrow_a_buffer_is_not_accused() {
    alone!();
    // The table is given room, but no entries, which would only take time.
    let table = |(table, entries): &mut (HashMap<[u64; 2], u64>, usize), _, size| {
        for _ in 0..8 {
            *entries += size / 32;
            table.reserve(*entries);
        }
    };
    let list = |list: &mut Vec<MaybeUninit<[u64; 8]>>, _, size| {
        list.reserve(size);
        // SAFETY: there is room, and the items need no values.
        unsafe { list.set_len(list.len() + size) };
    };
    let buffer = |buffer: &mut Vec<u8>, _, size| buffer.reserve_exact(1000 * size);
    let accused = [
        accusations(table, is_accused),
        accusations(list, is_accused),
        accusations(buffer, is_accused),
    ];
    println!("{accused:?} accused");
    assert!(accused.iter().all(|&count| count <= 2));
}

#[test]
fn the_unit_that_fills_a_shared_table_in_a_region_is_not_accused() {
    alone!();
    // The table is copied if other blocks follow it, and otherwise moves from segment to segment.
    for (is_last, units) in [(false, 2000), (true, 900)] {
        let (profile, region, other) = (Profile::new(), Region::new(), Region::new());
        let mut table = collections::Vec::new_in(&region);
        for index in 0..units {
            let _unit = profile.unit(format_args!("f{index}"), 16 + index % 100);
            profile.scope(&region, "resolve", || {
                let own = if is_last { &other } else { &region };
                own.alloc_slice_fill_copy(16 + index as usize % 100, 0_u32);
                (0..if is_last { 1 } else { 16 }).for_each(|_| table.push([0_u64; 7]));
            });
        }
        let report = profile.report();
        assert!(!is_accused(row(&report, &["resolve"])), "{report}");
    }
}

#[test]
fn a_unit_that_grows_a_vector_of_its_own_is_named_whether_or_not_that_is_kept() {
    alone!();
    for is_kept in [false, true] {
        let own = |kept: &mut Vec<u8>, index, size: usize| {
            let mut own = Vec::<u8>::new();
            while index == 150 && own.capacity() < 100_000 + 3200 * size {
                own.reserve(own.capacity() + 1);
            }
            if is_kept && index == 150 {
                *kept = own;
            }
        };
        let named =
            accusations(own, |row| row.unusual_units().iter().any(|it| it.name() == "f150"));
        assert!(named >= 195, "{named}");
    }
}
