//! Tables as aligned text that fits the page.

use std::fmt::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::colour::Pen;
use crate::sections::table::{Line, NARROWEST_NAME, PAGE, Role, Table};

pub(super) fn draw(pen: &mut Pen<'_, '_>, table: &Table) -> fmt::Result {
    let (names, columns) = table.widths();
    let figures: usize = columns.iter().sum();
    let names = names.min(PAGE.saturating_sub(figures).max(NARROWEST_NAME));
    let mut text = String::new();
    for line in &table.lines {
        match line {
            Line::Verbatim(text) => pen.line(Role::Plain, text)?,
            Line::Sentence(sentence) => wrap_words(pen, sentence)?,
            Line::Note(note) => {
                let rest = wrap(pen, Role::Plain, "", note, PAGE - 1)?;
                pen.line(Role::Plain, rest)?;
            }
            &Line::Row { depth, role, ref cells } => {
                if role == Role::Total {
                    pen.line(Role::Plain, &"-".repeat(names + figures))?;
                }
                let indent = indent(depth as usize, cells.name().width(), names);
                let room = names - indent.len();
                let rest = wrap(pen, role, &indent, cells.name(), room)?;
                if rest.is_empty() && !cells.name().is_empty() && cells.figures().all(str::is_empty)
                {
                    continue;
                }
                text.clear();
                write!(text, "{indent}{rest}{:1$}", "", room.saturating_sub(rest.width()))?;
                for (figure, column) in cells.figures().zip(&columns) {
                    write!(text, "{:1$}{figure}", "", column - figure.width())?;
                }
                pen.line(role, text.trim_end())?;
            }
        }
    }
    Ok(())
}

/// Writes prose, with the lines after the first indented. An item of a list starts with a space, and
/// they then go past its figures.
fn wrap_words(pen: &mut Pen<'_, '_>, mut text: &str) -> fmt::Result {
    const UNITS: [&str; 4] = [" bytes", " kB", " MB", " GB"];
    let (mut indent, hanging) = ("", " ".repeat(if text.starts_with(' ') { 26 } else { 2 }));
    while !text.is_empty() {
        let (fitting, over) = split_at_width(text, PAGE - indent.len() - 1);
        let mut spaces = fitting.rmatch_indices(' ').map(|(at, _)| at).filter(|_| !over.is_empty());
        // A size stays on one line with its unit.
        let space = spaces.find(|&at| !UNITS.iter().any(|unit| text[at..].starts_with(unit)));
        let (piece, rest) = space.map_or((fitting, over), |at| (&text[..at], &text[at + 1..]));
        let cut = if space.is_none() && !over.is_empty() { "\\" } else { "" };
        pen.line(Role::Plain, &format!("{indent}{piece}{cut}"))?;
        (text, indent) = (rest, &hanging);
    }
    Ok(())
}

/// Writes lines of `text`, which may fill the page, until the rest fits in `room`, and returns that.
fn wrap<'a>(
    pen: &mut Pen<'_, '_>,
    role: Role,
    indent: &str,
    mut text: &'a str,
    room: usize,
) -> Result<&'a str, fmt::Error> {
    while !split_at_width(text, room).1.is_empty() {
        let (piece, rest) = split_at_width(text, PAGE - indent.len() - 1);
        pen.line(role, &format!("{indent}{piece}{}", if rest.is_empty() { "" } else { "\\" }))?;
        text = rest;
    }
    Ok(text)
}

/// Two spaces a level, or the level in figures once spaces would crowd the name out.
fn indent(depth: usize, name: usize, room: usize) -> String {
    if 2 * depth + name.min(NARROWEST_NAME / 2) <= room {
        return "  ".repeat(depth);
    }
    format!("{:>1$}", format!("<{depth}> "), room - NARROWEST_NAME / 2)
}

/// Splits `text` after as many characters as fit in `width` columns.
fn split_at_width(text: &str, width: usize) -> (&str, &str) {
    let mut used = 0;
    let over = text.char_indices().find(|&(_, c)| {
        // A variation selector can widen the character before it.
        used += if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        used > width
    });
    text.split_at(over.map_or(text.len(), |(at, _)| at))
}
