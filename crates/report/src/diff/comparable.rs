//! What makes two reports unfit to compare, as sentences.

use std::{iter, ptr};

use super::{Diff, Figure, Sides, WHOLE};
use crate::analysis::{Part, Sentence, mixed_targets, notices, other_notices};
use crate::model::{Cause, Mark, Report, Row, RowKind, run};

/// Why comparing the two reports may mislead.
pub fn diff_warnings(diff: &Diff<'_>) -> Vec<Sentence> {
    let Sides { old, new } = diff.reports;
    let own = |side: &'static str, report| {
        // It is no news of a snapshot that its run had not finished.
        let is_snapshot = diff.seeks_leaks() && run(report).cut_short == Some(Cause::Running);
        let all = if is_snapshot { other_notices(report) } else { notices(report) };
        all.into_iter().map(move |it| Sentence([vec![Part::Text(side.into())], it.0].concat()))
    };
    let targets = mixed_targets(&[old, new]).map(|it| format!("The reports come from {it}."));
    let heap = (!diff.with_heap && new.total_row().heap().is_some())
        .then(|| "The baseline has no heap figures, so the heap is not compared.".into());
    let lacking = lacking(diff).filter(|_| diff.chosen.is_none() && !new.rows().is_empty());
    // The notices already say that a run was cut short.
    let is_news = !old.rows().is_empty() && !old.is_cut_short() && !new.is_cut_short();
    own("The baseline: ", old)
        .chain(own("The new report: ", new))
        .chain(obstacle(diff).filter(|_| is_news))
        .chain([targets, heap, lacking].into_iter().flatten().map(Sentence::from))
        .collect()
}

/// Why a gate cannot judge the two reports, with the likely cause.
pub(crate) fn obstacle(diff: &Diff<'_>) -> Option<Sentence> {
    let Sides { old, new } = diff.reports;
    let has_heap = diff.reports.map(|report| report.total_row().heap().is_some());
    let cause = if new.is_cut_short() {
        "The new run was cut short, so its figures are too low. `regionscope show` says where."
    } else if old.is_cut_short() {
        "The baseline's run was cut short, so its figures are too low."
    } else if new.rows().is_empty() {
        "The new report has no rows. Was profiling off? Check REGIONSCOPE and the feature `profile`."
    } else if has_heap.old && !has_heap.new {
        "The new report has no heap figures. Is `Heap` still the global allocator?"
    } else if old.process_peak().is_some() && new.process_peak().is_none() {
        "The new report has no peak for the process. Did a `ProcessProfile` record it?"
    } else if diff.kept.is_empty() {
        "No pass of either report matches the filter."
    } else {
        return unfinished(diff).or_else(|| never_reached(diff)).or_else(|| unrecorded(diff));
    };
    Some(cause.into())
}

/// Names the compared figures that one report has and the other does not.
fn lacking(diff: &Diff<'_>) -> Option<String> {
    let is_lacking = |figure: &&Figure| {
        let has = |report: &Report| figure.read(report.total_row(), true).is_some();
        // Whether resident memory can be read is up to the system.
        **figure != Figure::Resident
            && diff.compare(WHOLE, **figure).is_none()
            && (has(diff.reports.old) || has(diff.reports.new))
    };
    let names = Vec::from_iter(diff.compared().iter().filter(is_lacking).map(Figure::to_string));
    let text =
        format!("Totals that were not recorded alike are not compared: {}.", names.join(", "));
    (!names.is_empty()).then_some(text)
}

fn unrecorded(diff: &Diff<'_>) -> Option<Sentence> {
    let figure = diff.chosen.iter().flatten().find(|&&figure| !diff.has(figure))?;
    let cause = "Was one saved by an older release, or without `Heap`?";
    Some(format!("The reports do not both have the figure \"{figure}\". {cause}").into())
}

/// A pass that a panic or an exit interrupted, and that ran to its end in the baseline.
fn unfinished(diff: &Diff<'_>) -> Option<Sentence> {
    let is_unfinished = |row: &Row| row.marks().any(|it| matches!(it, Mark::Unwound | Mark::Open));
    let is_newly = |&at: &usize| diff.any_row(at, is_unfinished) == Sides { old: false, new: true };
    let at = (WHOLE + 1..diff.entries.len()).rfind(is_newly)?;
    let text = "The new run was cut short: the pass @ panicked, or was still open.";
    Some(Sentence::new(text, [pass(diff, at)]))
}

/// A run that returns early leaves no mark, so it is known by the baseline's last pass being gone.
/// That is its last at the top level, or the last inside such a pass that was called once.
fn never_reached(diff: &Diff<'_>) -> Option<Sentence> {
    fn last(rows: &[Row]) -> Option<&Row> {
        rows.iter().rfind(|row| row.kind() == RowKind::Pass)
    }
    let endings = Vec::from_iter(iter::successors(last(diff.reports.old.rows()), |row| {
        last(row.children()).filter(|_| row.calls() == 1)
    }));
    let is_ending = |row: &Row| endings.iter().any(|&ending| ptr::eq(ending, row));
    let is_gone =
        |&&at: &&usize| diff.entries[at].rows.new.is_empty() && diff.any_row(at, is_ending).old;
    let at = *diff.kept.iter().find(is_gone)?;
    // A pass that was renamed, or folded into its parent, has left its bytes there.
    let is_renamed = diff.entries.iter().any(|it| it.came_or_went() && it.rows.old.is_empty());
    let had = Figure::Allocated.of_rows(&diff.entries[at].rows.old, diff.with_heap);
    let text = "The new run never reached @, the baseline's last pass. Was it cut short? If the pass was \
                removed, record a new baseline, or filter for the other passes.";
    (!is_renamed && -2 * diff.rise_of_whole(at) > had)
        .then(|| Sentence::new(text, [pass(diff, at)]))
}

fn pass(diff: &Diff<'_>, index: usize) -> Part {
    Part::Pass(diff.entries[index].path.iter().map(|&(kind, name)| (kind, name.into())).collect())
}
