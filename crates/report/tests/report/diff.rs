use regionscope_report::{Figure, RowKind, Threshold};

use crate::samples::{KB, Pass, check_text, compilation, pass, process_peak, report, report_with};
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
a                   250    +150  +150.0%   550     +50   +10.0%      grew
gone                  0     -50  -100.0%     0     -50  -100.0%      went
-------------------------------------------------------------------------
total              1457                    900    +400   +80.0%
passes are compared by name, and only their peaks include nested passes
";
    check_text(old.diff(&new).figures([Figure::Allocated, Figure::Peak]), expected);
}

#[test]
fn a_report_does_not_differ_from_itself() {
    let report = compilation();
    let diff = report.diff(&report);
    assert!(diff.changes().is_empty());
    assert!(diff.to_string().ends_with("no pass changed\n"));
}

#[test]
fn each_table_lists_the_rows_that_changed_in_its_figures() {
    let leaf = |name, retained| Pass { retained, ..pass(name, 8 * KB, []) };
    let old = report([
        leaf("leaks", 0),
        Pass { retained: 0, ..pass("opt", 0, [leaf("moves", 0)]) },
        leaf("last", 0),
    ]);
    let new = report([leaf("leaks", 4096), leaf("moves", 0), leaf("last", 0)]);
    let expected = "
pass (bytes)  allocated  change  %  peak  change        %
opt                   0                0   -8192  -100.0%  went
---------------------------------------------------------------
total             24576             8192
passes are compared by name, and only their peaks include nested passes

pass (bytes)  retained  change  %
leaks             4096   +4096     grew
---------------------------------------
total             4096   +4096
";
    check_text(old.diff(&new), expected);
}

#[test]
fn an_outside_row_that_only_freed_is_no_change() {
    let outside = Pass { kind: RowKind::Outside, retained: -8, ..Pass::default() };
    let (old, new) = (report([pass("a", 8, [])]), report([pass("a", 8, []), outside]));
    assert!(!old.diff(&new).exceeds(Threshold::Bytes(0)));
    assert!(old.diff(&new).figures([Figure::Allocated]).changes().is_empty());
}

#[test]
fn the_heap_is_compared_only_if_both_reports_have_it() {
    let run = |pass, peak| report_with([pass], |run| run.peak = process_peak(peak));
    let (old, new) = (run(pass("a", 0, []), 0), run(on_heap("a", 100 * KB), 100 * KB));
    assert!(!old.diff(&new).exceeds(Threshold::Percent(0.0)));
    assert!(old.diff(&new).to_string().starts_with("The baseline has no heap figures"));
}
