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
        before.topic != next.topic && !matches!(next.topic, Topic::Churn | Topic::Hint)
    };
    let lines = |it: &Finding| {
        Vec::from_iter(
            [it.sentence.to_string()].into_iter().chain(it.items.iter().cloned().map(item)),
        )
    };
    let paragraphs = found.chunk_by(|before, next| !starts_paragraph(before, next));
    paragraphs.map(|found| Table::default().with(found.iter().flat_map(lines))).collect()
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
