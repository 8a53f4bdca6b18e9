//! What makes two reports unfit to compare, as sentences.

use super::diff::{Diff, with_heap};
use super::figure::Figure;
use super::notices::{mixed_targets, notice_sentences};
use super::pairing::ROOT;
use super::sentence::{Part, Sentence};
use super::sides::Sides;
use crate::{Mark, Report, Row, RowKind};

/// Why comparing the two reports may mislead.
pub fn diff_warnings(diff: &Diff<'_>) -> Vec<Sentence> {
    let Sides { old, new } = diff.reports;
    let own = |side: &'static str, report| {
        let sentences = notice_sentences(report).into_iter();
        sentences.map(move |notice| notice.0.into_iter().fold(Sentence::new(side), Sentence::then))
    };
    let targets = mixed_targets(&[old, new]).map(|it| format!("The reports come from {it}."));
    let heap = (!with_heap(diff.reports) && new.total_row().heap().is_some())
        .then(|| "The baseline has no heap figures, so the heap is not compared.".into());
    let lacking = lacking(diff).filter(|_| diff.chosen.is_none() && !new.rows().is_empty());
    let lacking =
        lacking.map(|it| format!("Totals that were not recorded alike are not compared: {it}."));
    // The notices already say that a run was cut short.
    let is_news = !old.rows().is_empty() && !old.is_cut_short() && !new.is_cut_short();
    own("The baseline: ", old)
        .chain(own("The new report: ", new))
        .chain(obstacle(diff).filter(|_| is_news))
        .chain([targets, heap, lacking].into_iter().flatten().map(Sentence::new))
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
    } else if diff.kept().next().is_none() {
        "No pass of either report matches the filter."
    } else {
        return unfinished(diff).or_else(|| never_reached(diff)).or_else(|| unrecorded(diff));
    };
    Some(Sentence::new(cause))
}

/// The compared figures that one report has and the other does not.
fn lacking(diff: &Diff<'_>) -> Option<String> {
    let is_lacking = |figure: &&Figure| {
        let has = |report: &Report| figure.read(report.total_row(), true).is_some();
        diff.baseline(ROOT, **figure).is_none() && (has(diff.reports.old) || has(diff.reports.new))
    };
    let names = Vec::from_iter(diff.compared().iter().filter(is_lacking).map(Figure::to_string));
    (!names.is_empty()).then(|| names.join(", "))
}

fn unrecorded(diff: &Diff<'_>) -> Option<Sentence> {
    let is_compared = |figure| diff.kept().any(|(at, _)| diff.baseline(at, figure).is_some());
    let figure = diff.chosen.iter().flatten().find(|&&figure| !is_compared(figure))?;
    Some(Sentence::new(format!(
        "The reports do not both have the figure \"{figure}\". Was one saved by an older release?"
    )))
}

/// A pass that a panic or an exit interrupted, and that ran to its end in the baseline.
fn unfinished(diff: &Diff<'_>) -> Option<Sentence> {
    let is_unfinished = |row: &Row| {
        let is_open = row.figures.open_scopes.values().any(|&count| count > 0);
        is_open || [Mark::Unwound, Mark::Open].iter().any(|&mark| row.figures.marks.contains(mark))
    };
    let at = diff.pairs.iter().skip(1).rposition(|pair| {
        pair.rows.new.is_some_and(is_unfinished) && !pair.rows.old.is_some_and(is_unfinished)
    })?;
    let start = Sentence::new("The new run was cut short: the pass ");
    Some(start.then(pass(diff, at + 1)).text(" panicked, or was still open."))
}

/// A run that returns early leaves no mark, so it is known by the baseline's last pass being gone.
/// That is its last at the top level, or the last inside such a pass that was called once.
fn never_reached(diff: &Diff<'_>) -> Option<Sentence> {
    fn last(rows: &[Row]) -> Option<&Row> {
        rows.iter().rfind(|row| row.kind() == RowKind::Pass)
    }
    let endings = Vec::from_iter(std::iter::successors(last(diff.reports.old.rows()), |row| {
        last(row.children()).filter(|_| row.calls() == 1)
    }));
    let is_ending = |row: &Row| endings.iter().any(|&ending| std::ptr::eq(ending, row));
    // A pass that was renamed, moved or folded into another has left its bytes there.
    let is_reorganised =
        diff.pairs.iter().any(|pair| pair.rows.old.is_none() && pair.key().0 == RowKind::Pass);
    let (at, pair) = diff
        .kept()
        .find(|(_, pair)| pair.rows.new.is_none() && pair.rows.old.is_some_and(is_ending))?;
    let had = Figure::Allocated.read(pair.rows.old?, with_heap(diff.reports))?;
    (!is_reorganised && 2 * diff.baseline(at, Figure::Allocated)? > had).then(|| {
        Sentence::new("The new run never reached ").then(pass(diff, at)).text(
            ", the baseline's last pass. Was it cut short? If the pass was removed, record a new \
             baseline, or filter for the other passes.",
        )
    })
}

fn pass(diff: &Diff<'_>, index: usize) -> Part {
    Part::Pass(diff.change(index).path().map(|(kind, name)| (kind, name.into())).collect())
}
