//! The sections of a report, each as tables.

mod diff;
mod lines;
mod passes;
mod run;
mod statistics;
mod table;
mod types;
mod units;

use std::cell::LazyCell;
use std::fmt;

use crate::analysis::{Section, View, count, flatten, lacks_heap, notices, peak_of_regions, size};
use crate::model::{Memory, Report, Row, has_census, path_label, run, stacks_of, walk};
use crate::summary::{Finding, Item, Topic, findings};

pub use self::{diff::diff_tables, statistics::statistics_tables, table::*};

/// How many passes an abridged table has, beside its remainders.
const PASSES_WHEN_ABRIDGED: usize = 20;

const TWO_PEAKS: &str =
    "Peak is the most that one call added. Held at peak is the row's part of the run's peak.";
const SEE_THE_REST: &str =
    "More views: passes, peak, sites, units, growth, all (in REGIONSCOPE, or `show --view`).";

/// Rows with their depths, each parent just before its children.
pub(super) type Rows<'a> = &'a [(usize, &'a Row)];

/// Displays tables with a blank line between them. Each is made only when its turn comes.
#[derive(Debug)]
pub struct Printout<F> {
    pub tables: F,
    pub colour: bool,
}

impl<F: Fn() -> I, I: IntoIterator<Item = Table>> fmt::Display for Printout<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.tables)().into_iter().enumerate().try_for_each(|(at, table)| {
            let gap = if at == 0 { "" } else { "\n" };
            if self.colour { write!(f, "{gap}{table:#}") } else { write!(f, "{gap}{table}") }
        })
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

/// The tables of the sections that `view` shows, after any notices.
pub fn report_tables<'a>(report: &'a Report, view: &'a View) -> impl Iterator<Item = Table> {
    let (mut said, notices) = (None, notices(report));
    let shown = Section::ALL.iter().filter(|&&section| shows(report, view, section));
    let sections = shown.flat_map(move |&section| {
        // Neighbours that lack the same figures say so once.
        let once = |lack| (said.replace(lack) != Some(lack)).then(|| paragraph([lack]));
        tables(report, view, section).map_err(once).unwrap_or_else(Vec::from_iter)
    });
    let rest = view.is_abridged().then(|| paragraph([SEE_THE_REST]));
    (!notices.is_empty()).then(|| paragraph(notices)).into_iter().chain(sections).chain(rest)
}

fn shows(report: &Report, view: &View, section: Section) -> bool {
    let by_default = match section {
        Section::Timeline => !report.tracks().is_empty(),
        Section::Statistics => !report.statistics().is_empty(),
        // The word `sites` asks for both lists of lines, which together fill many screens.
        Section::SitesByPass if view.is_abridged() && view.names(Section::Sites) => return false,
        _ => matches!(section, Section::Summary | Section::Passes),
    };
    view.names(section) || view.sections.is_none() && by_default
}

/// The tables of one section, or what the report lacks for it.
fn tables(report: &Report, view: &View, section: Section) -> Result<Vec<Table>, &'static str> {
    use Section as S;
    let (peak, selection) =
        (report.peak().ok_or("no peak was recorded"), LazyCell::new(|| report.selection(view)));
    let rows = || selection.walk();
    let lack = match section {
        S::Heap if lacks_heap(report) => {
            "the heap was not counted: make regionscope::Heap the global allocator"
        }
        S::Sites | S::SitesByPass if run(report).site_interval.is_none() => {
            "no lines were sampled: build with the feature `sites` and record with REGIONSCOPE=sites"
        }
        S::Sites | S::SitesByPass if stacks_of(report.all_rows()).next().is_none() => {
            "too little was allocated for a sample: record with REGIONSCOPE=sites=1"
        }
        S::Types | S::TypesByPass | S::TypesByRegion if !has_census(report) => {
            "no types were counted: record with REGIONSCOPE=types"
        }
        S::Growth if report.all_rows().all(|row| row.figures.growth.is_empty()) => {
            "no unit had a size: give it with regionscope::unit(name, size)"
        }
        S::Timeline if report.tracks().is_empty() => {
            "no timeline was kept: record with REGIONSCOPE=timeline"
        }
        S::Threads if run(report).by_thread.is_empty() => "no bytes were recorded by thread",
        S::Statistics if report.statistics().is_empty() => "no statistics were attached",
        _ => "",
    };
    Ok(match section {
        _ if !lack.is_empty() => return Err(lack),
        S::Summary => summary(report, view),
        S::Passes if view.is_abridged() => {
            let (largest, all) = report.largest_of_selection(view, PASSES_WHEN_ABRIDGED);
            let note = format!(
                "These are the {PASSES_WHEN_ABRIDGED} largest of {all} rows. The view `passes` has them all."
            );
            let table = passes::both(report, view, &largest.walk(), false);
            let table = table.with(report.total_row().held_at_peak().map(|_| TWO_PEAKS));
            vec![table.with((all > PASSES_WHEN_ABRIDGED).then_some(note))]
        }
        S::Passes => vec![passes::both(report, view, &rows(), false)],
        S::Heap => vec![passes::of_kind(report, Memory::Heap, &rows())],
        S::Regions => vec![passes::of_kind(report, Memory::Regions, &rows())],
        S::Flat => {
            vec![passes::both(report, view, &Vec::from_iter(walk(&flatten(report, view))), true)]
        }
        S::Omr => vec![passes::omr(&flatten(report, view), report.total_row())],
        S::Units => units::units(report, view, rows()),
        S::Growth => units::growth(report, &rows())?,
        S::Sites => vec![lines::lines(report, view, None)],
        S::SitesByPass => vec![lines::lines(report, view, Some(&rows()))],
        S::Types => vec![types::overall(report, view)],
        S::TypesByPass => vec![types::by_pass(report, view, &rows())],
        S::TypesByRegion => types::by_region(report, view),
        S::Peak => {
            passes::held(report, &rows()).into_iter().chain([run::whole(report, peak?)]).collect()
        }
        S::Threads => vec![run::threads(report)],
        S::Waste => vec![run::waste(peak_of_regions(report).map_or(peak, Ok)?)?],
        S::Timeline => vec![run::timeline(report)],
        S::Statistics => statistics_tables(report.statistics()).collect(),
    })
}

/// The summary's paragraphs. It leaves out the notices, which come before every view.
fn summary(report: &Report, view: &View) -> Vec<Table> {
    let (mut found, with_hints) = (findings(report, view), view.names(Section::Summary));
    found.retain(|it| it.topic != Topic::Notice && (it.topic != Topic::Hint || with_hints));
    let goes_on = |a: &Finding, b: &Finding| {
        a.topic == b.topic || (a.topic, b.topic) == (Topic::End, Topic::Allocated)
    };
    let lines = |Finding { sentence, items, .. }: &Finding| {
        let mut lines = Vec::from_iter(items.iter().map(item));
        // Passes and lines are two ways to share out the same bytes, so a label keeps them apart.
        if let Some(first @ 1..) = items.iter().position(|item| item.line.is_some()) {
            lines.insert(first, "  The same bytes, by line:".into());
        }
        [sentence.to_string()].into_iter().chain(lines)
    };
    found.chunk_by(goes_on).map(|found| paragraph(found.iter().flat_map(lines))).collect()
}

fn item(item: &Item) -> String {
    let pass = item.pass.as_deref().map(path_label).unwrap_or_default();
    let what = match &item.line {
        Some(line) if item.requests.is_some() => format!("line {line}, in {pass}"),
        Some(line) => format!("line {line}"),
        None if item.adopted >= 0.99 => format!("what other threads did during pass {pass}"),
        None if item.adopted >= 0.01 => {
            format!("pass {pass}, with what other threads did meanwhile")
        }
        None => format!("pass {pass}"),
    };
    let amount = item.requests.map_or_else(|| size(item.bytes), count);
    format!("{amount:>12} {:5.1}%  {what}", 100.0 * item.share)
}
