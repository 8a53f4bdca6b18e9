//! Folded stacks: a line for each row, with its path and its self bytes.

use regionscope_report::internal::{label, quoted};
use regionscope_report::{Report, Row};

pub(super) fn folded(report: &Report) -> String {
    let (mut text, mut frames) = (String::new(), Vec::new());
    for (depth, row) in report.walk() {
        frames.truncate(depth);
        frames.push(frame(row));
        if row.self_allocated() > 0 {
            text += &format!("{} {}\n", frames.join(";"), row.self_allocated());
        }
    }
    text
}

/// The format has no escapes, so a name that readers would interpret goes in quotes.
fn frame(row: &Row) -> String {
    let name = row.name();
    let ends_in_count = name.rsplit_once(' ').is_some_and(|(_, word)| {
        word.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | '+'))
    });
    // Such as `_[k]`, for kernel code.
    let annotated = matches!(name.as_bytes(), [.., b'_', b'[', _, b']']);
    if ends_in_count || annotated || name.starts_with('#') || name.contains(';') {
        quoted(name).replace(';', "\\u{3b}")
    } else {
        label(row)
    }
}
