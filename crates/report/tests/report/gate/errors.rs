//! What the gate refuses to judge.

use super::*;
use crate::samples::map;

#[test]
fn a_run_that_was_cut_short_is_an_error() {
    let passes = || [pass("parse", MB, []), pass("emit", MB, [])];
    let whole = report(passes());
    let killed = report_with(passes(), |run| run.cut_short = Some(Cause::Running));
    check_error(&whole.diff(&killed), "The new run was cut short");
    check_error(&killed.diff(&whole), "The baseline's run was cut short");

    let unwound = Pass { marks: [Mark::Unwound].into_iter().collect(), ..pass("emit", 8, []) };
    let open = Pass { open_scopes: map([(1, 1)]), ..pass("emit", 8, []) };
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
