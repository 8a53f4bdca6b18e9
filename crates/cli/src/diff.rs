//! The `diff` command, with its gate, as text or as Markdown for a comment on a pull request.

use std::{io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Args;
use regionscope_report::internal::{Line, Role, Table, Tables, diff_tables, verdict};
use regionscope_report::{Figure, Gate, Threshold};

use crate::files;

/// The most rows of a table in a comment.
const COMMENT_ROWS: usize = 50;

#[derive(Debug, Args)]
pub(crate) struct Compare {
    /// The baseline
    old: PathBuf,
    /// The report to compare with it
    new: PathBuf,
    /// Exit with 1 if a figure of a pass or the total grew by more, such as 5% or 64kB. Given
    /// twice, growth must exceed both
    #[arg(long, value_name = "SIZE")]
    fail_above: Vec<Threshold>,
    /// Exit with 1 if a pass's growth exponent rose by more, such as 0.3
    #[arg(long, value_name = "RISE", value_parser = rise)]
    fail_exponent_above: Option<f64>,
    /// Compare only these of allocated, peak, retained, held-at-end, requests, segments, resident
    /// and held-at-peak [default: all but the last]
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

impl Compare {
    pub(crate) fn run(self) -> Result<ExitCode> {
        files::check_inputs([&self.old, &self.new])?;
        let (old, new) = (files::read(&self.old)?, files::read(&self.new)?);
        let diff = old.diff(&new).filter(self.filter).figures(self.figures);
        let gate = self.fail_above.into_iter().fold(Gate::new(), Gate::fail_above);
        let gate = self.fail_exponent_above.into_iter().fold(gate, Gate::fail_exponent_above);
        let has_limits = gate != Gate::new();
        let breaches = if has_limits { diff.check(&gate)? } else { Vec::new() };
        let verdict =
            |quote| if has_limits { verdict(&diff, &gate, &breaches, quote) } else { Vec::new() };
        let notes = verdict(str::to_owned);
        if self.markdown {
            let text = comment(&verdict(code), &diff_tables(&diff, &breaches, Some(COMMENT_ROWS)));
            files::write("-".as_ref(), text.as_bytes())?;
        } else {
            let first = Table { notes: notes.clone(), is_verbatim: true, ..Table::default() };
            let tables = has_limits.then_some(first).into_iter();
            let tables = tables.chain(diff_tables(&diff, &breaches, None));
            files::print(io::stdout(), Tables(tables.collect()))?;
        }
        notes.iter().filter(|_| !breaches.is_empty()).for_each(|line| files::say(line));
        Ok(ExitCode::from(u8::from(!breaches.is_empty())))
    }
}

/// The verdict is a headline and the items under it, which are Markdown already.
fn comment(verdict: &[String], tables: &[Table]) -> String {
    let mut blocks = vec!["### Memory by pass\n".to_owned()];
    blocks.extend(verdict.first().map(|headline| format!("**{headline}**\n")));
    let items = verdict.iter().skip(1).map(|item| format!("- {item}\n"));
    blocks.extend(items.reduce(|list, item| list + &item));
    for table in tables {
        blocks.extend(table.lines.iter().map(row).reduce(|rows, row| rows + &row));
        blocks.extend(table.notes.iter().map(|note| sentence(note)));
    }
    blocks.join("\n")
}

/// The last cell of a row is a word, and the others after its name are figures.
fn row(line @ &Line { role, .. }: &Line) -> String {
    let name = match role {
        Role::Heading => line.name().into(),
        Role::Total => format!("**{}**", line.name()),
        // A bar ends a cell even inside a code span.
        _ => code(line.name()).replace('|', "\\|"),
    };
    let mut figures = Vec::from_iter(line.figures().map(String::from));
    if let Some(verb) = figures.last_mut().filter(|_| role == Role::Failed) {
        *verb = format!("**{verb}, over the limit**");
    }
    let rule = format!("|:--|{}:--|\n", "--:|".repeat(figures.len() - 1));
    let rule = if role == Role::Heading { &rule } else { "" };
    format!("| {name} | {} |\n{rule}", figures.join(" | "))
}

/// A note as a whole sentence. It may name a target, which is text from a file.
fn sentence(note: &str) -> String {
    let mut text = String::new();
    for c in note.chars() {
        if "\\*_[]<>&#@|~`".contains(c) {
            text.push('\\');
        }
        text.push(if text.is_empty() { c.to_ascii_uppercase() } else { c });
    }
    let stop = if text.ends_with(['.', '?']) { "" } else { "." };
    format!("{text}{stop}\n")
}

/// A code span, where markup, mentions and links stay text.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}
