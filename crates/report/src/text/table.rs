//! Aligned tables that fit the page.

use std::fmt::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::name::TOTAL;

/// The columns that text views keep to.
pub(crate) const PAGE: usize = 100;
/// Names get this much room however wide the figures are.
const NARROWEST_NAME: usize = 16;
const GAP: usize = 2;

/// A column of names, which wrap when they must, and columns of right-aligned figures.
pub(crate) struct Table {
    lines: Vec<Line>,
}

enum Line {
    Rule,
    Note(String),
    Row { depth: usize, name: String, figures: Vec<String> },
}

impl Table {
    pub(crate) fn new(name: &str, headings: impl IntoIterator<Item: Into<String>>) -> Self {
        let mut table = Self { lines: Vec::new() };
        table.row(0, name, headings);
        table
    }

    /// Adds a row. `name` is already escaped, and missing figures are blank.
    pub(crate) fn row(
        &mut self,
        depth: usize,
        name: impl Into<String>,
        figures: impl IntoIterator<Item: Into<String>>,
    ) {
        let figures = figures.into_iter().map(Into::into).collect();
        self.lines.push(Line::Row { depth, name: name.into(), figures });
    }

    /// Adds a rule, and the total under it.
    pub(crate) fn total(&mut self, figures: impl IntoIterator<Item: Into<String>>) {
        self.lines.push(Line::Rule);
        self.row(0, TOTAL, figures);
    }

    /// Adds a line of text outside the columns.
    pub(crate) fn note(&mut self, text: String) {
        self.lines.push(Line::Note(text));
    }

    /// Whether the figures leave the names a fair part of the page, or all that they need.
    pub(crate) fn fits(&self) -> bool {
        let (names, figures) = self.widths();
        names.min(2 * NARROWEST_NAME) + figures.iter().sum::<usize>() <= PAGE
    }

    /// The width of the names, and that of each column of figures with its gap.
    fn widths(&self) -> (usize, Vec<usize>) {
        let (mut names, mut columns) = (0, Vec::new());
        for line in &self.lines {
            let Line::Row { depth, name, figures } = line else { continue };
            names = names.max(2 * depth + name.width());
            columns.resize(columns.len().max(figures.len()), 0);
            for (column, figure) in columns.iter_mut().zip(figures) {
                *column = (GAP + figure.width()).max(*column);
            }
        }
        (names, columns)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, columns) = self.widths();
        let figures: usize = columns.iter().sum();
        let names = names.min(PAGE.saturating_sub(figures).max(NARROWEST_NAME));
        let mut text = String::new();
        for line in &self.lines {
            let (depth, name, figures) = match line {
                Line::Row { depth, name, figures } => (*depth, name, figures),
                Line::Rule => {
                    writeln!(f, "{}", "-".repeat(names + figures))?;
                    continue;
                }
                Line::Note(note) => {
                    let rest = wrap(f, "", note, PAGE - 1)?;
                    writeln!(f, "{rest}")?;
                    continue;
                }
            };
            let indent = indent(depth, name.width(), names);
            let rest = wrap(f, &indent, name, names - indent.len())?;
            if rest.is_empty() && !name.is_empty() && figures.iter().all(String::is_empty) {
                continue;
            }
            text.clear();
            write!(
                text,
                "{indent}{rest}{:1$}",
                "",
                (names - indent.len()).saturating_sub(rest.width())
            )?;
            for (figure, column) in figures.iter().zip(&columns) {
                write!(text, "{:1$}{figure}", "", column - figure.width())?;
            }
            writeln!(f, "{}", text.trim_end())?;
        }
        Ok(())
    }
}

/// Writes lines of `text`, which may fill the page, until the rest fits in `room`, and returns that.
fn wrap<'a>(
    f: &mut fmt::Formatter<'_>,
    indent: &str,
    mut text: &'a str,
    room: usize,
) -> Result<&'a str, fmt::Error> {
    while !split_at_width(text, room).1.is_empty() {
        let (piece, rest) = split_at_width(text, PAGE - indent.len() - 1);
        writeln!(f, "{indent}{piece}{}", if rest.is_empty() { "" } else { "\\" })?;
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
