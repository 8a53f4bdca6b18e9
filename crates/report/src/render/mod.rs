//! Draws tables as text.

mod colour;
mod text;

use std::fmt;

use crate::sections::table::Table;
use crate::sections::{diff::diff_tables, report_tables, statistics};
use crate::{Diff, Report, Statistics, View};

/// Displays tables with a blank line between them. Each is made only when its turn comes.
#[derive(Debug)]
pub struct Printout<F> {
    pub tables: F,
    pub colour: bool,
}

impl<F: Fn() -> I, I: IntoIterator<Item = Table>> fmt::Display for Printout<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pen = colour::Pen { out, colour: self.colour };
        for (index, table) in (self.tables)().into_iter().enumerate() {
            pen.out.write_str(if index == 0 { "" } else { "\n" })?;
            text::draw(&mut pen, &table)?;
        }
        Ok(())
    }
}

impl Report {
    /// The report as text, with the sections, filters and order of `view`.
    pub fn display<'a>(&'a self, view: &'a View) -> impl fmt::Display + 'a {
        Printout { tables: move || report_tables(self, view), colour: false }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(&View::new()).fmt(f)
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printout { tables: || diff_tables(self, &[], None), colour: false }.fmt(f)
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printout { tables: || statistics::tables(self), colour: false }.fmt(f)
    }
}
