use regionscope_report::{Report, Threshold};

use crate::samples::{Pass, check_text, compilation, pass, report};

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
