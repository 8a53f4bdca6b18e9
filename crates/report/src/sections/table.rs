//! Tables as data, and as aligned text that fits the page.

use std::fmt;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::{TOTAL, list};

/// The columns that text views keep to.
const PAGE: usize = 100;
/// Names get this much room however wide the figures are.
const NARROWEST_NAME: usize = 16;
const GAP: usize = 2;

/// Tables with a blank line between them.
///
/// They display as text, which `{:#}` gives a terminal's colours.
#[derive(Debug)]
pub struct Tables(pub Vec<Table>);

impl fmt::Display for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, table) in self.0.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { "\n" })?;
            table.write(f)?;
        }
        Ok(())
    }
}

/// A column of names and columns of figures, with notes under them. All of its text is already escaped.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub lines: Vec<Line>,
    pub notes: Vec<String>,
    /// Whether the notes are left as they are. Otherwise they wrap between words.
    pub is_verbatim: bool,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub depth: u32,
    pub role: Role,
    /// The name and the figures share one string, with tabs between them, to keep long tables small.
    cells: Box<str>,
}

impl Line {
    pub fn name(&self) -> &str {
        self.cells.split('\t').next().unwrap_or_default()
    }

    pub fn figures(&self) -> impl Iterator<Item = &str> {
        self.cells.split('\t').skip(1)
    }
}

/// What a line is to a reader, from which an output picks its style.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Heading,
    Plain,
    Grew,
    Shrank,
    /// It grew past the limit of a gate.
    Failed,
    Total,
}

impl Table {
    pub(crate) fn new(name: &str, headings: &[&str]) -> Self {
        let mut table = Self::default();
        table.push(Role::Heading, 0, name, headings);
        table
    }

    /// Puts the first word of a heading of several words on a line above, to keep its column narrow.
    pub(crate) fn stacked(name: &str, headings: &[&str]) -> Self {
        let halves = || headings.iter().map(|it| it.split_once(' ').unwrap_or(("", it)));
        let mut table = Self::default();
        if halves().any(|(above, _)| !above.is_empty()) {
            table.push(Role::Heading, 0, "", &list(halves().map(|(above, _)| above)));
        }
        table.push(Role::Heading, 0, name, &list(halves().map(|(_, below)| below)));
        table
    }

    /// Missing cells are blank, and one with tabs in it fills several columns.
    pub(crate) fn push(&mut self, role: Role, depth: usize, name: &str, cells: &[impl AsRef<str>]) {
        let mut text = String::from(name);
        for cell in cells {
            text = text + "\t" + cell.as_ref();
        }
        self.lines.push(Line { depth: depth as u32, role, cells: text.as_str().into() });
    }

    pub(crate) fn row(&mut self, depth: usize, name: &str, cells: &[String]) {
        self.push(Role::Plain, depth, name, cells);
    }

    pub(crate) fn total(mut self, cells: &[String]) -> Self {
        self.push(Role::Total, 0, TOTAL, cells);
        self
    }

    /// Adds prose under the rows.
    pub(crate) fn with(mut self, note: Option<String>) -> Self {
        self.notes.extend(note);
        self
    }

    pub(crate) fn with_if(self, applies: bool, note: &str) -> Self {
        self.with(applies.then(|| note.into()))
    }

    /// Says so if the table has only the first `most` of `count` things.
    pub(crate) fn first(self, most: usize, count: usize, things: &str) -> Self {
        self.with_if(count > most, &format!("The first {most} of {count} {things} are shown."))
    }

    /// It, if it has more than headings.
    pub(crate) fn if_any(self) -> Option<Self> {
        self.lines.iter().any(|line| line.role != Role::Heading).then_some(self)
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
            names = names.max(2 * line.depth as usize + line.name().width());
            for (index, figure) in line.figures().enumerate() {
                columns.resize(columns.len().max(index + 1), 0);
                columns[index] = (GAP + figure.width()).max(columns[index]);
            }
        }
        (names, columns)
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, columns) = self.widths();
        let figures: usize = columns.iter().sum();
        let names = names.min(PAGE.saturating_sub(figures).max(NARROWEST_NAME));
        for line in &self.lines {
            if line.role == Role::Total {
                writeln!(f, "{}", "-".repeat(names + figures))?;
            }
            let (mut name, depth) = (line.name(), line.depth as usize);
            // Two spaces a level, or the level in figures once spaces would crowd the name out.
            let indent = match 2 * depth + name.width().min(NARROWEST_NAME / 2) <= names {
                true => "  ".repeat(depth),
                false => format!("{:>1$}", format!("<{depth}> "), names - NARROWEST_NAME / 2),
            };
            let room = names - indent.len();
            // A long name fills lines of its own, until the rest fits beside the figures.
            while !split_at_width(name, room).1.is_empty() {
                let (piece, rest) = split_at_width(name, PAGE - indent.len() - 1);
                let cut = if rest.is_empty() { "" } else { "\\" };
                paint(f, line.role, &format!("{indent}{piece}{cut}"))?;
                name = rest;
            }
            let mut text = indent + name + &" ".repeat(room.saturating_sub(name.width()));
            for (figure, column) in line.figures().zip(&columns) {
                text = text + &" ".repeat(column - figure.width()) + figure;
            }
            if line.name().is_empty() || !text.trim().is_empty() {
                paint(f, line.role, text.trim_end())?;
            }
        }
        let note = |it: &String| if self.is_verbatim { writeln!(f, "{it}") } else { wrap(f, it) };
        self.notes.iter().try_for_each(note)
    }
}

/// Only prose, in place of a table.
pub(crate) fn paragraph(notes: Vec<String>) -> Table {
    Table { notes, ..Table::default() }
}

/// In colour, headings and totals are bold, growth is red and savings are green.
fn paint(f: &mut fmt::Formatter<'_>, role: Role, text: &str) -> fmt::Result {
    let code = match role {
        Role::Heading | Role::Total if f.alternate() => 1,
        Role::Grew | Role::Failed if f.alternate() => 31,
        Role::Shrank if f.alternate() => 32,
        _ => return writeln!(f, "{text}"),
    };
    writeln!(f, "\x1b[{code}m{text}\x1b[0m")
}

/// Writes prose, with the lines after the first indented. An item of a list starts with a space, and
/// they then go past its figures.
fn wrap(f: &mut fmt::Formatter<'_>, mut text: &str) -> fmt::Result {
    const UNITS: [&str; 4] = [" bytes", " kB", " MB", " GB"];
    let (mut indent, hanging) = (0, if text.starts_with(' ') { 26 } else { 2 });
    while !text.is_empty() {
        let (fitting, over) = split_at_width(text, PAGE - indent - 1);
        let mut spaces = fitting.rmatch_indices(' ').map(|(at, _)| at).filter(|_| !over.is_empty());
        // A size stays on one line with its unit.
        let space = spaces.find(|&at| !UNITS.iter().any(|unit| text[at..].starts_with(unit)));
        let (piece, rest) = space.map_or((fitting, over), |at| (&text[..at], &text[at + 1..]));
        let cut = if space.is_none() && !over.is_empty() { "\\" } else { "" };
        writeln!(f, "{:indent$}{piece}{cut}", "")?;
        (text, indent) = (rest, hanging);
    }
    Ok(())
}

/// Splits `text` after as many characters as fit in `width` columns.
fn split_at_width(text: &str, width: usize) -> (&str, &str) {
    let mut used = 0;
    let over = text.char_indices().find(|&(_, c)| {
        // A variation selector can widen the character before it.
        used += if c == '\u{fe0f}' { 1 } else { UnicodeWidthChar::width(c).unwrap_or(0) };
        used > width
    });
    text.split_at(over.map_or(text.len(), |(at, _)| at))
}
