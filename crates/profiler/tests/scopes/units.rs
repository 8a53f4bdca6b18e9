use regionscope_profiler::Profile;
use regionscope_region::Region;

use crate::fill;

#[test]
fn a_pass_keeps_its_percentiles_and_worst_units_and_gains_no_rows() {
    let (profile, region) = (Profile::new(), Region::new());
    for size in 1..=100 {
        let _unit = profile.unit(format_args!("f{size}"), 0);
        profile.scope(&region, "pass", || fill(&region.child("scratch"), 8 * size));
    }
    let report = profile.report();
    let pass = report.pass(&["pass"]).unwrap();
    assert_eq!(report.walk().count(), 1);
    assert_eq!(
        pass.worst_units(),
        [("f100", 800), ("f99", 792), ("f98", 784), ("f97", 776), ("f96", 768)]
    );
    for (percent, exact) in [(50.0, 400), (90.0, 720), (99.0, 792), (100.0, 800)] {
        assert!((exact..=exact + exact / 100).contains(&pass.per_call().percentile(percent)));
    }
}

#[test]
fn worst_units_do_not_depend_on_order() {
    let mut calls =
        [("g", 8), ("f", 8), ("e", 8), ("d", 8), ("c", 8), ("b", 8), ("g", 16), ("a", 8)];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        rng.shuffle(&mut calls);
        let (profile, region) = (Profile::new(), Region::new());
        for (unit, bytes) in calls {
            let _unit = profile.unit(unit, 0);
            profile.scope(&region, "pass", || fill(&region, bytes));
        }
        let worst = [("g", 16), ("a", 8), ("b", 8), ("c", 8), ("d", 8)];
        assert_eq!(profile.report().pass(&["pass"]).unwrap().worst_units(), worst);
    }
}

#[test]
fn a_unit_inside_passes_is_a_unit_of_each_of_them() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "module", || {
        for unit in ["f", "g"] {
            profile.scope(&region, "function", || {
                let _unit = profile.unit(unit, 0);
                fill(&region, 8);
            });
        }
    });
    profile.scope(&region, "link", || fill(&region, 8));
    let report = profile.report();
    let worst = |path| report.pass(path).unwrap().worst_units();
    assert_eq!(worst(&["module", "function"]), [("f", 8), ("g", 8)]);
    assert_eq!((worst(&["module"]), worst(&["link"])), (vec![("f", 8), ("g", 8)], vec![]));
}

#[test]
fn growth_is_the_same_in_whichever_order_guards_are_made_and_dropped() {
    let work = |size: u64| fill(&Region::new(), (8 * size * size) as usize);
    let sizes = || (1..200).map(|rank| 1000 / rank);
    let orders: [&dyn Fn(&Profile); 5] = [
        &|profile| {
            for size in sizes() {
                let _unit = profile.unit(format_args!("f{size}"), size);
                let _pass = profile.pass("pass");
                work(size);
            }
        },
        &|profile| {
            for size in sizes() {
                let _both = (profile.unit(format_args!("f{size}"), size), profile.pass("pass"));
                work(size);
            }
        },
        &|profile| {
            for size in sizes() {
                let _both = (profile.pass("pass"), profile.unit(format_args!("f{size}"), size));
                work(size);
            }
        },
        &|profile| {
            let _file = profile.unit("file", 1_000_000);
            let _pass = profile.pass("pass");
            for size in sizes() {
                let _unit = profile.unit(format_args!("f{size}"), size);
                work(size);
            }
        },
        &|profile| {
            let _pass = profile.pass("pass");
            let mut _unit = None;
            for size in sizes() {
                _unit = Some(profile.unit(format_args!("f{size}"), size));
                work(size);
            }
        },
    ];
    for (index, order) in orders.into_iter().enumerate() {
        let profile = Profile::new();
        order(&profile);
        let report = profile.report();
        let row = report.pass(&["pass"]).unwrap();
        assert_eq!(row.worst_units()[..2], [("f1000", 8_000_000), ("f500", 2_000_000)], "{index}");
        assert!((row.growth().unwrap() - 2.0).abs() < 0.05, "{index}: {report}");
        assert!(row.marks().eq([regionscope_report::Mark::Superlinear]), "{index}: {report}");
    }
}

#[test]
fn units_around_a_small_inner_pass_are_not_those_of_the_outer_one() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "evaluate", || {
        fill(&region, 100_000);
        let _unit = profile.unit("import", 1);
        profile.scope(&region, "parse", || fill(&region, 800));
    });
    let report = profile.report();
    assert_eq!(report.pass(&["evaluate"]).unwrap().worst_units(), []);
    assert_eq!(report.pass(&["evaluate", "parse"]).unwrap().worst_units(), [("import", 800)]);
}

#[test]
fn the_outside_rows_peak_has_what_a_unit_took_in_no_pass_and_no_more() {
    let profile = Profile::new();
    drop((profile.unit("bare", 1), fill(&Region::new(), 80)));
    let unit = profile.unit("with a pass", 1);
    profile.scope(&Region::new(), "pass", || fill(&Region::new(), 8000));
    drop(unit);
    assert_eq!(crate::outside(&profile.report()).unwrap().peak(), 80);
}

#[test]
fn a_units_figures_are_the_same_with_a_clock() {
    let growth_with = |options: &str| {
        let (profile, region) = (crate::profile_with(options), Region::new());
        for size in 1..=4 {
            let (_unit, _pass) = (profile.unit("f", size as u64), profile.pass("pass"));
            let scratch = region.child("scratch");
            fill(&scratch, 800 * size);
            drop(profile.pass("nested"));
        }
        let row = format!("{:?}", profile.report().pass(&["pass"]).unwrap());
        let shared = row.split("shared: Some(").skip(1).filter_map(|it| it.split_once(')'));
        Vec::from_iter(shared.map(|it| it.0.to_owned()))
    };
    assert!(!growth_with("on").is_empty());
    assert_eq!(growth_with("on"), growth_with("time"));
}

#[test]
fn a_pass_keeps_its_growth_when_a_report_is_taken_before_its_unit_ends() {
    let (profile, mut merged) = (Profile::new(), regionscope_report::Report::default());
    for size in (1..100).map(|rank| 1000 / rank) {
        let unit = profile.unit(format_args!("f{size}"), size as u64);
        for name in ["parse", "lower"] {
            let pass = profile.pass(name);
            fill(&Region::new(), size * size);
            drop(pass);
            if name == "parse" {
                merged.merge(&profile.take_report());
            }
        }
        drop(unit);
        merged.merge(&profile.take_report());
    }
    let [parse, lower] = ["parse", "lower"].map(|name| merged.pass(&[name]).unwrap().growth());
    assert!(lower.is_some());
    assert_eq!(parse, lower);
}
