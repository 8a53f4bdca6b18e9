//! Reports as text.

mod diff;
mod passes;
mod peak;
pub(crate) mod table;
mod timeline;
mod types;
mod units;

use std::fmt;
use std::time::Duration;

use crate::flat::flatten;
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
        let shown = Section::ALL.iter().filter(|&&section| self.shows(section));
        let mut texts: Vec<_> = shown.map(|&section| self.section(section)).collect();
        // Neighbours that lack the same figures say so once.
        texts.dedup();
        f.write_str(&texts.join("\n"))
    }
}

impl Text<'_> {
    fn shows(&self, section: Section) -> bool {
        let by_default = match section {
            Section::Timeline => !self.report.tracks.is_empty(),
            Section::Statistics => !self.report.statistics.is_empty(),
            _ => section == Section::Passes,
        };
        let View { sections, extra, .. } = self.view;
        sections.as_ref().map_or(by_default, |chosen| chosen.contains(&section))
            || extra.contains(&section)
    }

    fn section(&self, section: Section) -> String {
        use Section::*;
        let Self { report, view } = *self;
        match section {
            Passes => passes::tree(&report.select(view), &report.total()),
            Flat => passes::flat(&flatten(&report.rows, view), &report.total()),
            Omr => passes::omr(&flatten(&report.rows, view), &report.total()),
            Units => units::units(&report.select(view)),
            Types | TypesByPass | TypesByRegion if !report.has_census() => {
                "no types were counted: record with REGIONSCOPE=types\n".into()
            }
            Types => types::overall(report, view),
            TypesByPass => types::by_pass(report, view),
            TypesByRegion => types::by_region(report, view),
            Peak => report.peak().map_or_else(|| NO_PEAK.into(), peak::holders),
            Waste => report.peak().map_or_else(|| NO_PEAK.into(), peak::waste),
            Timeline if report.tracks.is_empty() => {
                "no timeline was kept: record with REGIONSCOPE=timeline\n".into()
            }
            Timeline => timeline::tracks(report.tracks()),
            Statistics if report.statistics.is_empty() => "no statistics were attached\n".into(),
            Statistics => report.statistics.to_string(),
        }
    }
}

const NO_PEAK: &str = "no peak was recorded\n";

pub(crate) fn kb(bytes: u64) -> String {
    Kb(bytes).to_string()
}

pub(crate) fn signed_kb(bytes: i64) -> String {
    format!("{}{}", if bytes < 0 { "-" } else { "" }, Kb(bytes.unsigned_abs()))
}

pub(crate) fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn millis(time: Duration) -> String {
    format!("{:.2}", time.as_secs_f64() * 1e3)
}
