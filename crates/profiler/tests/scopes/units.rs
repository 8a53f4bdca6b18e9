use regionscope_profiler::Profile;
use regionscope_region::Region;

use crate::fill;

#[test]
fn a_pass_keeps_its_percentiles_and_worst_units_and_gains_no_rows() {
    let (profile, region) = (Profile::new(), Region::new());
    for size in 1..=100 {
        profile.set_unit(format_args!("f{size}"));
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
            profile.set_unit(unit);
            profile.scope(&region, "pass", || fill(&region, bytes));
        }
        let worst = [("g", 16), ("a", 8), ("b", 8), ("c", 8), ("d", 8)];
        assert_eq!(profile.report().pass(&["pass"]).unwrap().worst_units(), worst);
    }
}

#[test]
fn a_scope_may_name_its_own_unit_but_one_that_spans_several_has_none() {
    let (profile, region) = (Profile::new(), Region::new());
    profile.scope(&region, "module", || {
        for unit in ["f", "g"] {
            profile.scope(&region, "function", || {
                profile.set_unit(unit);
                fill(&region, 8);
            });
        }
    });
    profile.clear_unit();
    profile.scope(&region, "link", || fill(&region, 8));
    let report = profile.report();
    let worst = |path| report.pass(path).unwrap().worst_units();
    assert_eq!(worst(&["module", "function"]), [("f", 8), ("g", 8)]);
    assert_eq!((worst(&["module"]), worst(&["link"])), (vec![], vec![]));
}
