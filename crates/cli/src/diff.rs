//! The `diff` command, and its gate.

use std::io;

use anyhow::Result;
use clap::Args;
use regionscope_report::internal::{
    BREACHES_SHOWN, Line, Table, breach_sentence, diff_tables, remark_sentences,
};
use regionscope_report::{Breach, Diff, Figure, Gate, Report, Threshold};

use crate::{files, markdown};

#[derive(Debug, Args)]
pub(crate) struct DiffArgs {
    /// Exit with 1 if a figure of a pass or the total grew by more, such as 5% or 64kB. Given
    /// twice, growth must exceed both
    #[arg(long, value_name = "SIZE")]
    fail_above: Vec<Threshold>,
    /// Exit with 1 if a pass's growth exponent rose by more, such as 0.3
    #[arg(long, value_name = "RISE", value_parser = rise)]
    fail_exponent_above: Option<f64>,
    /// Compare only these of allocated, peak, retained, held-at-end, requests, segments and
    /// held-at-peak [default: all but the last]
    #[arg(long, visible_alias = "figure", value_name = "FIGURE,...", value_delimiter = ',')]
    figures: Vec<Figure>,
    /// Compare only the passes whose name matches, such as 'opt/*'. May be repeated
    #[arg(long, value_name = "GLOB")]
    filter: Vec<String>,
    /// Print Markdown, for a comment on a pull request
    #[arg(long)]
    markdown: bool,
}

fn rise(text: &str) -> Result<f64, &'static str> {
    let rise = text.parse().ok().filter(|rise: &f64| rise.is_finite() && *rise >= 0.0);
    rise.ok_or("use a number that is not negative, such as 0.3")
}

impl DiffArgs {
    /// `None` if there are no limits.
    fn gate(&self) -> Option<Gate> {
        let gate = self.fail_above.iter().copied().fold(Gate::new(), Gate::fail_above);
        let gate = self.fail_exponent_above.into_iter().fold(gate, Gate::fail_exponent_above);
        (gate != Gate::new()).then_some(gate)
    }

    /// Whether the gate passes, and what its limits are.
    fn headline(&self, breaches: &[Breach<'_>], has_remarks: bool) -> String {
        let amounts = self.fail_above.iter().map(Threshold::to_string);
        let amounts = amounts.reduce(|a, b| a + " and " + &b);
        let exponent = self.fail_exponent_above.map(|rise| format!("{rise} on exponents"));
        let limits = Vec::from_iter(amounts.into_iter().chain(exponent)).join(", or ");
        match breaches.len() {
            0 if has_remarks => format!("The gate passes, with a limit of {limits}."),
            0 => format!("The gate passes: nothing grew by more than {limits}."),
            1 => format!("The gate fails: 1 row grew by more than {limits}."),
            count @ ..=BREACHES_SHOWN => {
                format!("The gate fails: {count} rows grew by more than {limits}.")
            }
            count => format!(
                "The gate fails: {count} rows grew by more than {limits}. These are the first \
                 {BREACHES_SHOWN}."
            ),
        }
    }
}

/// Prints what changed. If the gate fails, it returns the lines that say why.
pub(crate) fn run(old: &Report, new: &Report, args: &DiffArgs) -> Result<Option<Vec<String>>> {
    let diff = old.diff(new).filter(&args.filter).figures(args.figures.iter().copied());
    let Some(gate) = args.gate() else {
        print(&diff, &[], args.markdown, Vec::new())?;
        return Ok(None);
    };
    let breaches = diff.check(&gate)?;
    // The headline, then the breaches and the remarks, with names as `quote` gives them.
    let verdict = |quote: fn(&str) -> String| {
        let remarks = remark_sentences(&diff, &gate, quote);
        let headline = args.headline(&breaches, !remarks.is_empty());
        let shown = breaches.iter().take(BREACHES_SHOWN).map(|it| breach_sentence(it, quote));
        Vec::from_iter([headline].into_iter().chain(shown).chain(remarks))
    };
    let quote = if args.markdown { markdown::code } else { str::to_owned };
    print(&diff, &breaches, args.markdown, verdict(quote))?;
    Ok((!breaches.is_empty()).then(|| verdict(str::to_owned)))
}

fn print(
    diff: &Diff<'_>,
    breaches: &[Breach<'_>],
    as_markdown: bool,
    verdict: Vec<String>,
) -> Result<()> {
    /// The most rows of a table in a comment.
    const COMMENT_ROWS: usize = 50;
    if as_markdown {
        let text = markdown::comment(&verdict, &diff_tables(diff, breaches, Some(COMMENT_ROWS)));
        return files::write("-".as_ref(), text.as_bytes());
    }
    let lines = Vec::from_iter(verdict.into_iter().map(Line::Verbatim));
    let first = (!lines.is_empty()).then_some(Table { lines });
    files::print(io::stdout(), || {
        first.clone().into_iter().chain(diff_tables(diff, breaches, None))
    })
}
