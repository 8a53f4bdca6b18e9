//! Resident memory: who raised it, and why it differs from what the profile counted.

use super::finding::{Finding, Item, Topic};
use super::ranking::{Measure, Ranking};
use crate::analysis::notices::lacks_heap;
use crate::analysis::numbers::{count, size};
use crate::analysis::sentence::{Part, Sentence};
use crate::model::arithmetic::sum;
use crate::model::report::run;
use crate::{Report, Row, RowKind};

/// The two peaks differ by much if that is by this many bytes, and by this part of the larger.
const LEAST_GAP: u64 = 8 << 20;
const PARTS: u64 = 4;

/// Common allocators spend about this much on a block, and give none less than twice as much.
const BLOCK_COST: u64 = 16;
/// A row with more calls than this may have had many that were too short to read.
const MANY_CALLS: u64 = 100;

const RISE: Measure = Measure {
    of_row: |row| {
        let mapped = row.own_part(|row| row.figures.mapped_rise).unwrap_or(0);
        row.own_part(Row::resident_rise).unwrap_or(0).saturating_sub(mapped)
    },
    of_line: |_| 0,
};

/// The resident peak without mapped files and what the profiler took, and the peak of counted bytes.
fn peaks(report: &Report) -> Option<(u64, u64)> {
    let [mapped, _, _, tables, symbols] = known_parts(report).map(|part| part.0);
    let (resident, counted) = (report.resident_peak()?, report.process_peak().unwrap_or(0));
    // Reading symbols may have come at another moment, so it only explains a gap, and never makes one.
    let resident = resident.saturating_sub(sum([mapped, tables]));
    Some((resident.saturating_sub(symbols).max(counted.min(resident)), counted))
}

/// Whether the counted bytes alone would give a wrong picture of the process.
pub(crate) fn differs_much(report: &Report) -> bool {
    let is_much = |(resident, counted): (u64, u64)| {
        resident.abs_diff(counted) > LEAST_GAP.max(resident.max(counted) / PARTS)
    };
    report.total_row().resident_rise().is_some() && peaks(report).is_some_and(is_much)
}

/// What the summary leads with when the two peaks differ by much.
pub(super) fn raisers(ranking: &Ranking<'_>) -> Vec<Finding> {
    let report = ranking.report;
    let Some((resident, counted)) = peaks(report).filter(|_| differs_much(report)) else {
        return Vec::new();
    };
    let mut text =
        format!("Resident memory peaked at {}", size(report.resident_peak().unwrap_or(0)));
    if run(report).runs > 1 {
        text += &format!(" in the highest of {} merged runs", run(report).runs);
    }
    text += &match counted < resident {
        true => format!(", and the profile counted at most {} of it.", size(counted)),
        false => format!(", though the profile counted {}.", size(counted)),
    };
    let all = sum(report.walk().map(|(_, row)| (RISE.of_row)(row)));
    // Only a row's counted bytes can be told from those of other threads.
    let items = ranking.items(RISE, all, 5, 0).into_iter().map(|it| Item { adopted: 0.0, ..it });
    let items = Vec::from_iter(items);
    if !items.is_empty() {
        text += " Apart from mapped files, these raised it most:";
    }
    let first = ranking.largest_row(RISE);
    let cause = match resident.checked_sub(counted) {
        Some(gap) => cause(ranking, first, gap),
        None => Sentence::new(
            "Most likely some large blocks were reserved and never touched. They take only addresses, \
             so shrinking them would save little.",
        ),
    };
    let caveat = first.and_then(|row| caveat(ranking, row));
    let more = [cause].into_iter().chain(caveat).map(|it| Finding::new(Topic::Resident, it));
    let lead = Finding { topic: Topic::Resident, sentence: Sentence::new(text), items };
    [lead].into_iter().chain(more).collect()
}

/// The likeliest reason why `gap` more bytes were resident than were counted, and the next step.
fn cause(ranking: &Ranking<'_>, first: Option<&Row>, gap: u64) -> Sentence {
    let report = ranking.report;
    let [_, cache, unused, ..] = known_parts(report).map(|part| part.0);
    let blocks = sum(report.walk().map(|(_, row)| live_blocks(row).0));
    let explains = |bytes: u64| bytes >= gap / 2;
    let uncounted = if run(report).counts_malloc {
        "memory that is mapped directly, or stacks"
    } else {
        "a C or C++ library, or memory that is mapped directly. On Linux, add \
         `regionscope::count_malloc!();` to the program to count `malloc` by pass and line"
    };
    Sentence::new(if explains(cache) {
        "The likely cause is the pool's cache of segments. `PoolProvider.set_cache_limit` bounds it."
            .into()
    } else if lacks_heap(report) {
        "The likely cause is the heap. To count it, make `regionscope::Heap` the global allocator."
            .into()
    } else if explains(sum(report.walk().map(|(_, row)| live_blocks(row).1))) {
        format!(
            "The likely cause is about {} small blocks, each of which costs the allocator {BLOCK_COST} \
             bytes or more beside its size. Keep them in one vector, or in a region.",
            count(blocks)
        )
    } else if explains(unused) {
        "The likely cause is segments that regions had not filled. The section `waste` has them."
            .into()
    } else if first.is_some_and(|row| row.peak() >= (RISE.of_row)(row) / 3) {
        format!(
            "The likely cause is the allocator, which may hold both copies of a buffer that grows, and \
             keeps freed blocks. Reserve large buffers at their full size. Otherwise it is {uncounted}."
        )
    } else {
        format!("The likely cause is {uncounted}.")
    })
}

/// About how many heap blocks a row held at the peak, and what they cost beside their sizes.
fn live_blocks(row: &Row) -> (u64, u64) {
    let (Some(heap), Some(held)) = (row.figures.heap, row.figures.self_held) else { return (0, 0) };
    let Some(mean) = heap.self_allocated.checked_div(heap.self_requests.unwrap_or(0)) else {
        return (0, 0);
    };
    let blocks = held.at_peak.min(heap.self_allocated) / mean.max(1);
    (blocks, blocks.saturating_mul((2 * BLOCK_COST).saturating_sub(mean).max(BLOCK_COST)))
}

/// Says so if the row that raised most may only stand for others.
fn caveat(ranking: &Ranking<'_>, row: &Row) -> Option<Sentence> {
    let is_outside = row.kind() == RowKind::Outside;
    let inner = if is_outside { ranking.report.rows() } else { row.children() };
    if is_outside && run(ranking.report).unfollowed > 0 {
        return Some(Sentence::new(
            "Only the thread that started the profile, or one in a `phase`, gives a rise to its passes.",
        ));
    }
    inner.iter().any(|row| row.calls() > MANY_CALLS).then(|| {
        Sentence::new("Short calls are seldom read, so the rise of ")
            .then(Part::Pass(ranking.path(row)))
            .text(" may belong to the passes that ran inside it.")
    })
}

/// What is known to be resident without being counted, with the words for each part.
fn known_parts(report: &Report) -> [(u64, &'static str); 5] {
    let footprint = run(report).footprint;
    let waste = report.peak().and_then(|peak| peak.waste()).unwrap_or_default();
    [
        (footprint.mapped, "code and mapped files"),
        (footprint.cached, "the pool's cache"),
        (waste.segment_bytes().saturating_sub(waste.allocated), "segments not yet used"),
        (footprint.profiler.unwrap_or(0), "the profiler's tables"),
        (footprint.earlier_symbols, "reading symbols for saves on the way"),
    ]
}

/// How the resident peak adds up. The parts had their most at moments of their own.
pub(super) fn account(report: &Report) -> Option<String> {
    let (resident, counted) = report.resident_peak().zip(report.process_peak())?;
    let start = format!("Of the resident peak of {}", size(resident));
    let Some(gap) = resident.checked_sub(counted) else {
        let more = size(counted - resident);
        return Some(format!(
            "At least {more} of the counted bytes was never touched, or was paged out."
        ));
    };
    let (mut text, mut rest) =
        (format!("{start}, counted bytes were up to {}", size(counted)), gap);
    for (bytes, what) in known_parts(report).into_iter().filter(|part| part.0 > resident / 10_000) {
        text += &format!(", {what} {}", size(bytes));
        rest = rest.saturating_sub(bytes);
    }
    if rest == 0 {
        return Some(text + ".");
    }
    let heap = if lacks_heap(report) { "the heap, " } else { "" };
    let files = if run(report).footprint.mapped == 0 { "code, mapped files, " } else { "" };
    let libraries = if run(report).counts_malloc { "" } else { "C libraries, " };
    Some(format!(
        "{text}. The other {} is {heap}{files}{libraries}stacks and what allocators keep spare.",
        size(rest)
    ))
}
