use regionscope_report::internal::{Sites, line_changes};
use regionscope_report::{Figure, Report, RowKind, Threshold};

use crate::samples::{KB, Pass, check_text, compilation, pass, process_peak, report, report_with};
use crate::whole::{on_heap, sites};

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

/// The number, old bytes and new bytes of each line that changed.
fn lines(old: Sites, new: Sites, interval: u64) -> Vec<(u32, i128, i128)> {
    let with = |sites| -> Report {
        report_with([Pass { sites, ..pass("a", 8, []) }], |run| run.site_interval = Some(interval))
    };
    let changes = line_changes(&with(old).diff(&with(new))).unwrap().into_iter();
    let changes = changes.map(|it| (it.site.line().unwrap(), it.amounts(Figure::Allocated)));
    changes.map(|(line, bytes)| (line, bytes.old, bytes.new)).collect()
}

#[test]
fn lines_are_followed_when_an_edit_moves_them() {
    let old = sites(&[(&[("f", 10)], 100), (&[("f", 11)], 200), (&[("g", 30)], 50)]);
    let new = sites(&[(&[("f", 11)], 100), (&[("f", 12)], 900), (&[("h", 50)], 8)]);
    assert_eq!(lines(old, new, 1), [(12, 200, 900), (30, 50, 0), (50, 0, 8)]);
}

#[test]
fn lines_that_moved_apart_are_not_paired() {
    let two = |[a, b]: [(u32, u64); 2]| sites(&[(&[("f", a.0)], a.1), (&[("f", b.0)], b.1)]);
    let changes = |new| lines(two([(30, 5), (31, 90)]), two(new), 1);
    assert_eq!(changes([(28, 6), (30, 5)]), [(31, 90, 0), (28, 0, 6)]);
    assert_eq!(changes([(30, 6), (34, 90)]), [(30, 5, 6)]);
}

#[test]
fn a_line_is_not_listed_for_the_noise_of_sampling() {
    let one = |bytes| sites(&[(&[("f", 1)], bytes * KB)]);
    assert_eq!(lines(one(100), one(130), KB), []);
    assert_eq!(lines(one(100), one(200), KB), [(1, 102_400, 204_800)]);
}
