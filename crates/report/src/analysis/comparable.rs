//! What makes two reports unfit to compare, as sentences.

use super::by_name::TOTAL;
use super::cut_short::cut_short;
use super::diff::Diff;
use super::figure::Figure;
use super::notices::{mixed_targets, notice_sentences};
use super::sentence::{Part, Sentence};
use super::sides::Sides;
use crate::model::report::run;
use crate::model::run::Cause;
use crate::{Mark, Report, Row, RowKind};

/// Why comparing the two reports may mislead.
pub fn diff_warnings(diff: &Diff<'_>) -> Vec<Sentence> {
    let Sides { old, new } = diff.reports;
    let own = |side: &'static str, report| {
        // Those of a run that was cut short come first, and are no news of a snapshot.
        let is_snapshot = diff.seeks_leaks() && run(report).cut_short == Some(Cause::Running);
        let skipped = if is_snapshot { cut_short(run(report)).len() } else { 0 };
        let sentences = notice_sentences(report).into_iter().skip(skipped);
        sentences.map(move |notice| notice.0.into_iter().fold(Sentence::new(side), Sentence::then))
    };
    let targets = mixed_targets(&[old, new]).map(|it| format!("The reports come from {it}."));
    let heap = (!diff.measured.with_heap && new.total_row().heap().is_some())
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
    } else if diff.kept.is_empty() {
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
        // Whether resident memory can be read is up to the system.
        **figure != Figure::Resident
            && diff.measured.compare(TOTAL, **figure).is_none()
            && (has(diff.reports.old) || has(diff.reports.new))
    };
    let names = Vec::from_iter(diff.compared().iter().filter(is_lacking).map(Figure::to_string));
    (!names.is_empty()).then(|| names.join(", "))
}

fn unrecorded(diff: &Diff<'_>) -> Option<Sentence> {
    let figure = diff.chosen.iter().flatten().find(|&&figure| !diff.measured.has(figure))?;
    Some(Sentence::new(format!(
        "The reports do not both have the figure \"{figure}\". Was one saved by an older release, or without `Heap`?"
    )))
}

/// A pass that a panic or an exit interrupted, and that ran to its end in the baseline.
fn unfinished(diff: &Diff<'_>) -> Option<Sentence> {
    let is_unfinished = |row: &Row| {
        let is_open = row.figures.open_scopes.values().any(|&count| count > 0);
        is_open || [Mark::Unwound, Mark::Open].iter().any(|&mark| row.figures.marks.contains(mark))
    };
    let at = (TOTAL + 1..diff.measured.entries.len())
        .rfind(|&at| diff.measured.any_row(at, is_unfinished) == Sides { old: false, new: true })?;
    let start = Sentence::new("The new run was cut short: the pass ");
    Some(start.then(pass(diff, at)).text(" panicked, or was still open."))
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
    let at = diff.kept.iter().copied().find(|&at| {
        diff.entry(at).rows.new.is_empty() && diff.measured.any_row(at, is_ending).old
    })?;
    // A pass that was renamed, or folded into its parent, has left its bytes there.
    let is_renamed =
        diff.measured.entries.iter().any(|it| it.came_or_went() && it.rows.old.is_empty());
    let had = Figure::Allocated.of_rows(&diff.entry(at).rows.old, diff.measured.with_heap);
    (!is_renamed && -2 * diff.measured.rise_of_whole(at) > had).then(|| {
        Sentence::new("The new run never reached ").then(pass(diff, at)).text(
            ", the baseline's last pass. Was it cut short? If the pass was removed, record a new \
             baseline, or filter for the other passes.",
        )
    })
}

fn pass(diff: &Diff<'_>, index: usize) -> Part {
    Part::Pass(diff.entry(index).path.iter().map(|&(kind, name)| (kind, name.into())).collect())
}
