//! The sections of a report, each as tables.

mod contents;
mod diff;
mod passes;
mod run;
mod statistics;
mod table;
mod units;

use std::fmt;

use crate::HAS_FIGURES;
use crate::analysis::{
    Section, Selection, Sentence, View, count, lacks_heap, notices, peak_of_regions, size,
};
use crate::model::{
    Memory, Report, Row, Run, TypeKey, has_census, list, path_label, run, trails, type_labels,
};
use crate::summary::{Finding, Item, Topic, findings};

pub use self::{diff::diff_tables, statistics::*, table::*};

const NO_ROWS: &str = "The report has no rows. Was profiling off?";
const SEE_THE_REST: &str =
    "More views: passes, peak, sites, units, growth, all (in REGIONSCOPE, or `show --view`).";

impl Report {
    /// The report as text, with the sections, filters and order of `view`.
    pub fn display(&self, view: &View) -> impl fmt::Display + use<> {
        report_tables(self, view)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display(&View::new()).fmt(f)
    }
}

/// The tables of the sections that `view` shows, after any notices.
#[inline(never)]
pub fn report_tables(report: &Report, view: &View) -> Tables {
    let true = HAS_FIGURES else { return Tables(vec![paragraph(vec![NO_ROWS.into()])]) };
    let (run, total, selection) = (run(report), report.total_row(), report.selection(view));
    let sections =
        Sections { report, view, run, total, selection, type_label: &type_labels(report) };
    let notices = list(notices(report).iter().map(Sentence::to_string));
    let (mut tables, mut said) = (list((!notices.is_empty()).then(|| paragraph(notices))), None);
    for &section in Section::ALL.iter().filter(|&&section| shows(report, view, section)) {
        match sections.tables(section) {
            Ok(mut more) => tables.append(&mut more),
            // Neighbours that lack the same figures say so once.
            Err(lack) if said.replace(lack) == Some(lack) => {}
            Err(lack) => tables.push(paragraph(vec![lack.into()])),
        }
    }
    tables.extend(view.is_abridged().then(|| paragraph(vec![SEE_THE_REST.into()])));
    Tables(tables)
}

fn shows(report: &Report, view: &View, section: Section) -> bool {
    let by_default = match section {
        Section::Timeline => !report.tracks().is_empty(),
        Section::Statistics => !report.statistics().is_empty(),
        // The word `sites` asks for both lists of lines, which together fill many screens.
        Section::SitesByPass if view.is_abridged() && view.names(Section::Sites) => return false,
        _ => matches!(section, Section::Summary | Section::Passes),
    };
    view.names(section) || !view.has_only_named && by_default
}

/// What a report lacks for a section.
pub(super) type Lack = &'static str;

pub(super) fn require(is_there: bool, lack: Lack) -> Result<(), Lack> {
    if is_there { Ok(()) } else { Err(lack) }
}

/// A report in a view.
pub(super) struct Sections<'a> {
    report: &'a Report,
    view: &'a View,
    run: &'a Run,
    total: &'a Row,
    selection: Selection<'a>,
    type_label: &'a dyn Fn(&TypeKey) -> String,
}

impl Sections<'_> {
    /// The selected rows, each with the label of its path.
    fn paths(&self) -> Vec<(String, &Row)> {
        list(trails(self.selection.walk().into_iter()).map(|(path, row)| (path_label(&path), row)))
    }

    fn tables(&self, section: Section) -> Result<Vec<Table>, Lack> {
        let (report, peak) = (self.report, self.report.peak().ok_or("no peak was recorded"));
        let no_heap = "the heap was not counted: make regionscope::Heap the global allocator";
        let no_types = "no types were counted: record with REGIONSCOPE=types";
        let no_statistics = "no statistics were attached";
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
            Section::Statistics if report.statistics.is_empty() => return Err(no_statistics),
            Section::Statistics => statistics_tables(report.statistics()).0,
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
        lines.insert(0, sentence.to_string());
        lines
    };
    let paragraphs = found.chunk_by(|a, b| topic(a) == topic(b));
    list(paragraphs.map(|it| paragraph(list(it.iter().flat_map(lines)))))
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
