use regionscope_report::{Report, RowKind, Threshold};

use crate::samples::{Pass, check_text, compilation, pass, process_peak, report, report_with};
use crate::whole::on_heap;

#[test]
fn changes_are_listed_largest_first() {
    let spiky = |peak| Pass { peak, ..pass("spiky", 900, []) };
    let old = report([
        pass("same", 7, []),
        pass("a", 100, [pass("b", 400, [])]),
        pass("gone", 50, []),
        spiky(100),
    ]);
    let new = report([
        spiky(900),
        pass("a", 250, [pass("b", 100, []), pass("new", 200, [])]),
        pass("same", 7, []),
    ]);
    let expected = "
pass (bytes)  allocated  change        %  peak  change        %
spiky               900                    900    +800  +800.0%      grew
a > b               100    -300   -75.0%   100    -300   -75.0%    shrank
a > new             200    +200            200    +200           appeared
a                   550     +50   +10.0%   550     +50   +10.0%      grew
gone                  0     -50  -100.0%     0     -50  -100.0%      went
-------------------------------------------------------------------------
total              1457                    900    +400   +80.0%
";
    check_text(old.diff(&new), expected);
}

#[test]
fn a_report_does_not_differ_from_itself() {
    let report = compilation();
    let diff = report.diff(&report);
    assert!(diff.changes().is_empty());
    assert!(diff.to_string().ends_with("no pass's allocated or peak bytes changed\n"));
}

#[test]
fn only_growth_past_the_threshold_exceeds_it() {
    let sized = |bytes, peak| report([Pass { peak, ..pass("a", bytes, []) }]);
    let exceeds = |old: &Report, new: Report, threshold: &str| {
        old.diff(&new).changes()[0].exceeds(threshold.parse::<Threshold>().unwrap())
    };
    let old = sized(1000, 100);
    assert!(!exceeds(&old, sized(1070, 107), "7%"));
    assert!(exceeds(&old, sized(1071, 100), "7%"));
    assert!(exceeds(&old, sized(1, 108), "7%"));
    assert!(!exceeds(&old, sized(2024, 100), "1kB"));
    assert!(exceeds(&old, sized(2025, 100), "1kB"));
    assert!(!exceeds(&old, Report::default(), "0"));
    assert!(exceeds(&Report::default(), sized(1, 1), "1000%"));
    assert!(!exceeds(&Report::default(), sized(0, 0), "0%"));
}

#[test]
fn the_overall_peak_is_gated_though_no_row_changed() {
    let run = |live| {
        let passes = (0..100).map(|n| pass(&n.to_string(), 1 << 20, []));
        report_with(passes, |run| (run.peak, run.regions_peak) = (process_peak(live), live))
    };
    let (old, new) = (run(1 << 20), run(100 << 20));
    let diff = old.diff(&new);
    let [total] = diff.changes() else { panic!("{diff}") };
    assert_eq!((total.path().count(), total.after().unwrap().peak()), (0, 100 << 20));
    assert!(total.exceeds(Threshold::Percent(5.0)));
    assert!(!new.diff(&old).exceeds(Threshold::Bytes(0)));
}

#[test]
fn the_heaps_peak_and_the_processs_are_gated() {
    let run = |heap_peak, peak| {
        report_with([on_heap("a", 10)], |run| {
            (run.heap_peak, run.peak) = (heap_peak, process_peak(peak))
        })
    };
    let exceeds = |new| run(100, 200).diff(&new).exceeds(Threshold::Percent(5.0));
    assert!(exceeds(run(106, 200)) && exceeds(run(100, 211)) && !exceeds(run(105, 210)));
}

#[test]
fn a_threshold_that_the_total_exceeds_is_exceeded_by_a_change() {
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..300 {
        let mut some = || report(["a", "b", "c"].map(|name| pass(name, rng.u64(..50), [])));
        let (old, new) = (some(), some());
        let growth = new.total().allocated().saturating_sub(old.total().allocated());
        assert!(growth == 0 || old.diff(&new).exceeds(Threshold::Bytes(growth - 1)));
    }
}

#[test]
fn a_report_with_no_rows_does_not_pass() {
    assert!(compilation().diff(&Report::default()).exceeds(Threshold::Percent(5.0)));
}

#[test]
fn an_outside_row_that_only_freed_is_no_change() {
    let outside = Pass { kind: RowKind::Outside, retained: -8, ..Pass::default() };
    let (old, new) = (report([pass("a", 8, [])]), report([pass("a", 8, []), outside]));
    assert!(old.diff(&new).changes().is_empty());
}

#[test]
fn a_process_peak_with_the_heap_is_not_held_to_one_without() {
    let run = |pass, peak| report_with([pass], |run| run.peak = process_peak(peak));
    let (old, new) = (run(pass("a", 0, []), 0), run(on_heap("a", 100), 100));
    assert!(!old.diff(&new).exceeds(Threshold::Percent(5.0)));
}
