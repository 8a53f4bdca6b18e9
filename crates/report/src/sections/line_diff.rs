//! The tables of a diff that have a row for each source line.

use super::table::{Role, Table};
use crate::analysis::diff::line_changes;
use crate::analysis::line_diff::SiteChange;
use crate::{Diff, Figure};

/// How many source lines are listed.
const LISTED: usize = 20;

const HOW_RANKED: &str = "These are two reports of one run. A line comes first if it holds much more \
    than before, and has kept much of what it allocated meanwhile.";

/// `None` unless both reports have sites, and they differ.
pub(super) fn changed(diff: &Diff<'_>) -> Option<Table> {
    let figures = diff.line_figures();
    let headings = figures.iter().flat_map(|it| [it.to_string(), "change".into()]);
    let table = Table::new(&title("line", diff)?, headings.chain([String::new()]));
    listed(table, &line_changes(diff)?, |line| {
        let rises = figures.iter().map(|&figure| figure.weigh(line.sure_rise(figure)));
        let has_grown = rises.max_by_key(|rise| rise.abs()) > Some(0);
        let (role, verb) = if has_grown { (Role::Grew, "grew") } else { (Role::Shrank, "shrank") };
        (role, figures.iter().flat_map(|&it| cells(line, it)).chain([verb.into()]).collect())
    })
}

/// For two reports of one run. `None` unless they have sites.
pub(super) fn leaks(diff: &Diff<'_>) -> Option<Table> {
    let headings = ["held at end", "change", "allocated meanwhile", "kept"];
    let table = Table::stacked(&title("newly held by line", diff)?, &headings);
    let table = listed(table, &line_changes(diff)?, |line| {
        let [held, change] = cells(line, Figure::HeldAtEnd);
        let kept = format!("{:.1}%", 100.0 * line.kept_share());
        (Role::Grew, vec![held, change, line.allocated_meanwhile().bytes.to_string(), kept])
    });
    Some(table.map_or_else(
        || Table::saying("no line holds more than before, beyond the noise of sampling"),
        |table| table.with([HOW_RANKED]),
    ))
}

fn title(name: &str, diff: &Diff<'_>) -> Option<String> {
    let unit = if diff.sampling()?.interval == 1 { "bytes" } else { "estimated bytes" };
    Some(format!("{name} ({unit})"))
}

fn cells(line: &SiteChange, figure: Figure) -> [String; 2] {
    let amounts = line.amounts(figure);
    let change = if amounts.rise() == 0 { String::new() } else { format!("{:+}", amounts.rise()) };
    [amounts.new.to_string(), change]
}

fn listed(
    mut table: Table,
    lines: &[SiteChange],
    row: impl Fn(&SiteChange) -> (Role, Vec<String>),
) -> Option<Table> {
    for line in lines.iter().take(LISTED) {
        let (role, cells) = row(line);
        table.push(role, 0, &line.site.to_string(), cells);
    }
    let count = lines.len();
    let more = (count > LISTED).then(|| format!("The first {LISTED} of {count} lines are shown."));
    (count > 0).then(|| table.with(more))
}
