//! The sections of a report, each as tables.

mod contents;
mod diff;
mod passes;
mod run;
mod statistics;
mod table;
mod units;

use std::cell::OnceCell;
use std::fmt;

use crate::HAS_TEXT;
use crate::analysis::{
    Section, Selection, View, count, lacks_heap, notices, peak_of_regions, size,
};
use crate::model::{
    Memory, NESTED, Report, Row, Run, TypeKey, has_census, list, path_label, paths, run,
};
use crate::summary::{Finding, Item, Topic, findings};

pub use self::{diff::diff_tables, statistics::statistics_tables, table::*};

const SEE_THE_REST: &str =
    "More views: passes, peak, sites, units, growth, all (in REGIONSCOPE, or `show --view`).";

/// Writes tables with a blank line between them.
fn write_tables(
    f: &mut fmt::Formatter<'_>,
    tables: impl IntoIterator<Item = Table>,
) -> fmt::Result {
    let gap = |at| if at == 0 { "" } else { "\n" };
    tables.into_iter().enumerate().try_for_each(|(at, table)| write!(f, "{}{table}", gap(at)))
}

impl Report {
    /// The report as text, with the sections, filters and order of `view`.
    pub fn display<'a>(&'a self, view: &'a View) -> impl fmt::Display + 'a {
        InView(self, view)
    }
}

struct InView<'a>(&'a Report, &'a View);

impl fmt::Display for InView<'_> {
    #[inline(never)]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !HAS_TEXT {
            return writeln!(f, "The report has no rows. Was profiling off?");
        }
        write_tables(f, report_tables(self.0, self.1))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(&View::new()).fmt(f)
    }
}

/// The tables of the sections that `view` shows, after any notices. Each is made only when its turn comes.
pub fn report_tables<'a>(
    report: &'a Report,
    view: &'a View,
) -> Box<dyn Iterator<Item = Table> + 'a> {
    let (run, total) = (run(report), report.total_row());
    let (selection, type_label) = Default::default();
    let (sections, mut said) = (Sections { report, view, run, total, selection, type_label }, None);
    let shown = Section::ALL.iter().filter(|&&section| shows(report, view, section));
    let tables = shown.flat_map(move |&section| {
        // Neighbours that lack the same figures say so once.
        let once = |lack| (said.replace(lack) != Some(lack)).then(|| paragraph([lack]));
        sections.tables(section).map_err(once).unwrap_or_else(Vec::from_iter)
    });
    let first = Some(paragraph(notices(report))).filter(|it| !it.notes.is_empty());
    let last = view.is_abridged().then(|| paragraph([SEE_THE_REST]));
    Box::new(first.into_iter().chain(tables).chain(last))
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

/// What a report lacks for a section.
pub(super) type Lack = &'static str;

pub(super) fn require(is_there: bool, lack: Lack) -> Result<(), Lack> {
    if is_there { Ok(()) } else { Err(lack) }
}

type TypeLabel<'a> = dyn Fn(&TypeKey) -> String + 'a;

/// A report in a view.
pub(super) struct Sections<'a> {
    report: &'a Report,
    view: &'a View,
    run: &'a Run,
    total: &'a Row,
    selection: OnceCell<Selection<'a>>,
    type_label: OnceCell<Box<TypeLabel<'a>>>,
}

impl Sections<'_> {
    fn rows(&self) -> Vec<(usize, &Row)> {
        self.selection.get_or_init(|| self.report.selection(self.view)).walk()
    }

    fn paths(&self) -> impl Iterator<Item = (String, &Row)> {
        paths(self.rows().into_iter(), NESTED)
    }

    fn tables(&self, section: Section) -> Result<Vec<Table>, Lack> {
        let (report, peak) = (self.report, self.report.peak().ok_or("no peak was recorded"));
        let no_heap = "the heap was not counted: make regionscope::Heap the global allocator";
        let no_types = "no types were counted: record with REGIONSCOPE=types";
        require(section != Section::Heap || !lacks_heap(report), no_heap)?;
        require(!section.name().starts_with("types") || has_census(report), no_types)?;

        Ok(match section {
            Section::Summary => summary(report, self.view),
            Section::Passes => vec![self.passes()],
            Section::Heap => vec![self.of_kind(Memory::Heap)],
            Section::Regions => vec![self.of_kind(Memory::Regions)],
            Section::Flat => vec![self.flat()],
            Section::Omr => vec![self.omr()],
            Section::Units => self.units(),
            Section::Growth => self.growth()?,
            Section::Sites | Section::SitesByPass => vec![self.lines(section != Section::Sites)?],
            Section::Types => vec![self.types()],
            Section::TypesByPass => vec![self.types_by_pass()],
            Section::TypesByRegion => self.types_by_region(),
            Section::Peak => list(self.held().into_iter().chain([run::whole(report, peak?)])),
            Section::Threads => vec![run::threads(self.run)?],
            Section::Waste => vec![run::waste(peak_of_regions(report).map_or(peak, Ok)?)?],
            Section::Timeline => vec![run::timeline(report)?],
            Section::Statistics if report.statistics.is_empty() => {
                Err("no statistics were attached")?
            }
            Section::Statistics => statistics_tables(report.statistics()),
        })
    }
}

/// The summary's paragraphs. It leaves out the notices, which come before every view.
fn summary(report: &Report, view: &View) -> Vec<Table> {
    let (mut found, with_hints) = (findings(report, view), view.names(Section::Summary));
    found.retain(|it| it.topic != Topic::Notice && (it.topic != Topic::Hint || with_hints));
    // What is still held and what was allocated share a paragraph.
    let topic = |it: &Finding| if it.topic == Topic::End { Topic::Allocated } else { it.topic };
    let lines = |Finding { sentence, items, .. }: &Finding| {
        let mut lines = list(items.iter().map(item));
        // Passes and lines are two ways to share out the same bytes, so a label keeps them apart.
        if let Some(first @ 1..) = items.iter().position(|item| item.line.is_some()) {
            lines.insert(first, "  The same bytes, by line:".into());
        }
        [sentence.to_string()].into_iter().chain(lines)
    };
    let paragraphs = found.chunk_by(|a, b| topic(a) == topic(b));
    list(paragraphs.map(|it| paragraph(it.iter().flat_map(lines))))
}

fn item(item: &Item) -> String {
    let pass = item.pass.as_deref().map(path_label).unwrap_or_default();
    let what = match &item.line {
        Some(line) if item.requests.is_some() => format!("line {line}, in {pass}"),
        Some(line) => format!("line {line}"),
        None if item.adopted >= 0.99 => format!("what other threads did during pass {pass}"),
        None if item.adopted < 0.01 => format!("pass {pass}"),
        None => format!("pass {pass}, with what other threads did meanwhile"),
    };
    let amount = item.requests.map_or_else(|| size(item.bytes), count);
    format!("{amount:>12} {:5.1}%  {what}", 100.0 * item.share)
}
