//! Resident memory: who raised it, and why it differs from what the profile counted.

use super::{Summary, Topic};
use crate::analysis::{Part, Sentence, count, lacks_heap, share, size};
use crate::model::{Cgroup, Footprint, Report, Row, RowKind, list, run, sum};

/// The two peaks differ by much if that is by this many bytes, and by this part of the larger.
const LEAST_GAP: u64 = 8 << 20;
const PARTS: u64 = 4;

/// Common allocators spend about this much on a block, and give none less than twice as much.
const BLOCK_COST: u64 = 16;
/// A row with more calls than this may have had many that were too short to read.
const MANY_CALLS: u64 = 100;

/// A row's own rise, apart from mapped files.
fn rise(row: &Row) -> u64 {
    row.own_part(Row::rise_without_files).unwrap_or(0)
}

/// The resident peak without mapped files and what the profiler took, and the peak of counted bytes.
fn peaks(report: &Report) -> (u64, u64) {
    let Footprint { mapped, profiler, earlier_symbols, .. } = run(report).footprint;
    let known = sum([mapped, profiler.unwrap_or(0)]);
    let resident = report.resident_peak().unwrap_or(0).saturating_sub(known);
    let counted = report.process_peak().unwrap_or(0);
    // Reading symbols may have come at another moment, so it only explains a gap, and never makes one.
    (resident.saturating_sub(earlier_symbols).max(counted.min(resident)), counted)
}

/// Whether the counted bytes alone would give a wrong picture of the process.
pub(crate) fn differs_much(report: &Report) -> bool {
    let is_read = report.total_row().figures.resident_peak.is_some();
    let (resident, counted) = peaks(report);
    is_read && resident.abs_diff(counted) > LEAST_GAP.max(resident.max(counted) / PARTS)
}

impl Summary<'_> {
    /// What the summary leads with when the two peaks differ by much.
    pub(super) fn raisers(&mut self) {
        let Self { report, run, .. } = *self;
        let (resident, counted) = peaks(report);
        let Some(peak) = report.resident_peak().filter(|_| differs_much(report)) else { return };
        let mut text = format!("Resident memory peaked at {}", size(peak));
        text.extend((run.runs > 1).then(|| format!(" in the highest of {} merged runs", run.runs)));
        text += &match counted < resident {
            true => format!(", and the profile counted at most {} of it.", size(counted)),
            false => format!(", though the profile counted {}.", size(counted)),
        };
        let all = sum(report.all_rows().map(rise));
        let rows = self.rows(&rise, all, 5);
        let first = rows.first().map(|it| it.0);
        text.extend(first.map(|_| " Apart from mapped files, these raised it most:"));
        let items = rows.iter().map(|&(row, bytes)| self.item(Some(row), None, bytes, all));
        self.list(Topic::Resident, text, list(items));
        let untouched = "Most likely some large blocks were reserved and never touched. They take only \
                         addresses, so shrinking them would save little.";
        let cause = resident.checked_sub(counted).map(|gap| cause(report, first, gap));
        let text = cause.map_or(untouched.into(), |it| format!("The likely cause is {it}."));
        self.say(Topic::Resident, Some(text));

        // The row that raised most may only stand for others.
        let Some(row) = first else { return };
        let is_outside = row.kind() == RowKind::Outside;
        let inner = if is_outside { report.rows() } else { row.children() };
        if is_outside && run.unfollowed > 0 {
            let text = "Only the thread that started the profile, or one in a `phase`, gives a rise to its passes.";
            self.say(Topic::Resident, Some(text));
        } else if inner.iter().any(|row| row.calls() > MANY_CALLS) {
            let text = "Short calls are seldom read, so the rise of @ may belong to the passes that ran inside it.";
            self.say(Topic::Resident, Some(Sentence::new(text, &[Part::Pass(self.path(row))])));
        }
    }

    /// How the process's memory adds up.
    pub(super) fn accounts(&mut self) {
        self.say(Topic::Accounts, account(self.report));
        if let Some(Cgroup { limit, most_used }) = self.run.footprint.cgroup {
            let (most, part, limit) = (size(most_used), share(most_used, limit), size(limit));
            let text = format!("used at most {most}, {part} of its limit of {limit}");
            self.say(Topic::Accounts, Some(format!("The process's cgroup {text}.")));
        }
    }
}

/// The likeliest reason why `gap` more bytes were resident than were counted, and the next step.
fn cause(report: &Report, first: Option<&Row>, gap: u64) -> String {
    let Footprint { stack, cached, .. } = run(report).footprint;
    let blocks = || report.all_rows().filter_map(live_blocks);
    let uncounted = if run(report).counts_malloc {
        "memory that is mapped directly, or stacks"
    } else {
        "a C or C++ library, memory that is mapped directly, or stacks. On Linux, add \
         `regionscope::count_malloc!();` to the program to count `malloc` by pass and line"
    };
    if stack >= gap / 2 {
        "a deep recursion on the main thread's stack. Bound its depth, or make it a loop".into()
    } else if cached >= gap / 2 {
        "the pool's cache of segments. `PoolProvider.set_cache_limit` bounds it".into()
    } else if lacks_heap(report) {
        "the heap. To count it, make `regionscope::Heap` the global allocator".into()
    } else if sum(blocks().map(|it| it.1)) >= gap / 2 {
        let blocks = count(sum(blocks().map(|it| it.0)));
        format!(
            "about {blocks} small blocks, each of which costs the allocator {BLOCK_COST} bytes or more \
             beside its size. Keep them in one vector, or in a region"
        )
    } else if unused_segments(report) >= gap / 2 {
        "segments that regions had not filled. The section `waste` has them".into()
    } else if first.is_some_and(|row| row.peak() >= rise(row) / 3) {
        format!(
            "the allocator, which may hold both copies of a buffer that grows, and keeps freed blocks. \
             Reserve large buffers at their full size. Otherwise it is {uncounted}"
        )
    } else {
        uncounted.into()
    }
}

/// About how many heap blocks a row held at the peak, and what they cost beside their sizes.
fn live_blocks(row: &Row) -> Option<(u64, u64)> {
    let (heap, held) = (row.figures.heap?, row.figures.self_held?);
    let mean = heap.self_allocated.checked_div(heap.self_requests?)?;
    let blocks = held.at_peak.min(heap.self_allocated) / mean.max(1);
    Some((blocks, blocks.saturating_mul((2 * BLOCK_COST).saturating_sub(mean).max(BLOCK_COST))))
}

fn unused_segments(report: &Report) -> u64 {
    let waste = report.peak().and_then(|peak| peak.waste()).unwrap_or_default();
    waste.segment_bytes().saturating_sub(waste.allocated)
}

/// How the resident peak adds up. The parts had their most at moments of their own.
fn account(report: &Report) -> Option<String> {
    let (resident, counted) = report.resident_peak().zip(report.process_peak())?;
    let (all, seen, gap) = (size(resident), size(counted), size(resident.abs_diff(counted)));
    let untouched =
        format!("At least {gap} of the counted bytes was never touched, or was paged out.");
    let Some(mut rest) = resident.checked_sub(counted) else { return Some(untouched) };
    let mut text = format!("Of the resident peak of {all}, counted bytes were up to {seen}");
    let footprint = run(report).footprint;
    // What is known to be resident without being counted, with the words for each part.
    let known_parts = [
        (footprint.mapped, "code and mapped files"),
        (footprint.stack, "the main thread's stack"),
        (footprint.cached, "the pool's cache"),
        (unused_segments(report), "segments not yet used"),
        (footprint.profiler.unwrap_or(0), "the profiler's tables"),
        (footprint.earlier_symbols, "reading symbols for saves on the way"),
    ];
    for &(bytes, what) in known_parts.iter().filter(|part| part.0 > resident / 10_000) {
        text += &format!(", {what} {}", size(bytes));
        rest = rest.saturating_sub(bytes);
    }
    let heap = if lacks_heap(report) { "the heap, " } else { "" };
    let files = if footprint.mapped == 0 { "code, mapped files, " } else { "" };
    let libraries = if run(report).counts_malloc { "" } else { "C libraries, " };
    let others = format!("{heap}{files}{libraries}stacks and what allocators keep spare");
    text.extend((rest > 0).then(|| format!(". The other {} is {others}", size(rest))));
    Some(text + ".")
}
