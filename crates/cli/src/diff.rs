//! The gate on growth, and diffs as Markdown.

use regionscope_report::internal::{Line, Role, change_label, changes_table, exceeds_all};
use regionscope_report::{Change, Diff, Threshold};

/// The changes of a diff, on either side of `--fail-above`.
pub(crate) struct Gate<'a> {
    limits: String,
    failed: Vec<&'a Change<'a>>,
    passed: Vec<&'a Change<'a>>,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(diff: &'a Diff<'a>, limits: &[Threshold]) -> Self {
        let fails = |change: &&Change<'_>| !limits.is_empty() && exceeds_all(change, limits);
        let (failed, passed) = diff.changes().iter().partition(fails);
        let limits = limits.iter().map(Threshold::to_string).collect::<Vec<_>>().join(" and ");
        Self { limits, failed, passed }
    }

    pub(crate) fn fails(&self) -> bool {
        !self.failed.is_empty()
    }

    fn verdict(&self) -> String {
        let passes = match self.failed.len() {
            0 => "No pass".into(),
            1 => "1 pass".into(),
            count => format!("{count} passes"),
        };
        format!("{passes} grew by more than {}", self.limits)
    }

    /// The verdict, and the first few passes behind it.
    pub(crate) fn complaints(&self) -> Vec<String> {
        const SHOWN: usize = 10;
        let worst =
            self.failed.iter().take(SHOWN).map(|change| format!("  {}", change_label(change)));
        let more = (self.failed.len() > SHOWN).then(|| "  ...".into());
        [self.verdict() + ":"].into_iter().chain(worst).chain(more).collect()
    }
}

/// A table short enough for a comment, with the passes that fail the gate first.
pub(crate) fn markdown(diff: &Diff<'_>, gate: &Gate<'_>) -> String {
    const SHOWN: usize = 50;
    let mut text = String::from("### Region memory by pass\n\n");
    if !gate.limits.is_empty() {
        text += &format!("**{}.**\n\n", gate.verdict());
    }
    let table = changes_table(diff, gate.failed.iter().chain(&gate.passed).take(SHOWN).copied());
    for (index, line) in table.lines.iter().enumerate() {
        let Line::Row { role, cells, .. } = line else { continue };
        let mut figures = Vec::from_iter(cells.figures().map(String::from));
        let name = match role {
            Role::Heading => cells.name().into(),
            Role::Total => format!("**{}**", cells.name()),
            _ => code(cells.name()),
        };
        let fails = matches!(role, Role::Grew | Role::Shrank) && index <= gate.failed.len();
        if let Some(verb) = figures.last_mut().filter(|_| fails) {
            *verb = format!("**{verb}, over the limit**");
        }
        text += &format!("| {name} | {} |\n", figures.join(" | "));
        if *role == Role::Heading {
            text += &format!("|:--|{}:--|\n", "--:|".repeat(figures.len() - 1));
        }
    }
    match diff.changes().len() {
        0 => text + "\nNo pass's allocated or peak bytes changed.\n",
        1..=SHOWN => text,
        count => text + &format!("\nThe first {SHOWN} of {count} changes are shown.\n"),
    }
}

/// A code span in a table's cell, where markup, mentions and links stay text.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", text.replace('|', "\\|"))
}
