//! The summary as text.

use super::table::Table;
use crate::analysis::numbers::{count, size};
use crate::analysis::sentence::Part;
use crate::summary::finding::{Item, Topic};
use crate::summary::findings;
use crate::{Report, View};

/// It leaves out the notices, which come before every view.
pub(super) fn summary(report: &Report, view: &View, with_hints: bool) -> Table {
    let mut lines = Vec::new();
    for finding in findings(report, view) {
        if finding.topic != Topic::Notice && (finding.topic != Topic::Hint || with_hints) {
            lines.push(finding.sentence.to_string());
            lines.extend(finding.items.into_iter().map(item));
        }
    }
    Table::default().with(lines)
}

fn item(item: Item) -> String {
    let pass = item.pass.map(|path| Part::Pass(path).to_string()).unwrap_or_default();
    let what = match item.line {
        Some(line) if item.requests.is_some() => format!("line {line}, in {pass}"),
        Some(line) => format!("line {line}"),
        None => format!("pass {pass}"),
    };
    let amount = item.requests.map_or_else(|| size(item.bytes), count);
    format!("{amount:>12} {:5.1}%  {what}", 100.0 * item.share)
}
