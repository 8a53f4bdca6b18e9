//! Tables as data. Sections fill them in, and renderers draw them.

use unicode_width::UnicodeWidthStr;

use crate::model::name::TOTAL;

/// The columns that text views keep to.
pub(crate) const PAGE: usize = 100;
/// Names get this much room however wide the figures are.
pub(crate) const NARROWEST_NAME: usize = 16;
const GAP: usize = 2;

/// A column of names and columns of figures, with notes. All of its text is already escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    Row {
        depth: u32,
        role: Role,
        cells: Cells,
    },
    /// A line outside the columns.
    Note(String),
    /// Prose, which wraps between words.
    Sentence(String),
    /// A line of a user's free text, which is never wrapped.
    Verbatim(String),
}

/// What a row is to a reader, from which a renderer picks its style.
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

/// A name and its figures. They share one string, with tabs between them, to keep long tables small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cells(Box<str>);

impl Cells {
    pub fn name(&self) -> &str {
        self.0.split('\t').next().unwrap_or_default()
    }

    pub fn figures(&self) -> impl Iterator<Item = &str> {
        self.0.split('\t').skip(1)
    }
}

impl Table {
    pub(crate) fn new(name: &str, headings: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut table = Self::default();
        table.push(Role::Heading, 0, name, headings);
        table
    }

    /// Puts the first word of a heading of several words on a line above, to keep its column narrow.
    pub(crate) fn stacked(name: &str, headings: &[&str]) -> Self {
        let halves =
            || headings.iter().map(|heading| heading.split_once(' ').unwrap_or(("", heading)));
        let mut table = Self::default();
        if halves().any(|(above, _)| !above.is_empty()) {
            table.push(Role::Heading, 0, "", halves().map(|(above, _)| above));
        }
        table.push(Role::Heading, 0, name, halves().map(|(_, below)| below));
        table
    }

    /// Only a note, in place of a table.
    pub(crate) fn saying(text: &str) -> Self {
        Self { lines: vec![Line::Note(text.into())] }
    }

    /// Adds a row. Missing figures are blank.
    pub(crate) fn push(
        &mut self,
        role: Role,
        depth: usize,
        name: &str,
        figures: impl IntoIterator<Item: AsRef<str>>,
    ) {
        let text =
            figures.into_iter().fold(name.to_owned(), |text, cell| text + "\t" + cell.as_ref());
        self.lines.push(Line::Row {
            depth: depth as u32,
            role,
            cells: Cells(text.as_str().into()),
        });
    }

    pub(crate) fn row(
        &mut self,
        depth: usize,
        name: impl AsRef<str>,
        figures: impl IntoIterator<Item: AsRef<str>>,
    ) {
        self.push(Role::Plain, depth, name.as_ref(), figures);
    }

    pub(crate) fn total(&mut self, figures: impl IntoIterator<Item: AsRef<str>>) {
        self.push(Role::Total, 0, TOTAL, figures);
    }

    pub(crate) fn note(&mut self, text: String) {
        self.lines.push(Line::Note(text));
    }

    /// Adds prose under the rows.
    pub(crate) fn with(mut self, sentences: impl IntoIterator<Item: Into<String>>) -> Self {
        self.lines.extend(sentences.into_iter().map(|text| Line::Sentence(text.into())));
        self
    }

    /// Whether the figures leave the names a fair part of the page, or all that they need.
    pub(crate) fn fits(&self) -> bool {
        let (names, figures) = self.widths();
        names.min(2 * NARROWEST_NAME) + figures.iter().sum::<usize>() <= PAGE
    }

    /// The width of the names, and that of each column of figures with its gap.
    pub(crate) fn widths(&self) -> (usize, Vec<usize>) {
        let (mut names, mut columns) = (0, Vec::new());
        for line in &self.lines {
            let Line::Row { depth, cells, .. } = line else { continue };
            names = names.max(2 * *depth as usize + cells.name().width());
            for (index, figure) in cells.figures().enumerate() {
                columns.resize(columns.len().max(index + 1), 0);
                columns[index] = (GAP + figure.width()).max(columns[index]);
            }
        }
        (names, columns)
    }
}
