//! What every output must tell its reader, as sentences.

use super::memory::Memory;
use super::numbers::size;
use crate::model::name::Escaped;
use crate::model::report::run;
use crate::model::run::Process;
use crate::{Mark, Report};

/// How a report is incomplete, or mixes what cannot be compared.
pub fn notices(report: &Report) -> Vec<String> {
    let notices = run(report).notices;
    let workers = match notices.workers_out {
        0 => None,
        1 => Some("1 worker was still out, so its unfinished work is missing.".into()),
        count => {
            Some(format!("{count} workers were still out, so their unfinished work is missing."))
        }
    };
    let memory =
        notices.out_of_memory.then(|| "Memory ran out, so the profile dropped some detail.".into());
    let clock = notices.no_clock.then(|| "The target has no clock, so there are no times.".into());
    let mixed = mixed_targets(&[report]).map(|targets| format!("It mixes {targets}."));
    let total = report.total_row();
    let twice = (total.heap().is_some() && total.all_marks().contains(Mark::LowerBound)).then(|| {
        "If a foreign arena takes its memory from the heap, as a Bump does, totals count it twice."
            .into()
    });
    let partial = notices.partial_heap.then(|| {
        "Some of the merged runs did not count the heap, so its figures are too low.".into()
    });
    [workers, memory, clock, mixed, partial, twice].into_iter().flatten().collect()
}

/// Why comparing two reports may mislead.
pub fn diff_warnings(old: &Report, new: &Report) -> Vec<String> {
    let own = |side: &str, report| {
        Vec::from_iter(notices(report).iter().map(|notice| format!("{side}: {notice}")))
    };
    let mut warnings = [own("The baseline", old), own("The new report", new)].concat();
    warnings.extend(
        mixed_targets(&[old, new]).map(|targets| format!("The reports come from {targets}.")),
    );
    warnings.extend(missing(old, new).filter(|_| !old.rows().is_empty()).map(String::from));
    if lacks_heap(old) && new.total_row().heap().is_some() {
        warnings.push("The baseline has no heap figures, so the heap is not compared.".into());
    }
    warnings
}

/// What a new report lacks that a gate needs, with the likely cause.
pub fn missing(old: &Report, new: &Report) -> Option<&'static str> {
    if new.rows().is_empty() {
        Some(
            "The new report has no rows. Was profiling off? Check REGIONSCOPE and the feature `profile`.",
        )
    } else if old.total_row().heap().is_some() && new.total_row().heap().is_none() {
        Some("The new report has no heap figures. Is `Heap` still the global allocator?")
    } else if old.process_peak().is_some() && new.process_peak().is_none() {
        Some("The new report has no peak for the process. Did a `ProcessProfile` record it?")
    } else {
        None
    }
}

fn mixed_targets(reports: &[&Report]) -> Option<String> {
    let mut targets = Vec::from_iter(reports.iter().flat_map(|report| &run(report).targets));
    targets.sort();
    targets.dedup();
    (targets.first()?.pointer_width != targets.last()?.pointer_width).then(|| {
        let names = Vec::from_iter(targets.iter().map(|target| target.to_string())).join(", ");
        format!("targets with different pointer widths ({names}), whose sizes are not comparable")
    })
}

/// Whose peak the total shows, if a reader could take it for that of the whole program.
pub fn peak_note(report: &Report) -> Option<String> {
    let (total, run) = (report.total_row(), run(report));
    let whose = match Memory::shown(total) {
        _ if run.process.is_some() => "one thread's",
        [Memory::Heap] => "one thread's",
        [_, _] => "one thread's (heap) or one family's (regions)",
        _ if run.notices.several_families => "one family's",
        _ => return None,
    };
    let highest = total.peak().max(total.heap().unwrap_or_default().peak());
    let cause = if report.process_peak().is_some_and(|peak| highest > peak) {
        " It is higher, since a thread's peaks include bytes that other threads have freed."
    } else {
        ""
    };
    Some(format!("The total's peak is {whose}, not the whole process's.{cause}"))
}

/// The process's peak with the pass that was running, and what it held at the end.
pub fn process_note(report: &Report) -> Option<String> {
    let process = run(report).process.as_ref()?;
    let beside = |resident: Option<u64>| {
        resident.map(|bytes| format!(" ({} resident)", size(bytes))).unwrap_or_default()
    };
    let peak = size(process.peak) + &beside(process.peak_resident);
    let live = size(process.live) + &beside(process.resident);
    let (pass, unit) = (in_pass(process), in_unit(process.unit.as_deref()));
    let who = if lacks_heap(report) { "Not counting the heap, the" } else { "The" };
    Some(format!(
        "{who} process peaked at {peak}{pass}{unit}. It held {live} when the report was taken."
    ))
}

/// Whether the program ran without `Heap`. A report with no rows does not tell.
pub fn lacks_heap(report: &Report) -> bool {
    !report.rows().is_empty() && report.total_row().heap().is_none()
}

/// It is empty if nothing was allocated, since no pass then has the peak.
fn in_pass(process: &Process) -> String {
    if process.path.is_empty() { String::new() } else { format!(" in {}", process.label()) }
}

pub(super) fn in_unit(unit: Option<&str>) -> String {
    unit.map(|unit| format!(", on the unit {}", Escaped(unit))).unwrap_or_default()
}
