//! Who held the memory at the peak and at the end, and who allocated most.

use super::finding::{Finding, Topic};
use super::ranking::{Measure, Ranking};
use super::resident::differs_much;
use super::units::worst_unit;
use crate::analysis::notices::lacks_heap;
use crate::analysis::numbers::{share, size};
use crate::analysis::sentence::{Part, Sentence};
use crate::model::peak::Extent;
use crate::model::report::run;
use crate::{Report, Row, Site};

const AT_PEAK: Measure = Measure {
    of_row: |row| row.figures.self_held.unwrap_or_default().at_peak,
    of_line: |line| line.figures.held_at_peak.bytes,
};
const AT_END: Measure = Measure {
    of_row: |row| row.figures.self_held.unwrap_or_default().at_end,
    of_line: |line| line.figures.held_at_end.bytes,
};
const ALLOCATED: Measure = Measure { of_row: Row::self_allocated, of_line: Site::bytes };

pub(super) fn at_peak(ranking: &Ranking<'_>) -> Vec<Finding> {
    let (report, run) = (ranking.report, run(ranking.report));
    let Some(peak) = report.peak() else { return Vec::new() };
    let who = match peak.extent {
        Extent::Family => "One family of regions",
        _ if lacks_heap(report) => "Not counting the heap, live bytes",
        Extent::Profile => "The bytes that the profile saw",
        Extent::Process if differs_much(report) => "The counted bytes",
        Extent::Process => "The process",
    };
    let held = report.total_row().held_at_peak().unwrap_or(0);
    let mut text = format!("{who} peaked at {}", size(peak.live()));
    if let Some(resident) =
        report.total_row().figures.resident_peak.filter(|_| !differs_much(report))
    {
        text += &format!(" of counted bytes and {} of resident memory", size(resident));
    }
    if run.runs > 1 {
        text += &format!(" in the highest of {} merged runs", run.runs);
    }
    if held > 0 {
        if run.runs > 1 {
            text += &format!(". Their peaks add up to {}", size(held));
        }
        text += &format!(". The largest holders{}:", within(run.margin.at_peak));
    } else {
        text += ".";
    }
    let items = ranking.items(AT_PEAK, held, 3, 5);
    let mut found = vec![Finding { topic: Topic::Peak, sentence: Sentence::new(text), items }];

    // A unit is worth naming here only if it could explain much of what its pass held.
    let holder = ranking.largest_row(AT_PEAK);
    let unit = holder.and_then(|row| worst_unit(ranking, row, (AT_PEAK.of_row)(row) / 2));
    // Without holders, the pass that was running is the only lead.
    let running = (held == 0 && !peak.path.is_empty()).then(|| {
        let sentence = Sentence::new("The last request before the peak came from ");
        sentence.then(Part::Pass(peak.path.clone())).on_unit(peak.unit()).text(".")
    });
    found.extend(unit.into_iter().chain(running).map(|it| Finding::new(Topic::Peak, it)));
    found
}

/// Nothing is said of a trifle.
pub(super) fn at_end(ranking: &Ranking<'_>) -> Option<Finding> {
    let (report, total) = (ranking.report, ranking.report.total_row());
    let held = total.held_at_end().or(report.process_live())?;
    let peak = total.held_at_peak().unwrap_or(0);
    if held <= peak / 100 {
        return None;
    }
    // The holders of a run that ended at its peak have just been listed.
    let items =
        if held >= peak - peak / 50 { Vec::new() } else { ranking.items(AT_END, held, 2, 3) };
    let margin = within(run(report).margin.at_end);
    let ending =
        if items.is_empty() { ".".into() } else { format!(". The largest holders{margin}:") };
    let text = format!("When the report was taken, {} was still held{ending}", size(held));
    Some(Finding { topic: Topic::End, sentence: Sentence::new(text), items })
}

pub(super) fn churn(ranking: &Ranking<'_>) -> Vec<Finding> {
    let total = ranking.report.total_row();
    let Some(largest) = ranking.largest_row(ALLOCATED) else { return Vec::new() };
    // If nearly all of it was live at the peak, the holders have said who asked for it.
    if total.held_at_peak() >= Some(total.allocated() - total.allocated() / 10) {
        return Vec::new();
    }
    let (items, all) = (ranking.items(ALLOCATED, total.allocated(), 3, 3), size(total.allocated()));
    let sentence = Sentence::new(format!(
        "In all, {all} was allocated, freed since or not. These asked for most:"
    ));
    let is_said = ranking.largest_row(AT_PEAK).is_some_and(|holder| {
        std::ptr::eq(holder, largest)
            && worst_unit(ranking, holder, (AT_PEAK.of_row)(holder) / 2).is_some()
    });
    let unit = worst_unit(ranking, largest, 0).filter(|_| !is_said);
    let unit = unit.map(|sentence| Finding::new(Topic::Churn, sentence));
    [Finding { topic: Topic::Churn, sentence, items }].into_iter().chain(unit).collect()
}

/// Says so if a tenth of all bytes could be given to no pass, for want of a leader to follow.
pub(super) fn unfollowed(report: &Report) -> Option<Finding> {
    let (bytes, all) = (run(report).unfollowed, report.total_row().allocated());
    let text = format!(
        "{} ({}) was allocated on other threads while no pass was open that they could be working \
         for. Name the driver's passes with `regionscope::phase`, or give the work a `Context`.",
        size(bytes),
        share(bytes, all)
    );
    (bytes > all / 10).then(|| Finding::new(Topic::Advice, Sentence::new(text)))
}

fn within(margin: u64) -> String {
    if margin == 0 { String::new() } else { format!(" (each pass to within {})", size(margin)) }
}
