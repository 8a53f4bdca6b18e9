//! Lines of text, plain or in a terminal's colours.

use std::fmt;

use crate::sections::table::Role;

pub(super) struct Pen<'a, 'f> {
    pub(super) out: &'a mut fmt::Formatter<'f>,
    pub(super) colour: bool,
}

impl Pen<'_, '_> {
    /// Headings and totals are bold, growth is red and savings are green.
    pub(super) fn line(&mut self, role: Role, text: &str) -> fmt::Result {
        let code = match role {
            Role::Heading | Role::Total => Some(1),
            Role::Grew | Role::Failed => Some(31),
            Role::Shrank => Some(32),
            Role::Plain => None,
        };
        match code.filter(|_| self.colour) {
            Some(code) => writeln!(self.out, "\x1b[{code}m{text}\x1b[0m"),
            None => writeln!(self.out, "{text}"),
        }
    }
}
