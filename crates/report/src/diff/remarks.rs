//! The gate's verdict in words: what it fails, what it lets through that a reader might take for growth,
//! and what it does not judge.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{BREACHES_SHOWN, Breach, Diff, Doubt, Gate, Verdict};
use crate::analysis::Threshold;
use crate::model::{Order, run};

impl Diff<'_> {
    /// Sentences to show beside the verdict of [`check`](Self::check). They name each figure that the
    /// gate does not judge, and the largest that are over its limit and yet do not fail. If there are
    /// none, and the gate passes, then nothing grew by more than the limit.
    pub fn remarks(&self, gate: &Gate) -> Vec<String> {
        remarks(self, gate, str::to_owned)
    }
}

/// A headline, the first breaches and the remarks. The names of passes and lines go through `quote`.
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

fn remarks(diff: &Diff<'_>, gate: &Gate, quote: Quote) -> Vec<String> {
    let (mut unjudged, mut let_through) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let (mut small, mut fails) = (0, false);
    let kept = if gate.thresholds.is_empty() { &[][..] } else { &diff.kept };
    for change in kept.iter().map(|&at| diff.change(at)) {
        let name = || quote(&change.label());
        let elsewhere = match diff.entries[change.index].part_of {
            Some(_) => "It is new, and counts as part of what is around it",
            None => "Other passes or the heap gave up that memory",
        };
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
                Verdict::ChangedPlaces => elsewhere,
                _ => return None,
            };
            let text = format!("Not failed: {}: {it}. {reason}.", name());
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
    let_through.order_by(Ord::cmp);
    let more = let_through.len().saturating_sub(BREACHES_SHOWN);
    remarks.extend(let_through.into_iter().take(BREACHES_SHOWN).map(|(_, text)| text));
    let mut remark = |applies: bool, text: String| remarks.extend(applies.then_some(text));
    remark(more > 0, format!("Smaller passes that were not failed for such reasons: {more}."));
    let text = "Figures that grew by more than that share, but by too few bytes to fail";
    remark(small > 0, format!("{text}: {small}."));
    let has_threads = diff.reports.map(|it| run(it).threads > 1 || run(it).unfollowed > 0);
    let is_shared = unjudged.keys().any(|it| it.0 == Doubt::Shared);
    let is_chancy = is_shared || fails && (has_threads.old || has_threads.new);
    let text = "With several threads, figures vary from run to run. To tell growth from chance, record both reports with";
    let command = quote("regionscope run --repeat 5");
    remark(is_chancy && !diff.has_repeats(), format!("{text} {command}."));
    remarks
}
