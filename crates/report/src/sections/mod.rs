//! The sections of a report, each as tables.

pub(crate) mod diff;
mod growth;
mod passes;
mod peak;
mod sites;
pub(crate) mod statistics;
pub(crate) mod table;
mod timeline;
mod types;
mod units;

use self::table::Table;
use crate::analysis::flat::flatten;
use crate::analysis::{notices::notices, select::Selected, summary::summary};
use crate::model::{census::has_census, report::run, tree::walk};
use crate::{Report, Section, View};

/// The tables of the sections that `view` shows, after any notices.
pub fn report_tables<'a>(report: &'a Report, view: &'a View) -> impl Iterator<Item = Table> {
    let mut said = None;
    let shown = Section::ALL.iter().filter(|&&section| shows(report, view, section));
    let notices = Some(notices(report)).filter(|notices| !notices.is_empty());
    let sections = shown.flat_map(move |&section| {
        tables(report, view, section).unwrap_or_else(|lack| {
            // Neighbours that lack the same figures say so once.
            Vec::from_iter((said.replace(lack) != Some(lack)).then(|| Table::saying(lack)))
        })
    });
    notices.map(|notices| Table::default().with(notices)).into_iter().chain(sections)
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
    let (selection, flat) = (|| report.selection(view), || flatten(report.rows(), view));
    Ok(match section {
        Summary => vec![Table::default().with(summary(report))],
        Passes => passes::tree(report, &Selected::walk(&selection()), shows(report, view, Summary)),
        Flat => passes::flat(report, &Vec::from_iter(walk(&flat()))),
        Omr => vec![passes::omr(&flat(), report.total_row())],
        Units => units::units(report, &Selected::walk(&selection())),
        Growth => growth::growth(report, &Selected::walk(&selection()))?,
        Sites | SitesByPass if run(report).site_interval.is_none() => {
            return Err(
                "no lines were sampled: build with the feature `sites` and record with REGIONSCOPE=sites",
            );
        }
        Sites | SitesByPass if report.walk().all(|(_, row)| row.figures.sites.is_empty()) => {
            return Err("too little was allocated for a sample: record with REGIONSCOPE=sites=1");
        }
        Sites => vec![sites::overall(report, view)],
        SitesByPass => vec![sites::by_pass(report, view, &Selected::walk(&selection()))],
        Types | TypesByPass | TypesByRegion if !has_census(report) => {
            return Err("no types were counted: record with REGIONSCOPE=types");
        }
        Types => vec![types::overall(report, view)],
        TypesByPass => vec![types::by_pass(report, view, &Selected::walk(&selection()))],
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
