//! Reports as text.

mod passes;
pub(crate) mod table;

use std::fmt;
use std::time::Duration;

use crate::size::Kb;
use crate::{Report, Section, View};

impl Report {
    /// The report as text, with the sections, filters and order of `view`.
    pub fn display<'a>(&'a self, view: &'a View) -> impl fmt::Display + 'a {
        Text { report: self, view }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(&View::new()).fmt(f)
    }
}

struct Text<'a> {
    report: &'a Report,
    view: &'a View,
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        passes::tree(f, "pass (kB)", &self.report.select(self.view), &self.report.total())?;
        let View { sections, extra, .. } = self.view;
        let shown = sections.as_ref().is_none_or(|chosen| chosen.contains(&Section::Statistics))
            || extra.contains(&Section::Statistics);
        if shown && !self.report.statistics.is_empty() {
            write!(f, "\n{}", self.report.statistics)?;
        }
        Ok(())
    }
}

pub(crate) fn kb(bytes: u64) -> String {
    Kb(bytes).to_string()
}

pub(crate) fn signed_kb(bytes: i128) -> String {
    format!("{}{}", if bytes < 0 { "-" } else { "" }, Kb(bytes.unsigned_abs() as u64))
}

pub(crate) fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn millis(time: Duration) -> String {
    format!("{:.2}", time.as_secs_f64() * 1e3)
}
