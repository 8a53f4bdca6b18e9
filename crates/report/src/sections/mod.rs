//! The sections of a report, each as tables.

pub(crate) mod diff;
mod growth;
mod line_diff;
mod passes;
mod peak;
mod sites;
pub(crate) mod statistics;
mod summary;
pub(crate) mod table;
mod threads;
mod timeline;
mod types;
mod units;

use self::table::Table;
use crate::analysis::flat::flatten;
use crate::analysis::notices::{lacks_heap, notices, peak_of_regions};
use crate::analysis::select::Selected;
use crate::model::keys::Memory;
use crate::model::{census::has_census, report::run, tree::walk};
use crate::{Report, Section, View};

/// How many passes an abridged table has, beside its remainders.
const PASSES_WHEN_ABRIDGED: usize = 20;

const TWO_PEAKS: &str =
    "Peak is the most that one call added. Held at peak is the row's part of the run's peak.";
const SEE_THE_REST: &str =
    "More views: passes, peak, sites, units, growth, all (in REGIONSCOPE, or `show --view`).";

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
    let rest = view.is_abridged().then(|| Table::default().with([SEE_THE_REST]));
    notices.map(|notices| Table::default().with(notices)).into_iter().chain(sections).chain(rest)
}

fn shows(report: &Report, view: &View, section: Section) -> bool {
    let by_default = match section {
        Section::Timeline => !report.tracks().is_empty(),
        Section::Statistics => !report.statistics().is_empty(),
        _ => matches!(section, Section::Summary | Section::Passes),
    };
    // The word `sites` asks for both lists of lines, which together fill many screens.
    let is_too_long =
        section == Section::SitesByPass && view.is_abridged() && view.names(Section::Sites);
    (view.names(section) || view.sections.is_none() && by_default) && !is_too_long
}

/// The tables of one section, or what the report lacks for it.
fn tables(report: &Report, view: &View, section: Section) -> Result<Vec<Table>, &'static str> {
    use Section::*;
    let peak = report.peak().ok_or("no peak was recorded");
    let (selection, flat) = (|| report.selection(view), || flatten(report, view));
    Ok(match section {
        Summary => summary::summary(report, view, view.names(Summary)),
        Passes if view.is_abridged() => {
            let (rows, all) = report.largest_of_selection(view, PASSES_WHEN_ABRIDGED);
            let note = (all > PASSES_WHEN_ABRIDGED).then(|| {
                format!("These are the {PASSES_WHEN_ABRIDGED} largest of {all} rows. The view `passes` has them all.")
            });
            let legend = report.total_row().held_at_peak().map(|_| TWO_PEAKS);
            vec![passes::tree(report, view, &Selected::walk(&rows)).with(legend).with(note)]
        }
        Passes => vec![passes::tree(report, view, &Selected::walk(&selection()))],
        Heap if lacks_heap(report) => {
            return Err("the heap was not counted: make regionscope::Heap the global allocator");
        }
        Heap => vec![passes::of_kind(report, Memory::Heap, &Selected::walk(&selection()))],
        Regions => vec![passes::of_kind(report, Memory::Regions, &Selected::walk(&selection()))],
        Flat => vec![passes::flat(report, view, &Vec::from_iter(walk(&flat())))],
        Omr => vec![passes::omr(&flat(), report.total_row())],
        Units => units::units(report, view, &Selected::walk(&selection())),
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
        Peak => {
            let held = passes::held(report, &Selected::walk(&selection()));
            held.into_iter().chain([peak::levels(report, peak?)]).collect()
        }
        Threads => vec![threads::threads(report)?],
        Waste => vec![peak::waste(peak_of_regions(report).map_or(peak, Ok)?)?],
        Timeline if report.tracks().is_empty() => {
            return Err("no timeline was kept: record with REGIONSCOPE=timeline");
        }
        Timeline => vec![timeline::tracks(report)],
        Statistics if report.statistics().is_empty() => return Err("no statistics were attached"),
        Statistics => statistics::tables(report.statistics()).collect(),
    })
}
