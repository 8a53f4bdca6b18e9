//! The summary as text.

use super::table::Table;
use crate::analysis::numbers::{count, size};
use crate::analysis::sentence::Part;
use crate::summary::finding::{Finding, Item, Topic};
use crate::summary::findings;
use crate::{Report, View};

/// Its paragraphs. It leaves out the notices, which come before every view.
pub(super) fn summary(report: &Report, view: &View, with_hints: bool) -> Vec<Table> {
    let mut found = findings(report, view);
    found.retain(|it| it.topic != Topic::Notice && (it.topic != Topic::Hint || with_hints));
    let starts_paragraph = |before: &Finding, next: &Finding| {
        before.topic != next.topic && (before.topic, next.topic) != (Topic::End, Topic::Churn)
    };
    let paragraphs = found.chunk_by(|before, next| !starts_paragraph(before, next));
    paragraphs.map(|found| Table::default().with(found.iter().flat_map(lines))).collect()
}

/// Passes and lines are two ways to share out the same bytes, so a label keeps them apart.
fn lines(finding: &Finding) -> Vec<String> {
    let mut lines = Vec::from_iter(finding.items.iter().cloned().map(item));
    if let Some(first @ 1..) = finding.items.iter().position(|item| item.line.is_some()) {
        lines.insert(first, "  The same bytes, by line:".into());
    }
    lines.insert(0, finding.sentence.to_string());
    lines
}

fn item(item: Item) -> String {
    let pass = item.pass.map(|path| Part::Pass(path).to_string()).unwrap_or_default();
    let what = match item.line {
        Some(line) if item.requests.is_some() => format!("line {line}, in {pass}"),
        Some(line) => format!("line {line}"),
        None if item.adopted >= 0.99 => format!("what other threads did during pass {pass}"),
        None if item.adopted >= 0.01 => {
            format!("pass {pass}, with what other threads did meanwhile")
        }
        None => format!("pass {pass}"),
    };
    let amount = item.requests.map_or_else(|| size(item.bytes), count);
    format!("{amount:>12} {:5.1}%  {what}", 100.0 * item.share)
}
