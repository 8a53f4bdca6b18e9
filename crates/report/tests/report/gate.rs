//! What the gate fails, what it passes, and what it refuses to judge.

use fastrand::Rng;
use regionscope_report::internal::{Cause, Growth, Held, MemoryFigures, Run, Sites};
use regionscope_report::{Diff, Figure, Gate, Mark, Report, RowKind, Threshold};

use crate::samples::{KB, Pass, held, pass, process_peak, report, report_with};
use crate::whole::{blocks, heap, on_heap, sites, sites_with, sized};

const MB: u64 = KB * KB;

/// The sentences of the breaches, or the error, under limits such as `5% 64kB`.
fn verdict(diff: &Diff<'_>, limits: &str) -> Result<Vec<String>, String> {
    let gate = limits.split(' ').map(|it| it.parse().unwrap()).fold(Gate::new(), Gate::fail_above);
    let breaches = diff.check(&gate).map_err(|error| error.to_string())?;
    Ok(breaches.iter().map(ToString::to_string).collect())
}

#[track_caller]
fn check(old: &Report, new: &Report, limits: &str, expected: &[&str]) {
    let diff = old.diff(new);
    assert_eq!(verdict(&diff, limits).unwrap(), expected, "\n{diff}");
    if let Ok(threshold) = limits.parse() {
        assert_eq!(diff.exceeds(threshold), !expected.is_empty());
    }
}

/// The rows and figures that fail at 5%, such as `a peak`.
fn failures(old: &Report, new: &Report) -> Vec<String> {
    let sentences = verdict(&old.diff(new), "5%").unwrap().into_iter();
    sentences.map(|it| it.split(" grew").next().unwrap().replace(':', "")).collect()
}

#[track_caller]
fn check_error(diff: &Diff<'_>, cause: &str) {
    let error = verdict(diff, "5%").unwrap_err();
    assert!(error.contains(cause), "{error}");
    assert!(diff.exceeds(Threshold::Percent(5.0)));
}

/// A pass that uses the heap in many calls, and frees what it does not keep.
fn scratch(name: &str, bytes: u64, peak: u64, kept: u64) -> Pass {
    let figures = MemoryFigures { peak, retained: kept as i64, ..heap(bytes, 1000) };
    Pass { calls: 100, heap: Some(figures), held: held(0, kept), ..pass(name, 0, []) }
}

fn outside(bytes: u64) -> Pass {
    Pass { kind: RowKind::Outside, calls: 0, ..pass("", bytes, []) }
}

fn on_four_threads(passes: impl IntoIterator<Item = Pass>, peak: u64) -> Report {
    report_with(passes, |run| (run.threads, run.peak) = (4, process_peak(peak)))
}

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
fn a_run_that_was_cut_short_is_an_error() {
    let passes = || [pass("parse", MB, []), pass("emit", MB, [])];
    let whole = report(passes());
    let killed = report_with(passes(), |run| run.cut_short = Some(Cause::Running));
    check_error(&whole.diff(&killed), "The new run was cut short");
    check_error(&killed.diff(&whole), "The baseline's run was cut short");

    let unwound = Pass { marks: [Mark::Unwound].into_iter().collect(), ..pass("emit", 8, []) };
    let open = Pass { open_scopes: [(1, 1)].into(), ..pass("emit", 8, []) };
    for last in [unwound, open] {
        let new = report([pass("parse", MB, []), last]);
        check_error(&whole.diff(&new), "the pass emit panicked, or was still open");
        check(&new, &new, "0%", &[]);
    }
}

#[test]
fn a_run_that_returned_before_its_last_pass_is_an_error() {
    let run = |names: &[&str]| report([pass("all", 0, names.iter().map(|it| pass(it, MB, [])))]);
    let (whole, early) = (run(&["parse", "opt", "emit"]), run(&["parse"]));
    check_error(&whole.diff(&early), "never reached all > emit");
    assert_eq!(verdict(&whole.diff(&early).filter(["parse"]), "0%"), Ok(Vec::new()));
    check(&whole, &run(&["parse", "emit"]), "0%", &[]);
    check(&whole, &run(&["parse", "opt", "write"]), "0%", &[]);
}

#[test]
fn a_report_that_lacks_what_the_baseline_measured_is_an_error() {
    let (with_heap, without) = (report([on_heap("a", 8)]), report([pass("a", 8, [])]));
    check_error(&with_heap.diff(&Report::default()), "no rows");
    check_error(&with_heap.diff(&without), "no heap figures");
    check_error(&without.diff(&without).filter(["b"]), "matches the filter");
    check_error(&without.diff(&without).figures([Figure::HeldAtEnd]), "\"held at end\"");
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
    let diff = old.diff(&new);
    let moved = diff.changes().iter().find_map(|change| change.moved_from());
    assert_eq!(moved, Some(&[(RowKind::Pass, "a")][..]));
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
    assert!(matches!(diff.changes(), [total] if total.exceeds(Threshold::Percent(5.0))));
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
fn estimates_fail_only_beyond_their_margin() {
    let run = |first: u64| {
        let holding = |name, bytes| Pass { held: held(0, bytes), ..pass(name, 20 * MB, []) };
        let margin = |run: &mut Run| run.margin = Held { at_peak: 0, at_end: 200 * KB };
        report_with([holding("a", first), holding("b", 10 * MB - first)], margin)
    };
    check(&run(MB), &run(MB + 500 * KB), "0%", &[]);
    assert!(run(MB).diff(&run(MB + 500 * KB)).changes().is_empty());
    assert_eq!(failures(&run(MB), &run(2 * MB)), ["a held at end"]);
}

#[test]
fn threads_may_overlap_and_grow_their_buffers_differently() {
    let run = |buffers: u64, peak| {
        on_four_threads([scratch("ra", 20 * MB + buffers, 4 * MB, buffers)], peak)
    };
    let old = run(8 * MB, 12 * MB);
    check(&old, &run(11 * MB, 22 * MB), "5%", &[]);
    assert!(old.diff(&run(11 * MB, 22 * MB)).exceeds(Threshold::Percent(0.0)));
    assert_eq!(failures(&old, &run(8 * MB, 30 * MB)), ["total peak"]);
    assert_eq!(failures(&old, &run(15 * MB, 12 * MB)), ["ra allocated"]);
}

#[test]
fn the_peak_of_a_pass_that_hands_out_jobs_may_vary_with_their_overlap() {
    let run = |peak, jobs: Option<Pass>| {
        let children = Vec::from_iter(jobs);
        on_four_threads([Pass { calls: 1, children, ..scratch("all", 90 * MB, peak, 0) }], peak)
    };
    let job = || Some(scratch("job", 90 * MB, 4 * MB, 0));
    check(&run(8 * MB, job()), &run(16 * MB, job()), "5%", &[]);
    check(&run(8 * MB, None), &run(16 * MB, None), "5%", &[]);
    assert_eq!(failures(&run(8 * MB, job()), &run(24 * MB, job())), ["all peak"]);
}

#[test]
fn any_parallel_pass_may_be_the_one_that_takes_the_next_segment() {
    let run = |threads, taken| {
        let small = Pass { calls: 100, segment_peak: Some(taken), ..pass("expr", 8 * KB, []) };
        report_with([pass("parse", 8 * MB, []), small], |run| {
            (run.threads, run.segment_peak) = (threads, 16 * MB)
        })
    };
    check(&run(4, 0), &run(4, 2 * MB), "5%", &[]);
    assert_eq!(failures(&run(4, 0), &run(4, 3 * MB)), ["expr segments"]);
    assert_eq!(failures(&run(1, 0), &run(1, 2 * MB)), ["expr segments"]);
}

#[test]
fn what_workers_share_may_be_freed_in_a_pass_or_outside() {
    let run = |threads, in_pass: i64, bare: i64| {
        let freeing = |row, megabytes: i64| {
            let figures = MemoryFigures { retained: -(megabytes << 20), ..heap(KB, 1) };
            Pass { heap: Some(figures), ..row }
        };
        let rows = [freeing(pass("drop", 0, []), in_pass), freeing(outside(0), bare)];
        report_with(rows, |run| run.threads = threads)
    };
    check(&run(4, 6, 0), &run(4, 4, 2), "5%", &[]);
    check(&run(4, 4, 2), &run(4, 6, 0), "5%", &[]);
    assert!(failures(&run(4, 6, 0), &run(4, 2, 2)).contains(&"drop retained".into()));
    assert_eq!(failures(&run(1, 6, 0), &run(1, 4, 2)), ["drop retained"]);
}

#[test]
fn a_parallel_pass_that_keeps_nothing_is_held_to_the_share() {
    let run = |bytes| on_four_threads([scratch("a", bytes, 4 * MB, 0)], 9 * MB);
    assert_eq!(failures(&run(20 * MB), &run(22 * MB)), ["a allocated"]);
}

/// Three passes intern each unit's names in one table, in an order that threads decide. The first
/// to meet a name pays for it, and for doubling the table. `power` is the first pass's own exponent.
fn sharing_an_interner(seed: u64, power: u32) -> Report {
    let mut rng = Rng::with_seed(1);
    let sizes = Vec::from_iter((0..200).map(|_| 4 + 200_000 / rng.u64(50..10_000)));
    let mut jobs =
        Vec::from_iter(sizes.iter().flat_map(|&size| (0..3).map(move |pass| (pass, size))));
    Rng::with_seed(seed).shuffle(&mut jobs);
    let mut passes = [(); 3].map(|()| (heap(0, 200), Growth::default()));
    let (mut names, mut table) = (0_u64, 0);
    for (pass, size) in jobs {
        let fresh = size * 20_000 / (20_000 + names);
        names += fresh;
        let old_table = std::mem::replace(&mut table, 64 * names.next_power_of_two());
        let kept = 24 * fresh + table - old_table;
        let own = 8 * size.pow(if pass == 0 { power } else { 1 });
        let bytes = own + 24 * fresh + if table > old_table { table } else { 0 };
        let (figures, growth) = &mut passes[pass];
        figures.self_allocated += bytes;
        figures.retained += kept as i64;
        figures.peak = figures.peak.max(bytes);
        growth.record_if_room("f", size, bytes, |_| true);
    }
    let passes = passes.into_iter().zip(["a", "b", "c"]).map(|((figures, growth), name)| Pass {
        calls: 200,
        held: held(0, figures.retained as u64),
        heap: Some(figures),
        growth,
        ..pass(name, 0, [])
    });
    on_four_threads(passes, table * 3 / 2)
}

#[test]
fn passes_that_share_an_interner_pass_until_one_turns_quadratic() {
    let exponents = Gate::new().fail_exponent_above(0.3);
    let gate = exponents.clone().fail_above(Threshold::Percent(5.0));
    for seed in 0..100 {
        let (old, new) = (sharing_an_interner(seed, 1), sharing_an_interner(seed + 100, 1));
        let diff = old.diff(&new);
        assert!(diff.check(&gate).unwrap().is_empty(), "{seed}\n{diff}");
        let worse = sharing_an_interner(seed + 100, 2);
        let breaches = old.diff(&worse).check(&exponents).unwrap();
        assert!(
            matches!(&breaches[..], [a] if a.to_string().starts_with("a: its growth")),
            "{seed}"
        );
    }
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
    let old = Report::from_json(include_str!("version-2.json")).unwrap();
    let same = crate::whole::whole();
    check(&old, &same, "0%", &[]);
    check(&same, &old, "0%", &[]);
    let text = old.diff(&same).to_string();
    assert!(text.contains("are not compared: held at end, requests."), "{text}");
    let mut doubled = same.clone();
    doubled.merge(&same);
    assert_eq!(failures(&old, &doubled)[0], "compile > regalloc allocated");

    let first = Report::from_json(include_str!("version-1.json")).unwrap();
    check(&first, &crate::samples::compilation(), "0%", &[]);
}
