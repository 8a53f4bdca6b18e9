//! The `diff` command, and its gate on growth.

use anyhow::{Result, bail};
use regionscope_report::internal::{
    change_label, diff_tables, exceeds_all, exponent_changes, exponent_rise, missing,
};
use regionscope_report::{Change, Diff, Report};

use crate::args::Limits;
use crate::{files, markdown, say};

/// Prints what changed, and returns whether the gate passes.
pub(crate) fn run(old: &Report, new: &Report, limits: &Limits, as_markdown: bool) -> Result<bool> {
    /// The most rows of a table in a comment.
    const COMMENT_ROWS: usize = 50;
    let is_gated = !limits.fail_above.is_empty() || limits.fail_exponent_above.is_some();
    if let Some(cause) = missing(old, new).filter(|_| is_gated) {
        bail!(cause);
    }
    let has_exponents = |report: &Report| report.walk().any(|(_, row)| row.growth().is_some());
    if limits.fail_exponent_above.is_some() && !has_exponents(new) {
        bail!("The new report has no growth exponents. Do its units have sizes?");
    }
    let diff = old.diff(new);
    let fails = |change: &Change<'_>| {
        !limits.fail_above.is_empty() && exceeds_all(change, &limits.fail_above)
    };
    let verdicts = Vec::from_iter(
        [on_bytes(&diff, limits, fails), on_exponents(&diff, limits)].into_iter().flatten(),
    );
    if as_markdown {
        let headlines = verdicts.iter().map(|verdict| verdict.sentence.as_str());
        let text =
            markdown::comment(new, headlines, &diff_tables(&diff, fails, Some(COMMENT_ROWS)));
        files::write("-".as_ref(), text.as_bytes())?;
    } else {
        files::print(|| diff_tables(&diff, fails, None))?;
    }
    verdicts.iter().for_each(Verdict::complain);
    Ok(verdicts.iter().all(|verdict| verdict.culprits.is_empty()))
}

/// What one limit found.
struct Verdict {
    sentence: String,
    culprits: Vec<String>,
}

impl Verdict {
    /// Names the first few culprits on standard error.
    fn complain(&self) {
        const SHOWN: usize = 10;
        if !self.culprits.is_empty() {
            say(&format!("{}:", self.sentence));
        }
        let more = (self.culprits.len() > SHOWN).then_some("...");
        let shown = self.culprits.iter().map(String::as_str).take(SHOWN).chain(more);
        shown.for_each(|culprit| say(&format!("  {culprit}")));
    }
}

fn on_bytes(
    diff: &Diff<'_>,
    limits: &Limits,
    fails: impl Fn(&Change<'_>) -> bool,
) -> Option<Verdict> {
    let limit =
        limits.fail_above.iter().map(|limit| limit.to_string()).reduce(|a, b| a + " and " + &b)?;
    let failed = Vec::from_iter(diff.changes().iter().filter(|change| fails(change)));
    let rows = failed.iter().filter(|change| change.path().next().is_some()).count();
    let who = match (rows, failed.len() > rows) {
        (0, true) => "The total or its peak".into(),
        (_, true) => passes(rows) + " and the total",
        (_, false) => passes(rows),
    };
    let culprits = failed.into_iter().map(change_label).collect();
    Some(Verdict { sentence: format!("{who} grew by more than {limit}"), culprits })
}

fn on_exponents(diff: &Diff<'_>, limits: &Limits) -> Option<Verdict> {
    let limit = limits.fail_exponent_above?;
    let failed = exponent_changes(diff).iter().filter(|change| exponent_rise(change) > Some(limit));
    let culprits = Vec::from_iter(failed.map(change_label));
    let sentence =
        format!("{} had a growth exponent that rose by more than {limit}", passes(culprits.len()));
    Some(Verdict { sentence, culprits })
}

fn passes(count: usize) -> String {
    match count {
        0 => "No pass".into(),
        1 => "1 pass".into(),
        _ => format!("{count} passes"),
    }
}
