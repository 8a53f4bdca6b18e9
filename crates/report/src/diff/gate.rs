//! The gate: whether two reports can be judged, which changes are over a limit, and the verdict in words.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::{fmt, ptr};

use super::{Change, Comparison, Diff, Entry, Figure, SHARED, Sides, Verdict, WHOLE};
use crate::analysis::{Part, Sentence, Threshold, exponent, mixed_targets, notices, other_notices};
use crate::model::{
    Cause, Error, Fit, Growth, Map, Mark, Order, Report, Row, RowKind, Site, owned_path, run,
};

/// Limits on how much worse a report may be than its baseline. [`Diff::check`] applies them.
///
/// ```
/// use regionscope_report::{Gate, Report, Threshold};
///
/// # let (baseline, report) = (Report::default(), Report::default());
/// let gate = Gate::new().fail_above(Threshold::Percent(5.0)).fail_exponent_above(0.3);
/// match baseline.diff(&report).check(&gate) {
///     Ok(breaches) => breaches.iter().for_each(|breach| println!("{breach}")),
///     Err(error) => println!("{error}"),
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Gate {
    thresholds: Vec<Threshold>,
    exponent_rise: Option<f64>,
}

impl Gate {
    /// A gate with no limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails a figure that grew by more than a size, or a share of its old amount, and by more than its
    /// [noise](Change::noise). With several thresholds, it must exceed them all.
    ///
    /// Against a size, a request counts as 16 bytes. Unless there is a size too, a share of a small
    /// figure is taken of 8 kB, or of 2% of the run's total if that is more. [`Diff::remarks`] names
    /// what is not judged, and what is over the threshold and yet does not fail.
    #[inline]
    pub fn fail_above(mut self, threshold: Threshold) -> Self {
        self.thresholds.push(threshold);
        self
    }

    /// Fails a pass whose [exponent](Row::growth) rose by more than this, and by more than the
    /// margins of the two fits together. A steep pass that had no fit before is taken to have been linear.
    pub fn fail_exponent_above(mut self, rise: f64) -> Self {
        self.exponent_rise = Some(rise);
        self
    }
}

/// A pass, or the total, that is over a limit.
///
/// It displays as a sentence that names the pass, the figure and any source line.
#[derive(Clone, Debug)]
pub struct Breach<'a> {
    /// The row that is over the limit.
    pub change: Change<'a>,
    /// The figures that are over the limit, the one that grew most first.
    pub figures: Vec<Figure>,
    /// The exponent before and after, if it is over the limit.
    pub exponents: Option<Sides<f64>>,
    /// The source line that accounts for most of the first figure's growth. Both reports need sites,
    /// and only the first ten breaches get a line.
    pub line: Option<Site>,
}

impl Breach<'_> {
    /// It as a sentence. The names of its pass and line go through `quote`.
    #[inline]
    fn sentence(&self, quote: Quote) -> String {
        let (mut text, mut its) = (quote(&self.change.label()) + ":", "its");
        if let Some(first) = self.figures.first().and_then(|&it| self.change.comparison(it)) {
            let line =
                self.line.as_ref().map(|it| format!(", most of all at {}", quote(&it.to_string())));
            (text, its) = (format!("{text} {first}{}.", line.unwrap_or_default()), "Its");
        }
        if self.figures.len() > 1 {
            let others = Vec::from_iter(self.figures[1..].iter().map(|it| it.name())).join(", ");
            text += &format!(" Also over the limit: {others}.");
        }
        if let Some(Sides { old, new }) = self.exponents.map(|it| it.map(exponent)) {
            text += &format!(" {its} growth exponent rose from {old} to {new}.");
        }
        text
    }
}

/// How many breaches are spelt out, each with its source line.
const BREACHES_SHOWN: usize = 10;

impl fmt::Display for Breach<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence(str::to_owned))
    }
}

impl<'a> Diff<'a> {
    /// Whether a figure of any row, or of the total, [exceeds](Gate::fail_above) the threshold.
    ///
    /// It is also true if [`check`](Self::check) would give an error. A gate must not pass because
    /// nothing was measured.
    #[inline]
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        !self.check(&Gate::new().fail_above(threshold)).is_ok_and(|breaches| breaches.is_empty())
    }

    /// What is over the gate's limits, largest first. The gate passes if there is nothing.
    ///
    /// The total is left out if passes account for most of its growth, and so is the peak of a pass
    /// if passes nested in it do.
    ///
    /// # Errors
    ///
    /// If either run was cut short, if the new report lacks what the baseline measured, if the
    /// filter matches nothing, or if the gate asks for a figure that is not there.
    #[inline]
    pub fn check(&self, gate: &Gate) -> Result<Vec<Breach<'a>>, Error> {
        let has_fits = || self.kept.iter().any(|&at| growth(&self.entries[at]).new.fit().is_some());
        let no_fits = (gate.exponent_rise.is_some() && !has_fits())
            .then(|| "The new report has no growth exponents. Do its units have sizes?".into());
        if let Some(cause) = obstacle(self).map(|cause| cause.to_string()).or(no_fits) {
            return Err(Error(cause));
        }

        let mut breaches = self.breaches(&gate.thresholds);
        for (change, exponents) in self.exponent_changes() {
            if gate.exponent_rise.is_some_and(|limit| rise(exponents) > limit) {
                let (exponents, figures) = (Some(exponents), Vec::new());
                match breaches.iter_mut().find(|it| it.change.index == change.index) {
                    Some(breach) => breach.exponents = exponents,
                    None => breaches.push(Breach { change, figures, exponents, line: None }),
                }
            }
        }

        for Breach { change, figures, line, .. } in breaches.iter_mut().take(BREACHES_SHOWN) {
            *line = figures.first().and_then(|&it| self.line_behind(change, it));
        }
        Ok(breaches)
    }

    /// Sentences to show beside the verdict of [`check`](Self::check). They name each figure that the
    /// gate does not judge, and the largest that are over its limit and yet do not fail. If there are
    /// none, and the gate passes, then nothing grew by more than the limit.
    #[inline]
    pub fn remarks(&self, gate: &Gate) -> Vec<String> {
        remarks(self, gate, str::to_owned)
    }

    #[inline]
    fn breaches(&self, thresholds: &[Threshold]) -> Vec<Breach<'a>> {
        let passes = self.changes().iter().filter(|it| !it.is_total()).cloned();
        let mut changes = Vec::from_iter(passes.chain(self.total()));
        changes.largest_first(|change| change.path.len() as u64);
        // By the name of a pass, or with none for the total: the growth that deeper breaches explain.
        let mut accounted = HashMap::<_, i128>::new();
        let mut breaches = Vec::new();
        for change in changes {
            let mut over = change.comparisons.clone();
            over.retain(|it| it.verdict(thresholds) == Verdict::Fails);
            over.order_by_key(|it| Reverse(it.figure.weigh(it.net_rise - it.noise)));
            let mut figures = Vec::new();
            for Comparison { figure, net_rise, .. } in over {
                let rest = net_rise - accounted.get(&(change.path().last(), figure)).unwrap_or(&0);
                if 2 * rest > net_rise {
                    figures.push(figure);
                    let around = change.path().filter(|_| !figure.adds_up()).map(Some);
                    for outer in around.chain([None]) {
                        *accounted.entry((outer, figure)).or_default() += rest;
                    }
                }
            }
            if !figures.is_empty() {
                breaches.push(Breach { change, figures, exponents: None, line: None });
            }
        }
        breaches.order_by_key(|Breach { change, figures, .. }| {
            (change.is_total(), Reverse(change.furthest(figures)), change.index)
        });
        breaches
    }

    /// The passes whose exponent moved by more than the margins of its fits.
    #[doc(hidden)]
    #[inline]
    pub fn exponent_changes(&self) -> impl Iterator<Item = (Change<'a>, Sides<f64>)> {
        self.kept.iter().filter_map(|&at| {
            let growth = growth(&self.entries[at]);
            let new = growth.new.fit().filter(Fit::is_good)?;
            let (old, margin) = match growth.old.fit() {
                Some(old) if old.is_good() => (old.exponent, old.margin),
                // A poor fit is no fact, but may still show that the pass was steep before.
                Some(old) if old.exponent + old.margin >= new.exponent => return None,
                _ => new.is_steep.then_some((1.0, 0.0))?,
            };
            let exponents = Sides { old, new: new.exponent };
            (rise(exponents).abs() > margin + new.margin).then(|| (self.change(at), exponents))
        })
    }
}

/// To two places, as exponents are shown.
fn rise(exponents: Sides<f64>) -> f64 {
    ((exponents.new - exponents.old) * 100.0).round() / 100.0
}

/// The units of all the rows of one name.
#[inline]
fn growth(entry: &Entry<'_>) -> Sides<Growth> {
    entry.rows.as_ref().map(|rows| {
        let mut all = Growth::default();
        rows.iter().for_each(|row| all.merge(&row.figures.growth));
        all
    })
}

/// A headline, the first breaches and the remarks. The names of passes and lines go through `quote`.
#[inline]
pub fn verdict(diff: &Diff<'_>, gate: &Gate, breaches: &[Breach<'_>], quote: Quote) -> Vec<String> {
    let amounts = gate.thresholds.iter().map(Threshold::to_string).reduce(|a, b| a + " and " + &b);
    let exponent = gate.exponent_rise.map(|rise| format!("{rise} on exponents"));
    let limits = Vec::from_iter(amounts.into_iter().chain(exponent)).join(", or ");
    let (remarks, count) = (remarks(diff, gate, quote), breaches.len());
    let mut headline = match count {
        0 if remarks.is_empty() => format!("The gate passes: nothing grew by more than {limits}."),
        0 => format!("The gate passes, with a limit of {limits}."),
        1 => format!("The gate fails: 1 row grew by more than {limits}."),
        _ => format!("The gate fails: {count} rows grew by more than {limits}."),
    };
    if count > BREACHES_SHOWN {
        headline += &format!(" These are the first {BREACHES_SHOWN}.");
    }
    let shown = breaches.iter().take(BREACHES_SHOWN).map(|it| it.sentence(quote));
    [headline].into_iter().chain(shown).chain(remarks).collect()
}

type Quote = fn(&str) -> String;

#[inline]
fn remarks(diff: &Diff<'_>, gate: &Gate, quote: Quote) -> Vec<String> {
    let (mut unjudged, mut let_through) = (Map::<_, Vec<_>>::default(), Vec::new());
    let (mut small, mut fails) = (0, false);
    let kept = if gate.thresholds.is_empty() { &[][..] } else { &diff.kept };
    for change in kept.iter().map(|&at| diff.change(at)) {
        let name = || quote(&change.label());
        let elsewhere = match diff.entries[change.index].part_of {
            Some(_) => "It is new, and counts as part of what is around it",
            None => "Other passes or the heap gave up that memory",
        };
        for it in change.comparisons.iter().filter(|it| it.amounts != Default::default()) {
            it.doubt.inspect(|&why| unjudged.entry((Reverse(why), it.figure)).push(name()));
        }
        let verdicts = change.comparisons.iter().map(|it| (it.verdict(&gate.thresholds), it));
        // A pass that fails needs no excuse for its other figures.
        if verdicts.clone().any(|(verdict, _)| verdict == Verdict::Fails) {
            fails = true;
            continue;
        }
        small += verdicts.clone().filter(|(verdict, _)| *verdict == Verdict::UnderFloor).count();
        let sentences = verdicts.filter_map(|(verdict, it)| {
            let reason = match verdict {
                Verdict::Noise => "That is within its noise",
                Verdict::ChangedPlaces => elsewhere,
                _ => return None,
            };
            let text = format!("Not failed: {}: {it}. {reason}.", name());
            Some((Reverse(it.figure.weigh(it.amounts.rise())), text))
        });
        let_through.extend(sentences.min());
    }
    let mut remarks = Vec::from_iter(unjudged.iter().map(|((Reverse(cause), figure), passes)| {
        format!("Not judged, since {cause}: the {figure} of {}.", passes.join(", "))
    }));
    let_through.order_by(Ord::cmp);
    let more = let_through.len().saturating_sub(BREACHES_SHOWN);
    remarks.extend(let_through.into_iter().take(BREACHES_SHOWN).map(|(_, text)| text));
    let mut remark = |applies: bool, text: String| remarks.extend(applies.then_some(text));
    remark(more > 0, format!("Smaller passes that were not failed for such reasons: {more}."));
    let text = "Figures that grew by more than that share, but by too few bytes to fail";
    remark(small > 0, format!("{text}: {small}."));
    let has_threads = diff.reports.map(|it| run(it).threads > 1 || run(it).unfollowed > 0);
    let is_shared = unjudged.iter().any(|it| it.0.0.0 == SHARED);
    let is_chancy = is_shared || fails && (has_threads.old || has_threads.new);
    let text = "With several threads, figures vary from run to run. To tell growth from chance, record both reports with";
    let command = quote("regionscope run --repeat 5");
    remark(is_chancy && !diff.has_repeats(), format!("{text} {command}."));
    remarks
}

/// Why comparing the two reports may mislead.
#[inline]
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
    let pair = [targets, heap, lacking].into_iter().flatten().map(Sentence::from);
    let notices = own("The baseline: ", old).chain(own("The new report: ", new));
    notices.chain(obstacle(diff).filter(|_| is_news)).chain(pair).collect()
}

/// Why a gate cannot judge the two reports, with the likely cause.
#[inline]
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
    } else if let Some(ending) = unfinished(diff).or_else(|| never_reached(diff)) {
        return Some(ending);
    } else {
        let figure = diff.chosen.iter().flatten().find(|&&figure| !diff.has(figure))?;
        let cause = "Was one saved by an older release, or without `Heap`?";
        &format!("The reports do not both have the figure \"{figure}\". {cause}")
    };
    Some(cause.into())
}

/// Names the compared figures that one report has and the other does not.
#[inline]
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

/// A pass that a panic or an exit interrupted, and that ran to its end in the baseline.
#[inline]
fn unfinished(diff: &Diff<'_>) -> Option<Sentence> {
    let is_unfinished = |row: &Row| row.marks().any(|it| matches!(it, Mark::Unwound | Mark::Open));
    let is_newly = |&at: &usize| diff.any_row(at, is_unfinished) == Sides { old: false, new: true };
    let at = (WHOLE + 1..diff.entries.len()).rfind(is_newly)?;
    let text = "The new run was cut short: the pass @ panicked, or was still open.";
    Some(Sentence::at(text, &owned_path(&diff.entries[at].path), &None))
}

/// A run that returns early leaves no mark, so it is known by the baseline's last pass being gone.
/// That is its last at the top level, or the last inside such a pass that was called once.
#[inline]
fn never_reached(diff: &Diff<'_>) -> Option<Sentence> {
    let (mut endings, mut rows) = (Vec::new(), diff.reports.old.rows());
    while let Some(last) = rows.iter().rfind(|row| row.kind() == RowKind::Pass) {
        endings.push(last);
        rows = if last.calls() == 1 { last.children() } else { &[] };
    }
    let is_ending = |row: &Row| endings.iter().any(|&ending| ptr::eq(ending, row));
    let is_gone =
        |&&at: &&usize| diff.entries[at].rows.new.is_empty() && diff.any_row(at, is_ending).old;
    let at = *diff.kept.iter().find(is_gone)?;
    // A pass that was renamed, or folded into its parent, has left its bytes there.
    let is_renamed = diff.entries.iter().any(|it| it.part_of.is_some() && it.rows.old.is_empty());
    let had = Figure::Allocated.of_rows(&diff.entries[at].rows.old, diff.with_heap);
    let text = "The new run never reached @, the baseline's last pass. Was it cut short? If the pass was \
                removed, record a new baseline, or filter for the other passes.";
    let sentence = Sentence::at(text, &owned_path(&diff.entries[at].path), &None);
    (!is_renamed && -2 * diff.compare(at, Figure::Allocated)?.whole_rise > had).then_some(sentence)
}
