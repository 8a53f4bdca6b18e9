//! Planted passes whose growth is known.

use regionscope_profiler::{Profile, pass, unit};
use regionscope_region::Region;
use regionscope_report::Report;

use crate::{block, start};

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
