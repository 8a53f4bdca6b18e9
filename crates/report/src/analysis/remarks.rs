//! What a gate lets through that a reader might take for growth, and what it does not judge.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::change::{Doubt, Verdict, change_label};
use super::diff::Diff;
use super::gate::{BREACHES_SHOWN, Gate, growth_phrase};
use crate::model::order::Order;
use crate::model::report::run;

impl Diff<'_> {
    /// Sentences to show beside the verdict of [`check`](Self::check). They name each figure that the
    /// gate does not judge, and the largest that are over its limit and yet do not fail. If there are
    /// none, and the gate passes, then nothing grew by more than the limit.
    pub fn remarks(&self, gate: &Gate) -> Vec<String> {
        remark_sentences(self, gate, str::to_owned)
    }
}

/// The same, where the names of passes go through `quote`.
pub fn remark_sentences(
    diff: &Diff<'_>,
    gate: &Gate,
    quote: impl Fn(&str) -> String,
) -> Vec<String> {
    let (mut unjudged, mut let_through) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let (mut small, mut fails) = (0, false);
    let kept = if gate.thresholds.is_empty() { &[][..] } else { &diff.kept };
    for change in kept.iter().map(|&at| diff.change(at)) {
        let name = || quote(&change_label(&change));
        let is_new = diff.entry(change.index).part_of.is_some();
        let mut verdicts = Vec::new();
        for it in &change.comparisons {
            if let Some(doubt) = it.doubt.filter(|_| it.amounts != Default::default()) {
                unjudged.entry((doubt, it.figure)).or_default().push(name());
            }
            verdicts.push((it.verdict(&gate.thresholds), it));
        }
        // A pass that fails needs no excuse for its other figures.
        if verdicts.iter().any(|&(verdict, _)| verdict == Verdict::Fails) {
            fails = true;
            continue;
        }
        small += verdicts.iter().filter(|(verdict, _)| *verdict == Verdict::UnderFloor).count();
        let sentences = verdicts.into_iter().filter_map(|(verdict, it)| {
            let reason = match verdict {
                Verdict::Noise => "That is within its noise",
                Verdict::ChangedPlaces if is_new => {
                    "It is new, and counts as part of what is around it"
                }
                Verdict::ChangedPlaces => "Other passes or the heap gave up that memory",
                _ => return None,
            };
            let text = format!("Not failed: {}: {}. {reason}.", name(), growth_phrase(it));
            Some((Reverse(it.figure.weigh(it.amounts.rise())), text))
        });
        let_through.extend(sentences.min());
    }
    let mut remarks = Vec::from_iter(unjudged.iter().map(|((doubt, figure), passes)| {
        let cause = match doubt {
            Doubt::Shared => "several threads made the peak together",
            Doubt::GainedWork => "another pass moved into it",
        };
        format!("Not judged, since {cause}: the {figure} of {}.", passes.join(", "))
    }));
    let_through.order();
    let more = let_through.len().saturating_sub(BREACHES_SHOWN);
    remarks.extend(let_through.into_iter().take(BREACHES_SHOWN).map(|(_, text)| text));
    if more > 0 {
        remarks.push(format!("Smaller passes that were not failed for such reasons: {more}."));
    }
    if small > 0 {
        remarks.push(format!(
            "Figures that grew by more than that share, but by too few bytes to fail: {small}."
        ));
    }
    let has_threads = |report| run(report).threads > 1 || run(report).unfollowed > 0;
    let is_chancy = fails && (has_threads(diff.reports.old) || has_threads(diff.reports.new));
    if !diff.measured.has_repeats()
        && (is_chancy || unjudged.keys().any(|it| it.0 == Doubt::Shared))
    {
        remarks.push(format!(
            "With several threads, figures vary from run to run. To tell growth from chance, record both \
             reports with {}.",
            quote("regionscope run --repeat 5")
        ));
    }
    remarks
}
