//! The sections of a report, each as tables.

pub(crate) mod diff;
mod passes;
mod peak;
pub(crate) mod statistics;
pub(crate) mod table;
mod timeline;
mod types;
mod units;

use self::table::Table;
use crate::analysis::flat::flatten;
use crate::model::census::has_census;
use crate::{Report, Section, View};

/// The tables of the sections that `view` shows.
pub fn report_tables<'a>(report: &'a Report, view: &'a View) -> impl Iterator<Item = Table> {
    let mut said = None;
    let shown = Section::ALL.iter().filter(|&&section| shows(report, view, section));
    shown.flat_map(move |&section| {
        tables(report, view, section).unwrap_or_else(|lack| {
            // Neighbours that lack the same figures say so once.
            Vec::from_iter((said.replace(lack) != Some(lack)).then(|| Table::saying(lack)))
        })
    })
}

fn shows(report: &Report, view: &View, section: Section) -> bool {
    let by_default = match section {
        Section::Timeline => !report.tracks().is_empty(),
        Section::Statistics => !report.statistics().is_empty(),
        _ => section == Section::Passes,
    };
    view.sections.as_ref().map_or(by_default, |chosen| chosen.contains(&section))
        || view.extra.contains(&section)
}

/// The tables of one section, or what the report lacks for it.
fn tables(report: &Report, view: &View, section: Section) -> Result<Vec<Table>, &'static str> {
    use Section::*;
    let peak = report.peak().ok_or("no peak was recorded");
    Ok(match section {
        Passes => vec![passes::tree(&report.select(view), &report.total())],
        Flat => vec![passes::flat(&flatten(report.rows(), view), &report.total())],
        Omr => vec![passes::omr(&flatten(report.rows(), view), &report.total())],
        Units => units::units(&report.select(view)),
        Types | TypesByPass | TypesByRegion if !has_census(report) => {
            return Err("no types were counted: record with REGIONSCOPE=types");
        }
        Types => vec![types::overall(report, view)],
        TypesByPass => vec![types::by_pass(report, view)],
        TypesByRegion => types::by_region(report, view),
        Peak => vec![peak::holders(peak?)],
        Waste => vec![peak::waste(peak?)],
        Timeline if report.tracks().is_empty() => {
            return Err("no timeline was kept: record with REGIONSCOPE=timeline");
        }
        Timeline => vec![timeline::tracks(report.tracks())],
        Statistics if report.statistics().is_empty() => return Err("no statistics were attached"),
        Statistics => statistics::tables(report.statistics()).collect(),
    })
}
