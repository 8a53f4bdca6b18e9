use std::cell::{Cell, RefCell};

use fastrand::Rng;
use regionscope_report::internal::{Growth, figures_of};
use regionscope_report::{Mark, Report};

use crate::samples::{Pass, check_text, pass, report, view};
use crate::whole::{sized, whole};

fn with(growth: Growth) -> Report {
    report([Pass { growth, ..pass("a", 1, []) }])
}

/// The exponent of a pass that takes `cost` bytes for each of `sizes`, and whether it is marked.
fn fit(sizes: &[u64], cost: impl Fn(u64) -> u64) -> (Option<f64>, bool) {
    let report = with(sized(sizes.iter().map(|&size| (size, cost(size)))));
    (report.rows()[0].growth(), report.rows()[0].marks().any(|mark| mark == Mark::Superlinear))
}

#[test]
fn a_fixed_cost_and_many_tiny_units_do_not_hide_the_slope() {
    let sizes = Vec::from_iter((1..5000).map(|rank| 2 + 20_000 / rank));
    for power in 0..4 {
        let (exponent, marked) = fit(&sizes, |n| 4096 + 64 * n.pow(power));
        assert!((exponent.unwrap() - f64::from(power)).abs() < 0.1, "{exponent:?} for {power}");
        assert_eq!(marked, power > 1);
    }
    assert!(fit(&sizes, |n| n * n.isqrt()).1);
}

#[test]
fn constant_linear_and_n_log_n_are_never_marked() {
    let costs: [fn(u64) -> u64; 7] = [
        |_| 512,
        |n| 24 * n,
        |n| 16 * n.next_power_of_two(),
        |n| 1 + (100.0 * n as f64 * (n as f64).log2()) as u64,
        |n| 8 * n * u64::from(n.ilog2()),
        |n| 8 * n * u64::from(n.next_power_of_two().ilog2()),
        |n| 4096 + 8 * n * u64::from(n.ilog2()),
    ];
    let (mut rng, mut fitted) = (Rng::with_seed(7), 0);
    for _ in 0..1500 {
        let low = rng.u32(..16).saturating_sub(6);
        let sizes = Vec::from_iter(
            (0..rng.usize(3..9)).map(|_| 1 + (rng.u64(..64 << low) >> rng.u32(..6))),
        );
        for (index, cost) in costs.iter().enumerate() {
            let (exponent, marked) = fit(&sizes, cost);
            assert!(!marked, "cost {index} at {sizes:?}");
            fitted += usize::from(exponent.is_some());
        }
    }
    assert!(fitted > 5000, "only {fitted} had an exponent");
}

#[test]
fn a_reused_buffer_is_seldom_marked_and_a_noisy_quadratic_pass_is() {
    let (mut rng, mut marked) = (Rng::with_seed(9), [0, 0]);
    for _ in 0..200 {
        let sizes = Vec::from_iter((0..500).map(|_| 2 + 2_000_000 / rng.u64(50..50_000)));
        let (capacity, noise) = (Cell::new(0), RefCell::new(rng.fork()));
        let reusing = |n: u64| 32 + 8 * n.saturating_sub(capacity.replace(capacity.get().max(n)));
        marked[0] += usize::from(fit(&sizes, reusing).1);
        marked[1] += usize::from(fit(&sizes, |n| 4096 + n * n * noise.borrow_mut().u64(8..16)).1);
    }
    assert!(marked[0] <= 4 && marked[1] >= 196, "{marked:?}");
}

#[test]
fn a_quadratic_pass_is_marked_at_any_sizes() {
    for sizes in [&[2, 4, 8, 16, 32][..], &[100, 200, 400], &[10, 1000, 100_000]] {
        assert!(fit(sizes, |n| 8 * n * n).1, "{sizes:?}");
    }
}

#[test]
fn too_few_classes_give_no_guess() {
    for sizes in [&[][..], &[64, 100, 127], &[10, 1000], &[0, 1, 50, 5000], &[63, 64, 128]] {
        assert_eq!(fit(sizes, |n| n * n), (None, false), "{sizes:?}");
    }
}

#[test]
fn a_merge_gives_the_classes_of_all_the_units() {
    let mut rng = Rng::with_seed(8);
    let units = Vec::from_iter((0..300).map(|_| (rng.u64(..999), rng.u64(..4))));
    let mut merged = Report::default();
    units.chunks(7).rev().for_each(|chunk| merged.merge(&with(sized(chunk.to_vec()))));
    assert_eq!(figures_of(&merged.rows()[0]).growth, sized(units));
}

#[test]
fn the_section_names_the_unit_and_what_ten_times_its_size_would_take() {
    let expected = "
growth              units  exponent  marks  size     kB  kB at 10x size
compile > parse         3      1.00
  f64                                         64   43.8           437.5
compile > regalloc      3      2.00      G
  f64                                         64  256.0         25600.0
G: grows faster than its input
";
    check_text(whole().display(&view("growth")), expected);
}
