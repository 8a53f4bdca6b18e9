//! How the process's memory adds up, and how to record what the report lacks.

use crate::analysis::notices::lacks_heap;
use crate::analysis::numbers::{share, size};
use crate::analysis::sentence::Sentence;
use crate::model::{report::run, run::Notice};
use crate::{Report, RowKind};

/// What to do about sites that have no lines.
pub(crate) const NO_LINE_TABLES: &str = "The build has no line tables: for lines, set \
    `debug = \"line-tables-only\"` in its Cargo profile, and do not strip it.";

pub(super) fn accounts(report: &Report) -> Vec<Sentence> {
    let footprint = run(report).footprint;
    let cgroup = footprint.cgroup.map(|group| {
        let (most, part) = (size(group.most_used), share(group.most_used, group.limit));
        format!(
            "The process's cgroup used at most {most}, {part} of its limit of {}.",
            size(group.limit)
        )
    });
    [super::resident::account(report), cgroup].into_iter().flatten().map(Sentence::new).collect()
}

/// Whether stacks were sampled, and no frame has a line. In a stripped program they have no frames.
///
/// It is false if a notice gives another cause, such as split debug info that was not found.
pub(crate) fn lacks_lines(report: &Report) -> bool {
    let explains =
        |it: &Notice| matches!(it, Notice::Text(text) if text.starts_with("Lines are missing"));
    if run(report).notices.iter().any(explains) {
        return false;
    }
    let mut stacks = report.walk().flat_map(|(_, row)| row.figures.sites.iter()).peekable();
    stacks.peek().is_some() && stacks.flat_map(|(stack, _)| stack).all(|at| at.line.is_none())
}

pub(super) fn hints(report: &Report) -> Vec<Sentence> {
    let has_passes = report.rows().iter().any(|row| row.kind() == RowKind::Pass);
    // A run that was cut short may not have reached its passes or units.
    let is_whole = !report.is_cut_short();
    let hints = [
        (
            is_whole && !has_passes,
            "Name the program's passes: start each with `let _pass = regionscope::pass(\"name\");`.",
        ),
        (lacks_heap(report), "To count the heap, make `regionscope::Heap` the global allocator."),
        (
            report.process_peak().is_none(),
            "For the peak of the whole process, record with a `ProcessProfile`.",
        ),
        (
            run(report).site_interval.is_none(),
            "For source lines, build with the feature `sites` and record with `REGIONSCOPE=sites`.",
        ),
        (lacks_lines(report), NO_LINE_TABLES),
        (
            is_whole && has_passes && report.walk().all(|(_, row)| row.figures.growth.is_empty()),
            "To see how passes grow, give each unit a size with `unit(name, size)`.",
        ),
    ];
    hints.into_iter().filter(|&(applies, _)| applies).map(|(_, it)| Sentence::new(it)).collect()
}
