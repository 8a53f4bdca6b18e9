use fastrand::Rng;
use regionscope_report::internal::Growth;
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

/// A draw from the standard normal distribution.
fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// A factor whose standard deviation is this many doublings.
fn noise(rng: &mut Rng, doublings: f64) -> f64 {
    (doublings * normal(rng)).exp2()
}

/// The sizes of functions in real modules are close to log-normal: most are small, and a few are
/// a hundred times the median.
fn module(rng: &mut Rng) -> Vec<f64> {
    Vec::from_iter((0..300).map(|_| (200.0 * noise(rng, 1.9)).max(2.0).round()))
}

/// In how many of 200 modules the verdict holds of a pass whose costs `run` gives.
fn trials(run: impl Fn(&mut Rng, &[f64]) -> Vec<f64>, verdict: impl Fn(&Growth) -> bool) -> usize {
    shared_trials(|rng, sizes| run(rng, sizes).into_iter().map(|it| [it, 0.0]).collect(), verdict)
}

/// The same, where each cost comes with its shared part.
fn shared_trials(
    run: impl Fn(&mut Rng, &[f64]) -> Vec<[f64; 2]>,
    verdict: impl Fn(&Growth) -> bool,
) -> usize {
    let trial = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let (sizes, mut growth) = (module(&mut rng), Growth::default());
        for (index, (size, bytes)) in sizes.iter().zip(run(&mut rng, &sizes)).enumerate() {
            growth.record_if_room(
                &format!("f{index}"),
                *size as u64,
                bytes.map(|it| it as u64),
                |_| true,
            );
        }
        verdict(&growth)
    };
    (0..200).filter(trial).count()
}

fn noisy(cost: fn(f64) -> f64, doublings: f64) -> impl Fn(&mut Rng, &[f64]) -> Vec<f64> {
    move |rng, sizes| sizes.iter().map(|&size| cost(size) * noise(rng, doublings)).collect()
}

fn is_steep(growth: &Growth) -> bool {
    growth.fit().is_some_and(|fit| fit.is_steep)
}

fn is_accused(growth: &Growth) -> bool {
    is_steep(growth) || !growth.unusual().is_empty()
}

fn names(growth: &Growth) -> Vec<&str> {
    let mut names = Vec::from_iter(growth.unusual().iter().map(|unit| unit.name()));
    names.sort_unstable();
    names
}

#[test]
fn a_noisy_quadratic_pass_is_marked_and_none_of_its_units_is_blamed() {
    for doublings in [0.5, 1.0] {
        let marked = trials(noisy(|n| 4096.0 + 8.0 * n * n, doublings), is_steep);
        let blamed = trials(noisy(|n| 8.0 * n * n, doublings), |growth| !names(growth).is_empty());
        println!("noise {doublings}: {marked} marked, {blamed} blamed");
        assert!(marked >= 190 && blamed <= 2);
    }
}

#[test]
fn a_unit_at_thirty_times_its_predicted_cost_is_named() {
    let cost = |n| 256.0 + 64.0 * n;
    for doublings in [0.0, 0.5, 1.0] {
        let with_one = |rng: &mut Rng, sizes: &[f64]| {
            let mut costs = noisy(cost, doublings)(rng, sizes);
            costs[150] = 30.0 * cost(sizes[150]);
            costs
        };
        let named = trials(with_one, |growth| names(growth).contains(&"f150"));
        println!("noise {doublings}: {named} named");
        assert!(named >= 190);
    }
}

#[test]
fn the_largest_units_are_named_with_their_factor_and_do_not_bend_the_fit() {
    for count in [1, 2] {
        let with_huge = |rng: &mut Rng, sizes: &[f64]| {
            let mut largest = sizes.to_vec();
            largest.sort_by(|a, b| b.total_cmp(a));
            let factor = |size| if size >= largest[count - 1] { 30.0 } else { noise(rng, 0.5) };
            sizes.iter().copied().map(factor).zip(sizes).map(|(k, n)| 64.0 * k * n).collect()
        };
        let named = trials(with_huge, |growth| {
            let is_near = growth.unusual().iter().all(|unit| (15.0..60.0).contains(&unit.factor()));
            names(growth).len() == count && is_near && !is_steep(growth)
        });
        println!("{count} huge: {named} named");
        assert!(named >= 190);
    }
}

#[test]
fn two_huge_quadratic_units_of_one_size_are_both_named() {
    let ordinary = (0..300).map(|index| 20 + index * 37 % 2000).map(|n| (n, 64 * n));
    let growth = sized(ordinary.chain([40_000, 41_000].map(|n| (n, n * n))));
    assert_eq!(names(&growth), ["f40000", "f41000"]);
    assert!(names(&growth).iter().all(|name| growth.units(None).any(|kept| kept == *name)));
}

#[test]
fn a_unit_is_named_for_shared_bytes_only_if_it_dwarfs_all_the_rest() {
    let named = |bytes| {
        let mut growth = sized((0..300).map(|index| 20 + index * 37 % 2000).map(|n| (n, 64 * n)));
        growth.record_if_room("f", 3000, bytes, |_| true);
        names(&growth) == ["f"]
    };
    assert!(named([5_000_000, 0]) && named([5_000_000, 1_000_000]));
    assert!(!named([5_000_000, 4_900_000]) && named([500_000_000; 2]));
}

#[test]
fn noisy_linear_and_n_log_n_passes_and_doubling_buffers_are_not_accused() {
    let costs: [fn(f64) -> f64; 4] = [
        |n| 64.0 * n,
        |n| 4096.0 + 64.0 * n,
        |n| 64.0 * n * n.log2(),
        |n| 64.0 * n.log2().ceil().exp2(),
    ];
    for doublings in [0.0, 0.5, 1.0] {
        let accused = costs.map(|cost| trials(noisy(cost, doublings), is_accused));
        println!("noise {doublings}: {accused:?} accused");
        assert!(accused.iter().all(|&count| count <= 2));
    }
}

#[test]
fn a_pass_that_reuses_a_buffer_is_not_accused() {
    let others: [fn(f64) -> f64; 4] = [|_| 0.0, |_| 32.0, |n| 2.0 * n, |n| 4096.0 + 16.0 * n];
    let capacities: [fn(f64) -> f64; 2] = [|n| n, |n| n.log2().ceil().exp2()];
    for capacity in capacities {
        let accused = others.map(|other| {
            let reusing = |_: &mut Rng, sizes: &[f64]| {
                let mut held = 0.0;
                let cost = |&n: &f64| {
                    let more = (capacity(n) - held).max(0.0);
                    held += more;
                    [other(n) + 256.0 * more, 256.0 * more]
                };
                sizes.iter().map(cost).collect()
            };
            shared_trials(reusing, is_accused)
        });
        println!("{accused:?} accused");
        assert!(accused.iter().all(|&count| count <= 2));
    }
}

#[test]
fn a_pass_whose_large_units_more_often_pay_for_its_buffers_is_not_marked() {
    let class = |(size, units, paying): (u64, u64, u64)| {
        (0..units).map(move |unit| (size, size * if unit < paying { 330 } else { 90 }))
    };
    let classes = [(2000, 18, 2), (4000, 10, 4), (8000, 2, 1), (16_000, 2, 2), (32_000, 1, 1)];
    let growth = sized(classes.into_iter().flat_map(class));
    assert!(growth.exponent().unwrap() > 1.4 && !is_accused(&growth));
}

#[test]
fn the_margin_covers_the_true_exponent() {
    let is_covered =
        |growth: &Growth| growth.fit().is_some_and(|fit| (fit.exponent - 1.0).abs() <= fit.margin);
    assert!(trials(noisy(|n| 64.0 * n, 1.0), is_covered) >= 185);
}

#[test]
fn a_poor_fit_gives_no_exponent() {
    let report = with(sized([(10, 900), (30, 200), (90, 90_000), (270, 4000), (800, 700_000)]));
    assert_eq!((report.rows()[0].growth(), report.rows()[0].marks().count()), (None, 0));
    let expected = "
growth  units  exponent  margin  marks  size  kB  kB at 10x size
a           5   unclear
unclear: its units are too few, or too far from any one line, to give an exponent
";
    check_text(report.display(&view("growth")), expected);
}

#[test]
fn a_merge_is_the_same_in_any_order_and_fits_as_the_whole_does() {
    let mut rng = Rng::with_seed(8);
    let units = Vec::from_iter((0..300).map(|_| rng.u64(..99)).map(|n| (n, n << (10 + n % 2))));
    let mut parts = Vec::from_iter(units.chunks(7).map(|chunk| sized(chunk.to_vec())));
    let [first, second] = [(); 2].map(|()| {
        rng.shuffle(&mut parts);
        let mut merged = Growth::default();
        parts.iter().for_each(|part| merged.merge(part));
        merged
    });
    let whole = sized(units);
    assert_eq!(first, second);
    assert!(first.units(None).eq(whole.units(None)));
    assert_eq!(first.exponent().unwrap(), whole.exponent().unwrap());
}

#[test]
fn the_section_names_the_unit_and_what_ten_times_its_size_would_take() {
    let expected = "
growth              units  exponent  margin  marks  size     kB  kB at 10x size
compile > parse         3      1.00    0.00
  f64                                                 64   43.8           437.5
compile > regalloc      3      2.00    0.00      G
  f64                                                 64  256.0         25600.0
G: grows faster than its input
";
    check_text(whole().display(&view("growth")), expected);
}

#[test]
fn the_section_names_an_unusual_unit_in_the_innermost_pass_that_explains_it() {
    let growth = sized((0..40).map(|index| (64, if index == 20 { 50 << 10 } else { 1 << 10 })));
    let inner = Pass { growth: growth.clone(), ..pass("split", 1, []) };
    let expected = "
unusual units     size    kB  predicted kB  factor
regalloc > split
  f64               64  50.0           1.0     50x
";
    let report = report([Pass { growth, ..pass("regalloc", 1, [inner]) }]);
    check_text(report.display(&view("growth")), expected);
}

#[test]
fn only_the_innermost_passes_that_make_a_pass_steep_are_marked() {
    let taking = |name, factor: u64, inner: Vec<Pass>| Pass {
        growth: sized([100, 200, 400, 800].map(|n| (n, 64 * n + factor * n * n))),
        ..pass(name, 1, inner)
    };
    let marked = |outer| {
        let inner = vec![taking("a", 8, vec![]), taking("b", 8, vec![])];
        let report = report([taking("outer", outer, vec![pass("unsized", 1, inner)])]);
        let rows = report.walk().filter(|(_, row)| row.marks().any(|it| it == Mark::Superlinear));
        Vec::from_iter(rows.map(|(_, row)| row.name())).join(" ")
    };
    assert_eq!((marked(16), marked(64)), ("a b".into(), "outer a b".into()));
}
