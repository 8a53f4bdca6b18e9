//! Tests of the gate, and what they share.

mod errors;
mod limits;
mod noise;

use fastrand::Rng;
use regionscope_report::internal::{Cause, Growth, Held, MemoryFigures, Run, Sites};
use regionscope_report::{Diff, Figure, Gate, Mark, Peak, Report, RowKind, Sides, Threshold};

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
