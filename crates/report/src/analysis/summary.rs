//! A few sentences that say where to look.

use std::cmp::Reverse;

use super::memory::Memory;
use super::notices::{in_unit, lacks_heap, process_note};
use super::numbers::{exponent, share, size};
use crate::model::keys::path_label;
use crate::model::name::{Escaped, NESTED};
use crate::model::report::run;
use crate::model::tree::paths;
use crate::model::trend::Fit;
use crate::{Report, Row, RowKind};

/// What to do about sites that have no lines.
pub const NO_LINE_TABLES: &str = "The build has no line tables: for lines, set debug = \"line-tables-only\" in its Cargo profile, and do not strip it.";

/// The sentences of the summary, in the order in which they matter.
pub fn summary(report: &Report) -> Vec<String> {
    if report.rows().is_empty() {
        return vec!["The report has no rows. Was profiling off?".into()];
    }
    let found = [peak(report), largest(report)].into_iter().flatten().chain(growth_notes(report));
    found
        .chain([outside(report), unaccounted(report)].into_iter().flatten())
        .chain(advice(report))
        .collect()
}

fn peak(report: &Report) -> Option<String> {
    process_note(report).or_else(|| {
        let peak = report.peak()?;
        let (live, pass, unit) = (size(peak.live()), path_label(peak.path()), in_unit(peak.unit()));
        Some(format!("One family of regions peaked at {live} in {pass}{unit}."))
    })
}

/// By self bytes, since otherwise the outermost pass would always be the largest.
fn largest(report: &Report) -> Option<String> {
    let passes = paths(report.walk(), NESTED).filter(|(_, row)| row.kind() == RowKind::Pass);
    let (path, row) = passes.min_by_key(|(_, row)| Reverse(row.self_allocated()))?;
    let own = Some(row.self_allocated()).filter(|&bytes| bytes > 0)?;
    let part = share(own, report.total_row().allocated());
    let mut text =
        format!("The largest pass is {path}, which itself allocated {} ({part}).", size(own));
    let units = [(Memory::Heap, "on the heap"), (Memory::Regions, "in regions")];
    let units =
        units.iter().filter_map(|(memory, place)| Some((*memory.worst_units(row).first()?, place)));
    if let Some(((unit, bytes), place)) = units.max_by_key(|((_, bytes), _)| *bytes) {
        let nested = if row.allocated() > own { ", nested passes included" } else { "" };
        text += &format!(
            " Its worst unit is {}, with {} {place} in one call{nested}.",
            Escaped(unit),
            size(bytes)
        );
    }
    if let Some(site) = row.sites().iter().find(|site| site.place().is_some()) {
        let about = if run(report).site_interval == Some(1) { "" } else { "about " };
        // One sample may stand for more bytes than a small pass has.
        let bytes = size(site.bytes().min(own));
        text += &format!(" Its largest line is {site}, with {about}{bytes}.");
    }
    Some(text)
}

/// A sentence for each of the few largest passes that grow faster than their input.
pub fn growth_notes(report: &Report) -> Vec<String> {
    const SHOWN: usize = 3;
    fn steep(row: &Row) -> Option<Fit<'_>> {
        row.figures.growth.fit().filter(|fit| fit.is_steep)
    }
    // A pass is named only if no pass nested in it explains most of its bytes.
    fn cause(row: &Row) -> Option<Fit<'_>> {
        let mut nested = row.children().iter().filter_map(steep);
        steep(row).filter(|fit| !nested.any(|inner| inner.worst.bytes > fit.worst.bytes / 2))
    }
    if report.total_row().marks().next().is_none() {
        return Vec::new();
    }
    let causes = paths(report.walk(), NESTED).filter_map(|(path, row)| Some((path, cause(row)?)));
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, fit)| Reverse(fit.tenfold()));
    let notes = causes.iter().take(SHOWN).map(|(path, fit)| {
        format!(
            "The pass {path} grows as size^{}: the unit {}, of size {}, took {}, and one ten times \
             that size would take about {}.",
            exponent(fit.exponent),
            Escaped(&fit.worst.name),
            fit.worst.size,
            size(fit.worst.bytes),
            size(fit.tenfold()),
        )
    });
    let more = (causes.len() > SHOWN)
        .then(|| format!("The view `growth` lists {} more.", causes.len() - SHOWN));
    notes.chain(more).collect()
}

fn outside(report: &Report) -> Option<String> {
    let bytes = report.rows().iter().find(|row| row.kind() == RowKind::Outside)?.allocated();
    let part = share(bytes, report.total_row().allocated());
    (bytes > 0).then(|| format!("Outside any pass, {} ({part}) was allocated.", size(bytes)))
}

fn unaccounted(report: &Report) -> Option<String> {
    let process = run(report).footprint;
    let resident = process.peak_resident?;
    let heap = if lacks_heap(report) { "the heap, " } else { "" };
    Some(match resident.checked_sub(report.process_peak()?) {
        Some(rest) => format!(
            "Of the {} that was resident at most, {} ({}) is not accounted for. That includes \
             {heap}code, stacks, mapped files, C libraries and what allocators keep spare.",
            size(resident),
            size(rest),
            share(rest, resident),
        ),
        None => format!(
            "At most {} was resident, so some of the peak was never touched or was paged out.",
            size(resident)
        ),
    })
}

/// Whether stacks were sampled, and no site has a line. In a stripped program they have no frames.
pub fn lacks_lines(report: &Report) -> bool {
    let stacks = report.walk().flat_map(|(_, row)| row.figures.sites.iter());
    let mut lines = stacks.map(|(stack, _)| stack.first().and_then(|site| site.line)).peekable();
    lines.peek().is_some() && lines.all(|line| line.is_none())
}

/// How to record what is missing.
fn advice(report: &Report) -> impl Iterator<Item = String> {
    let has_sizes = report.walk().any(|(_, row)| !row.figures.growth.is_empty());
    let advice = [
        (
            lacks_heap(report),
            "The heap was not counted: make regionscope::Heap the global allocator.",
        ),
        (
            report.process_peak().is_none(),
            "For the peak of the whole process, record with a ProcessProfile.",
        ),
        (
            run(report).site_interval.is_none(),
            "For source lines, build with the feature `sites` and record with REGIONSCOPE=sites.",
        ),
        (lacks_lines(report), NO_LINE_TABLES),
        (
            !has_sizes,
            "To see how passes grow, give each unit a size with regionscope::unit(name, size).",
        ),
    ];
    advice.into_iter().filter(|&(applies, _)| applies).map(|(_, text)| text.into())
}
