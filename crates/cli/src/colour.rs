//! Colours for the library's tables.

use clap::builder::styling::{AnsiColor, Style};

/// Headings and totals in bold.
pub(crate) fn tables(text: &str) -> String {
    paint(text, |_| Style::new())
}

/// Also growth in red, and savings in green.
pub(crate) fn changes(text: &str) -> String {
    paint(text, |line| match line.rsplit(' ').next() {
        Some("grew" | "appeared") => AnsiColor::Red.on_default(),
        Some("shrank" | "went") => AnsiColor::Green.on_default(),
        _ => Style::new(),
    })
}

fn paint(text: &str, row: impl Fn(&str) -> Style) -> String {
    let (mut painted, mut previous) = (String::new(), "");
    for line in text.lines() {
        // A heading follows a blank line, and a total follows a rule.
        let leads = !line.is_empty() && previous.bytes().all(|byte| byte == b'-');
        let style = if leads { Style::new().bold() } else { row(line) };
        painted += &format!("{style}{line}{style:#}\n");
        previous = line;
    }
    painted
}
