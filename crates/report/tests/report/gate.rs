//! What the gate fails, what it passes, and what it refuses to judge.

use fastrand::Rng;
use regionscope_report::internal::{Cause, Growth, Held, MemoryFigures, Run, Sites};
use regionscope_report::{Diff, Figure, Gate, Mark, Peak, Report, RowKind, Threshold};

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

fn remarks(old: &Report, new: &Report) -> Vec<String> {
    old.diff(new).remarks(&Gate::new().fail_above(Threshold::Percent(5.0)))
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

/// A run whose peak the threads made together.
fn on_four_threads(passes: impl IntoIterator<Item = Pass>, peak: u64) -> Report {
    let peak = process_peak(peak).map(|peak| Peak { is_shared: true, ..peak });
    report_with(passes, |run| (run.threads, run.peak) = (4, peak))
}

const REPEAT: &str = "With several threads, figures vary from run to run. To tell growth from chance, \
    record both reports with regionscope run --repeat 5.";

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
fn a_second_thread_excuses_nothing() {
    let run = |bytes, peak, leak| {
        report_with([scratch("lower", bytes * MB, peak * MB, leak * MB)], |run| {
            (run.threads, run.peak) = (2, process_peak(peak * MB));
        })
    };
    let old = run(400, 40, 0);
    assert_eq!(failures(&old, &run(400, 190, 0)), ["lower peak"]);
    assert_eq!(failures(&old, &run(600, 40, 0)), ["lower allocated"]);
    assert_eq!(failures(&old, &run(400, 40, 20)), ["lower retained"]);
    assert_eq!(remarks(&old, &run(400, 190, 0)), [REPEAT]);
    assert!(remarks(&old, &old).is_empty());
}

fn handing_out_jobs(peak: u64) -> Report {
    let jobs = vec![scratch("job", 90 * MB, 4 * MB, 0)];
    let all = Pass { is_shared: true, children: jobs, ..scratch("all", 0, peak * MB, 0) };
    on_four_threads([all], peak * MB)
}

#[test]
fn from_single_runs_a_peak_that_threads_made_together_is_named_and_not_judged() {
    let (old, new) = (handing_out_jobs(8), handing_out_jobs(16));
    let said = [
        "Not judged, since several threads made the peak together: the peak of total, all.",
        REPEAT,
    ];
    check(&old, &new, "5%", &[]);
    assert_eq!(remarks(&old, &new), said);
    assert_eq!(remarks(&old, &old), said);
}

#[test]
fn with_repeats_only_growth_beyond_the_noise_fails() {
    let runs = |peaks: [u64; 5]| Report::of_repeats(peaks.map(handing_out_jobs));
    let old = runs([10, 8, 9, 10, 8]);
    assert_eq!(old.process_peak(), Some(9 * MB));
    // Each side's standard deviation is 1 MB, so that of the means' difference is 0.63 MB.
    let sentence = "all: peak grew by 7.0 MB (77.8%) to 16.0 MB (give or take 3.2 MB: its runs gave \
        8.0 MB to 10.0 MB before, and 15.0 MB to 17.0 MB now).";
    check(&old, &runs([16, 15, 17, 15, 17]), "5%", &[sentence]);
    assert!(remarks(&old, &runs([16, 15, 17, 15, 17])).is_empty());
    assert_eq!(failures(&old, &runs([12, 11, 13, 11, 13])), ["total peak"]);

    let overlapping = runs([10, 9, 11, 9, 11]);
    check(&old, &overlapping, "0%", &[]);
    let said = "Not failed: total: peak grew by 1.0 MB (11.1%) to 10.0 MB (give or take 1.9 MB: its runs \
        gave 8.0 MB to 10.0 MB before, and 9.0 MB to 11.0 MB now). That is within its noise.";
    assert_eq!(remarks(&old, &overlapping)[1], said);
    let text = old.diff(&overlapping).figures([Figure::Peak]).to_string();
    assert!(text.contains("noise\n") && text.contains("10485760  +1048576  +11.1%  200"), "{text}");
    assert!(text.ends_with("no pass changed beyond its noise\n"), "{text}");
}

/// The peak is 100 MB, with a standard deviation of 5 MB, as for a `fold` and `reduce` on rayon.
#[test]
fn five_runs_tell_a_fifth_more_from_chance() {
    let mut rng = Rng::with_seed(6);
    let mut runs = |more: u64| {
        let mut peak = || 70 + more + (0..12).map(|_| rng.u64(..=5000)).sum::<u64>() / 1000;
        Report::of_repeats((0..5).map(|_| handing_out_jobs(peak())))
    };
    let mut failed =
        |more| (0..400).filter(|_| !failures(&runs(0), &runs(more)).is_empty()).count();
    let (unchanged, grown) = (failed(0), failed(20));
    assert!(unchanged <= 8 && grown >= 392, "{unchanged} {grown}");
}

#[test]
fn repeats_are_saved_and_a_merge_drops_them() {
    let runs = |peaks: [u64; 2]| Report::of_repeats(peaks.map(handing_out_jobs));
    let (old, mut new) = (runs([8, 9]), Report::default());
    new.merge(&runs([20, 21]));
    #[cfg(feature = "json")]
    assert_eq!(Report::from_json(&new.to_json()).as_ref(), Ok(&new));
    assert_eq!(failures(&old, &new), ["total peak"]);
    new.merge(&report([pass("other", 0, [])]));
    assert!(remarks(&old, &new)[0].starts_with("Not judged"));
}

#[test]
fn buffers_and_segments_that_vary_between_runs_pass_once_that_is_measured() {
    let run = |(buffers, taken): (u64, u64)| {
        let segment_peak = Some(taken * MB);
        let ra = Pass { segment_peak, ..scratch("ra", (20 + buffers) * MB, 4 * MB, buffers * MB) };
        on_four_threads([ra], 12 * MB)
    };
    let runs = |each: [(u64, u64); 3]| Report::of_repeats(each.map(run));
    let old = runs([(8, 0), (8, 0), (11, 2)]);
    check(&old, &runs([(11, 2), (12, 2), (10, 0)]), "5%", &[]);
    assert_eq!(failures(&old, &runs([(25, 0), (25, 0), (26, 2)])), ["ra allocated"]);
    assert_eq!(failures(&old, &runs([(8, 12), (8, 12), (8, 14)])), ["ra segments"]);
}

#[test]
fn what_workers_share_may_be_freed_in_a_pass_or_outside() {
    let run = |in_pass: i64, bare: i64| {
        let freeing = |row, megabytes: i64| {
            let figures = MemoryFigures { retained: -(megabytes << 20), ..heap(KB, 1) };
            Pass { heap: Some(figures), ..row }
        };
        report([freeing(pass("drop", 0, []), in_pass), freeing(outside(0), bare)])
    };
    check(&run(6, 0), &run(4, 2), "5%", &[]);
    check(&run(4, 2), &run(6, 0), "5%", &[]);
    assert!(
        remarks(&run(6, 0), &run(4, 2))[0].starts_with("Not failed: drop: retained grew by 2.0 MB")
    );
    assert_eq!(failures(&run(6, 0), &run(2, 2)), ["drop retained"]);
}

#[test]
fn requests_to_regions_are_not_gated() {
    let run = |on_heap, in_regions| {
        report([Pass { heap: Some(heap(on_heap, on_heap / MB)), ..pass("a", in_regions, []) }])
    };
    check(&run(9 * MB, 0), &run(0, 8 * MB), "0%", &[]);
}

#[test]
fn a_peak_of_both_kinds_may_be_off_by_its_bound() {
    let run = |peak| {
        let both = Pass { heap: Some(heap(KB, 1)), joint_peak: Some(peak), ..pass("a", KB, []) };
        report_with([both], |run| run.peak_bound = 16 * KB)
    };
    check(&run(100 * KB), &run(116 * KB), "0%", &[]);
    assert_eq!(failures(&run(100 * KB), &run(130 * KB)), ["a peak"]);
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
        growth.record_if_room("f", size, [bytes, 0], |_| true);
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
    let runs = |first: u64, power| {
        Report::of_repeats((5 * first..5 * first + 5).map(|seed| sharing_an_interner(seed, power)))
    };
    let mut passed = 0;
    for seed in 0..40 {
        let (old, new, worse) = (runs(seed, 1), runs(seed + 100, 1), runs(seed + 100, 2));
        passed += usize::from(old.diff(&new).check(&gate).unwrap().is_empty());
        let breaches = old.diff(&worse).check(&exponents).unwrap();
        assert!(
            matches!(&breaches[..], [a] if a.to_string().starts_with("a: its growth")),
            "{seed}"
        );
    }
    assert!(passed >= 38, "{passed}");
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
    assert!(text.contains("are not compared: held at end."), "{text}");
    let mut doubled = same.clone();
    doubled.merge(&same);
    assert_eq!(failures(&old, &doubled)[0], "compile > regalloc allocated");

    let first = Report::from_json(include_str!("version-1.json")).unwrap();
    check(&first, &crate::samples::compilation(), "0%", &[]);
}
