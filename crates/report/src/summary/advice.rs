//! Changes that would save requests or bytes. Nothing is said where the saving would not matter.

use std::cmp::Reverse;

use super::finding::{Finding, Item, Topic};
use super::ranking::{Measure, Ranking, largest};
use crate::analysis::numbers::{count, share, size};
use crate::analysis::sentence::{Part, Sentence};
use crate::model::arithmetic::sum;
use crate::model::order::Order;
use crate::{RegionKey, Row, RowKind, Site, Waste};

/// The largest mean size of blocks whose cost lies in asking for them, not in filling them.
const SMALL_BLOCK: u64 = 1024;
/// A saving matters if it is one part in this many of the heap's requests, or of the peak, and is
/// at least as large as one of the next two.
const PARTS: u64 = 20;
const FEWEST_REQUESTS: u64 = 10_000;
const FEWEST_BYTES: u64 = 256 << 10;
/// How many lines a piece of advice lists, and how many regions are named.
const SHOWN: usize = 3;

/// The lines that make many small heap blocks which die with their pass.
pub(super) fn small_blocks(ranking: &Ranking<'_>) -> Vec<Finding> {
    let total = ranking.report.total_row();
    let Some(requests) = total.heap().and_then(|heap| heap.requests()) else { return Vec::new() };
    let candidates = ranking.lines_by_row.iter().filter(|(row, line)| {
        let blocks = line.figures.temporary;
        row.kind() == RowKind::Pass
            && line.frame().is_some()
            && blocks.bytes / SMALL_BLOCK <= blocks.count
    });
    // A region frees nothing until it is reset, so it must not be given what would raise the peak much.
    let (fitting, too_much): (Vec<_>, Vec<_>) =
        candidates.partition(|(row, line)| in_largest_call(row, line) <= total.peak() / 4);
    let advise = |lines: Vec<&(&Row, Site)>, remedy: &dyn Fn(String) -> String| {
        let lines = lines.into_iter().map(|it| (it, it.1.figures.temporary.count));
        let lines = Vec::from_iter(largest(lines, requests, SHOWN));
        let saved = sum(lines.iter().map(|&(_, count)| count)).min(requests);
        if saved < FEWEST_REQUESTS.max(requests / PARTS) {
            return None;
        }
        let kept = sum(lines.iter().map(|((row, line), _)| in_largest_call(row, line)));
        let sentence = Sentence::new(format!(
            "Many small heap blocks die with their pass. {} That would save about {} requests ({} \
             of the heap's) at:",
            remedy(size(kept)),
            count(saved),
            share(saved, requests),
        ));
        let items = lines.into_iter().map(|((row, line), count)| Item {
            pass: Some(ranking.path(row)),
            line: line.frame().cloned(),
            bytes: line.figures.temporary.bytes,
            adopted: 0.0,
            requests: Some(count.min(requests)),
            share: count.min(requests) as f64 / requests as f64,
        });
        Some(Finding { topic: Topic::Advice, sentence, items: items.collect() })
    };
    let per_call = advise(fitting, &|kept| {
        format!(
            "Put them in a region that is reset after each call, which would hold about {kept} at most."
        )
    });
    let per_turn = advise(too_much, &|kept| {
        format!(
            "One call makes about {kept} of them, so reuse a buffer, or use a region that is reset inside the loop."
        )
    });
    per_call.into_iter().chain(per_turn).collect()
}

/// A line's temporary bytes in the pass's largest call, if every call has its part of them.
fn in_largest_call(row: &Row, line: &Site) -> u64 {
    let calls = row.per_call();
    let part = match calls.sum() {
        0 => 1.0 / row.calls().max(1) as f64,
        all => calls.max() as f64 / all as f64,
    };
    (line.figures.temporary.bytes as f64 * part) as u64
}

/// The regions that held much in abandoned buffers at the peak. The unused space in their segments
/// gets no advice: its pages were never touched, so they take no memory.
pub(super) fn wasteful_regions(ranking: &Ranking<'_>) -> Vec<Finding> {
    let Some(peak) = ranking.report.peak() else { return Vec::new() };
    let least = FEWEST_BYTES.max(peak.live() / PARTS);
    let mut regions = peak.waste_by_region();
    // A buffer that doubles leaves just under half behind, so a bar at one half would miss it.
    regions.retain(|(key, of)| {
        **key != RegionKey::Other && of.left_behind >= least && of.left_behind > of.allocated / 3
    });
    regions.order_by_key(|(_, of)| Reverse(of.left_behind));
    regions.truncate(SHOWN);
    let advise = |&(key, of): &(&RegionKey, Waste)| {
        let who = match key {
            RegionKey::Named(name) => {
                Sentence::new("the regions named ").then(Part::Name(name.clone()))
            }
            _ => Sentence::new("the root regions"),
        };
        let Sentence(start) = Sentence::new("At the peak, ");
        Sentence([start, who.0].concat()).text(format!(
            " held {}, and {} of that was buffers that collections outgrew or dropped. Reserve \
             their capacity first, or build them in a scratch region and copy them over, to save \
             up to {}.",
            size(of.allocated),
            share(of.left_behind, of.allocated),
            size(of.left_behind),
        ))
    };
    let mut found =
        Vec::from_iter(regions.iter().map(|it| Finding::new(Topic::Advice, advise(it))));
    let stranded = Measure { of_row: |_| 0, of_line: |line| line.figures.stranded.bytes };
    let all = sum(peak.waste_by_region().iter().map(|(_, of)| of.left_behind));
    let items = ranking.items(stranded, all, 0, SHOWN);
    if !regions.is_empty() && !items.is_empty() {
        let sentence = Sentence::new("The buffers that were left behind came from:");
        found.push(Finding { topic: Topic::Advice, sentence, items });
    }
    found
}
