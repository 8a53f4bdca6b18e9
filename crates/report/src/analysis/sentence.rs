//! Sentences in parts, so that an output can tell a user's names from the words around them.

use std::fmt;

use crate::model::keys::{RowPath, path_label};
use crate::model::name::{Escaped, prose};
use crate::model::stacks::Frame;

/// One or more whole sentences. It displays on one line, with names escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    /// Something to type.
    Code(String),
    Pass(RowPath),
    Line(Frame),
    /// The name of a unit or a region, as the program gave it.
    Name(String),
}

impl Sentence {
    /// Starts with some [text](Self::text).
    pub(crate) fn new(text: impl AsRef<str>) -> Self {
        Self::default().text(text)
    }

    /// Adds words of regionscope's own, in which backticks enclose code.
    pub(crate) fn text(mut self, text: impl AsRef<str>) -> Self {
        let kinds = [Part::Text as fn(_) -> _, Part::Code].into_iter().cycle();
        let pieces = text.as_ref().split('`').zip(kinds).filter(|(piece, _)| !piece.is_empty());
        self.0.extend(pieces.map(|(piece, kind)| kind(prose(piece))));
        self
    }

    pub(crate) fn then(mut self, part: Part) -> Self {
        self.0.push(part);
        self
    }

    /// Adds the unit that a pass was working on, if it had one.
    pub(crate) fn on_unit(self, unit: Option<&str>) -> Self {
        match unit {
            Some(unit) => self.text(", on the unit ").then(Part::Name(unit.into())),
            None => self,
        }
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| write!(f, "{part}"))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Code(code) => write!(f, "`{code}`"),
            Self::Pass(path) => {
                f.write_str(&path_label(path.iter().map(|(kind, name)| (*kind, name.as_str()))))
            }
            Self::Line(frame) => frame.fmt(f),
            Self::Name(name) => Escaped(name).fmt(f),
        }
    }
}
