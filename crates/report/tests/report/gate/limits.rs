//! What the gate fails and passes in single runs.

use super::*;

#[test]
fn a_leak_fails_though_allocated_bytes_and_the_peak_are_the_same() {
    let run = |leak| report([scratch("lower", 900 * MB, 400 * MB, leak)]);
    let sentence = "lower: retained grew by 33.8 MB to 33.8 MB. Also over the limit: held at end.";
    check(&run(0), &run(35_441_869), "5%", &[sentence]);
    check(&run(35_441_869), &run(0), "0%", &[]);
}

#[test]
fn a_saving_does_not_fail_the_pass_that_now_has_less_to_free() {
    let run = |tree: u64, freed: u64, output: u64| {
        let retained = output as i64 - freed as i64;
        report([pass("parse", tree, []), Pass { retained, ..pass("emit", output, []) }])
    };
    for output in [MB, 9 * MB] {
        check(&run(8 * MB, 8 * MB, output), &run(6 * MB, 6 * MB, output), "0%", &[]);
    }
    assert_eq!(failures(&run(8 * MB, 8 * MB, MB), &run(8 * MB, 0, MB)), ["emit retained"]);
}

#[test]
fn one_large_request_that_becomes_a_million_fails() {
    let run = |count| report([Pass { heap: Some(heap(8 * MB, count)), ..pass("lex", 0, []) }]);
    let sentence = "lex: requests grew by 999,999 (99999900.0%) to 1,000,000.";
    for limits in ["5%", "64kB", "5% 1MB"] {
        check(&run(1), &run(1_000_000), limits, &[sentence]);
    }
    check(&run(1), &run(2), "5%", &[]);
}

#[test]
fn segments_fail_if_the_bytes_in_use_do_not_explain_them() {
    let run = |bytes, held| report([Pass { segment_peak: Some(held), ..pass("ir", bytes, []) }]);
    let old = run(500 * KB, 508 * KB);
    assert_eq!(failures(&old, &run(500 * KB, 800 * KB)), ["ir segments"]);
    assert_eq!(failures(&old, &run(510 * KB, 8 * MB)), ["ir segments"]);
    check(&old, &run(510 * KB, 1020 * KB), "5%", &[]);
}

#[test]
fn a_move_from_the_heap_to_a_region_passes_if_it_uses_less() {
    let old = report([Pass { segment_peak: Some(0), ..scratch("ir", 700 * KB, 700 * KB, 0) }]);
    let moved = |bytes| {
        let (heap, held) = (Some(heap(0, 0)), held(bytes, bytes));
        report([Pass { heap, held, segment_peak: Some(1020 * KB), ..pass("ir", bytes, []) }])
    };
    check(&old, &moved(520 * KB), "5%", &[]);
    check(&old, &moved(520 * KB), "0%", &[]);
    assert_eq!(failures(&old, &moved(900 * KB)), ["ir allocated"]);
}

#[test]
fn a_share_has_a_floor_and_zero_is_exact() {
    let run = |small| report([pass("a", 100 * MB, []), outside(small)]);
    check(&run(16), &run(20), "5%", &[]);
    check(&run(16), &run(100 * KB), "5%", &[]);
    assert_eq!(failures(&run(16), &run(200 * KB)), ["<outside> allocated"]);
    for exact in ["0%", "0", "5% 3"] {
        assert_eq!(verdict(&run(16).diff(&run(20)), exact).unwrap().len(), 1, "{exact}");
    }
    check(&report([outside(16)]), &report([outside(20)]), "5%", &[]);
}

#[test]
fn only_growth_past_every_threshold_fails() {
    let run = |bytes| report([Pass { peak: 0, retained: 0, ..pass("a", bytes, []) }]);
    let fails =
        |bytes, limits| !verdict(&run(100_000).diff(&run(bytes)), limits).unwrap().is_empty();
    assert!(!fails(107_000, "7%") && fails(107_001, "7%"));
    assert!(!fails(101_024, "1kB") && fails(101_025, "1kB"));
    assert!(!fails(150_000, "5% 64kB") && fails(170_000, "5% 64kB"));
}

#[test]
fn passes_may_be_wrapped_moved_split_joined_and_renamed() {
    let leaf = |name, bytes| pass(name, bytes * MB, []);
    let twice = |name, bytes| Pass { calls: 2, ..leaf(name, bytes) };
    // The peak of a pass that is called twice is that of one call.
    fn by_call(pass: Pass) -> Pass {
        let children = pass.children.into_iter().map(by_call).collect();
        Pass { peak: pass.peak / pass.calls, children, ..pass }
    }
    fn report<const N: usize>(passes: [Pass; N]) -> Report {
        crate::samples::report(passes.map(by_call))
    }
    let shapes = [
        report([pass("front", MB, [leaf("parse", 4), twice("dce", 2)]), leaf("back", 3)]),
        report([pass(
            "all",
            0,
            [pass("front", MB, [leaf("parse", 4), twice("dce", 2)]), leaf("back", 3)],
        )]),
        report([pass("front", MB, [leaf("parse", 4)]), pass("back", 3 * MB, [twice("dce", 2)])]),
        report([
            pass("front", MB, [leaf("parse", 4), leaf("dce", 1)]),
            pass("back", 3 * MB, [leaf("dce", 1)]),
        ]),
        report([leaf("parse", 4), leaf("front", 1), twice("dce", 2), leaf("back", 3)]),
        report([
            pass("front", MB, [pass("parse", MB, [leaf("lex", 3)]), twice("dce", 2)]),
            leaf("back", 3),
        ]),
        report([pass("front", MB, [leaf("parse", 4), twice("dce", 2)]), leaf("emit", 3)]),
    ];
    // The samples' peak is that of their highest row, which says nothing of the run.
    let rows = ["*"];
    for (new, old) in shapes.iter().flat_map(|new| shapes.iter().map(move |old| (new, old))) {
        let diff = old.diff(new).filter(rows);
        assert_eq!(verdict(&diff, "0%"), Ok(Vec::new()), "\n{old}\n{new}\n{diff}");
    }
}

#[test]
fn a_pass_that_moves_and_grows_fails_under_its_new_path() {
    let old = report([pass("a", MB, [pass("x", 4 * MB, [])]), pass("b", MB, [])]);
    let new = report([pass("a", MB, []), pass("b", MB, [pass("x", 6 * MB, [])])]);
    assert_eq!(failures(&old, &new), ["b > x allocated"]);
    let not_judged = "Not judged, since another pass moved into it: the peak of b.";
    assert_eq!(remarks(&old, &new), [not_judged]);
}

#[test]
fn a_new_pass_fails_and_so_do_many_small_ones_together() {
    let old = report([pass("a", 10 * MB, [])]);
    assert_eq!(
        failures(&old, &report([pass("a", 10 * MB, []), pass("b", MB, [])])),
        ["b allocated"]
    );
    let small = (0..100).map(|n| pass(&n.to_string(), 10 * KB, []));
    assert_eq!(failures(&old, &report(small.chain([pass("a", 10 * MB, [])]))), ["total allocated"]);
}

#[test]
fn the_runs_peak_is_gated_though_no_row_changed() {
    let run = |live| report_with([pass("a", MB, [])], |run| run.peak = process_peak(live));
    assert_eq!(failures(&run(MB), &run(2 * MB)), ["total peak"]);
    let (old, new) = (run(MB), run(2 * MB));
    let diff = old.diff(&new);
    assert!(
        matches!(diff.changes(), [total] if total.amounts(Figure::Peak) == Some(Sides { old: MB.into(), new: (2 * MB).into() }))
    );
}

#[test]
fn filters_and_figures_narrow_the_gate() {
    let run = |bytes| report([pass("opt/a", MB, [pass("b", bytes, [])]), pass("emit", MB, [])]);
    let (old, new) = (run(MB), run(2 * MB));
    let fails = |diff: Diff<'_>| diff.exceeds(Threshold::Percent(5.0));
    assert!(fails(old.diff(&new).filter(["opt/*"])) && fails(old.diff(&new).filter(["emit", "b"])));
    assert!(!fails(old.diff(&new).filter(["emit"])));
    let (old, new) = (report([scratch("a", MB, MB, 0)]), report([scratch("a", 2 * MB, MB, 0)]));
    assert!(!fails(old.diff(&new).figures([Figure::Peak, Figure::Requests])));
    assert!(fails(old.diff(&new).figures(["Allocated".parse().unwrap()])));
}

#[test]
fn a_breach_names_the_innermost_pass_and_its_line() {
    let run = |sites: Sites, bytes| {
        let dce = Pass { sites, ..scratch("dce", bytes, MB, 0) };
        report_with([pass("opt", 0, [dce])], |run| run.site_interval = Some(16 * KB))
    };
    let old = run(sites(&[(&[("sweep", 10)], 50 * MB), (&[("sweep", 12)], 20 * MB)]), 70 * MB);
    // A new line has pushed the others down, and sampling has changed their figures a little.
    let lines: [(&[_], _); 3] =
        [(&[("sweep", 10)], 9 * MB), (&[("sweep", 11)], 51 * MB), (&[("sweep", 13)], 19 * MB)];
    let sentence = "opt > dce: allocated grew by 9.0 MB (12.9%) to 79.0 MB, most of all at src/lib.rs:10 sweep.";
    check(&old, &run(sites(&lines), 79 * MB), "5%", &[sentence]);
}

#[test]
fn a_leak_is_traced_to_the_line_that_holds_it() {
    let run = |leak| {
        let sites = sites_with(&[
            (&[("churn", 5)], blocks(90 * MB, 0, 0)),
            (&[("cache", 9)], blocks(10 * MB, 0, leak)),
        ]);
        let leaking = Pass { sites, ..scratch("a", 100 * MB, 20 * MB, leak) };
        report_with([leaking], |run| run.site_interval = Some(1))
    };
    let sentences = verdict(&run(0).diff(&run(8 * MB)), "5%").unwrap();
    assert!(sentences[0].contains("most of all at src/lib.rs:9 cache"), "{sentences:?}");
}

#[test]
fn requests_to_regions_are_not_gated() {
    let run = |on_heap, in_regions| {
        report([Pass { heap: Some(heap(on_heap, on_heap / MB)), ..pass("a", in_regions, []) }])
    };
    check(&run(9 * MB, 0), &run(0, 8 * MB), "0%", &[]);
}

/// Whatever is over the limit at face value either fails or is remarked on.
#[test]
fn a_gate_is_silent_only_if_nothing_grew() {
    let (mut rng, gate) = (Rng::with_seed(5), Gate::new().fail_above(Threshold::Percent(5.0)));
    let mut silent = 0;
    for _ in 0..300 {
        let mut run = || {
            let mut size = || [MB, MB + KB, 2 * MB, 64][rng.usize(..30).saturating_sub(26)];
            let inner = Pass {
                is_shared: size() == 64,
                ..pass(if size() == 64 { "c" } else { "b" }, size(), [])
            };
            report([
                Pass { retained: size() as i64, ..pass("a", size(), [inner]) },
                outside(size()),
            ])
        };
        let (old, new) = (run(), run());
        let diff = old.diff(&new);
        if diff.check(&gate).is_ok_and(|it| it.is_empty()) && diff.remarks(&gate).is_empty() {
            let each =
                diff.changes().iter().flat_map(|it| Figure::ALL.iter().map(|&of| it.amounts(of)));
            assert!(each.flatten().all(|it| 20 * it.rise() <= it.old.abs()), "{diff}");
            silent += 1;
        }
    }
    assert!(silent > 50, "{silent}");
}

#[test]
fn an_exponent_is_gated_only_if_its_fit_is_good() {
    let with = |growth| report([Pass { growth, ..pass("a", 8, []) }]);
    let power = |power| with(sized([16, 64, 256].map(|n: u64| (n, n.pow(power)))));
    let poor = with(sized([(10, 900), (30, 200), (90, 90_000), (270, 4000), (800, 70_000_000)]));
    let breaches = |old: &Report, new: &Report, rise| {
        let breaches = old.diff(new).check(&Gate::new().fail_exponent_above(rise)).unwrap();
        Vec::from_iter(breaches.iter().map(ToString::to_string))
    };
    let rose = ["a: its growth exponent rose from 1.00 to 2.00."];
    assert_eq!(breaches(&power(1), &power(2), 0.3), rose);
    assert_eq!(breaches(&with(Growth::default()), &power(2), 0.3), rose);
    assert!(breaches(&power(1), &power(2), 1.0).is_empty());
    assert!(breaches(&power(2), &power(1), 0.0).is_empty());
    assert!(
        breaches(&power(1), &poor, 0.0).is_empty() && breaches(&poor, &power(2), 0.0).is_empty()
    );
}

#[cfg(feature = "json")]
#[test]
fn a_baseline_from_an_older_release_is_compared_on_what_it_has() {
    let old = Report::from_json(include_str!("../version-2.json")).unwrap();
    let same = crate::whole::whole();
    check(&old, &same, "0%", &[]);
    check(&same, &old, "0%", &[]);
    let text = old.diff(&same).to_string();
    assert!(text.contains("are not compared: held at end."), "{text}");
    let mut doubled = same.clone();
    doubled.merge(&same);
    assert_eq!(failures(&old, &doubled)[0], "compile > regalloc allocated");

    let first = Report::from_json(include_str!("../version-1.json")).unwrap();
    check(&first, &crate::samples::compilation(), "0%", &[]);
}
