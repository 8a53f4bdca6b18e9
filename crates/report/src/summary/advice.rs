//! Changes that would save requests or bytes, or make the report say more. Nothing is said where it would not matter.

use super::{Item, Summary, Topic, largest};
use crate::HAS_LINES;
use crate::analysis::{Part, Sentence, count, lacks_heap, line_tables_hint, share, size};
use crate::model::{Blocks, Order, RegionKey, Row, RowKind, Site, Waste, list, sum};

/// The largest mean size of blocks whose cost lies in asking for them, not in filling them.
const SMALL_BLOCK: u64 = 1024;
/// A saving matters if it is one part in this many of the heap's requests, or of the peak, and is
/// at least as large as one of the next two.
const PARTS: u64 = 20;
const FEWEST_REQUESTS: u64 = 10_000;
const FEWEST_BYTES: u64 = 256 << 10;
/// How many lines a piece of advice lists, and how many regions are named.
const SHOWN: usize = 3;

impl Summary<'_> {
    /// Says so if a tenth of all bytes could be given to no pass, for want of a leader to follow.
    pub(super) fn unfollowed(&mut self) {
        let (bytes, all) = (self.run.unfollowed, self.total.allocated());
        let text = "was allocated on other threads while no pass was open that they could be working for. \
                    Name the driver's passes with `regionscope::phase`, or give the work a `Context`.";
        let text = format!("{} ({}) {text}", size(bytes), share(bytes, all));
        self.say(Topic::Advice, (bytes > all / 10).then_some(text));
    }

    /// The lines that make many small heap blocks which die with their pass.
    pub(super) fn small_blocks(&mut self) {
        let requests = self.total.heap().and_then(|heap| heap.requests());
        let (true, Some(requests)) = (HAS_LINES, requests) else { return };
        // A region frees nothing until it is reset, so it must not be given what would raise the peak much.
        let of_call =
            "Put them in a region that is reset after each call, which would hold about @ at most.";
        let of_loop = "One call makes about @ of them, so reuse a buffer, or use a region that is reset inside the loop.";
        for (fits, remedy) in [(true, of_call), (false, of_loop)] {
            let lines = self.lines_by_row.iter().filter_map(|it @ (row, line)| {
                let Blocks { bytes, count } = line.figures.temporary;
                let is_named = row.kind() == RowKind::Pass && line.frame().is_some();
                let is_alike = fits == (in_largest_call(row, line) <= self.total.peak() / 4);
                (bytes / SMALL_BLOCK <= count && is_named && is_alike).then_some((it, count))
            });
            let lines = largest(lines, requests, SHOWN);
            let saved = sum(lines.iter().map(|&(_, count)| count)).min(requests);
            let kept = size(sum(lines.iter().map(|((row, line), _)| in_largest_call(row, line))));
            let (remedy, part) = (remedy.replace("@", &kept), share(saved, requests));
            let saving = format!("about {} requests ({part} of the heap's)", count(saved));
            let text = "Many small heap blocks die with their pass.";
            let items = list(lines.into_iter().map(|((row, line), count)| {
                let item = self.item(Some(row), Some(line), count, requests);
                Item { bytes: line.figures.temporary.bytes, requests: Some(item.bytes), ..item }
            }));
            let sentence = format!("{text} {remedy} That would save {saving} at:");
            if saved >= FEWEST_REQUESTS.max(requests / PARTS) {
                self.list(Topic::Advice, sentence, items);
            }
        }
    }

    /// The regions that held much in abandoned buffers at the peak. The unused space in their segments
    /// gets no advice: its pages were never touched, so they take no memory.
    pub(super) fn wasteful_regions(&mut self) {
        let Some(peak) = self.report.peak() else { return };
        let (least, mut regions) = (FEWEST_BYTES.max(peak.live() / PARTS), peak.waste_by_region());
        let all = sum(regions.iter().map(|(_, of)| of.left_behind));
        // A buffer that doubles leaves just under half behind, so a bar at one half would miss it.
        let is_much = |of: &Waste| of.left_behind >= least && of.left_behind > of.allocated / 3;
        regions.retain(|(key, of)| **key != RegionKey::Other && is_much(of));
        regions.largest_first(|(_, of)| of.left_behind);
        for (key, of) in regions.iter().take(SHOWN) {
            let (held, left) = (size(of.allocated), size(of.left_behind));
            let part = share(of.left_behind, of.allocated);
            let text = format!(
                "held {held}, and {part} of that was buffers that collections outgrew or dropped. Reserve \
                 their capacity first, or build them in a scratch region and copy them over, to save up to {left}."
            );
            let named = format!("At the peak, the regions named @ {text}");
            let sentence = match key {
                RegionKey::Named(name) => Sentence::new(&named, &[Part::Name(name.clone())]),
                _ => format!("At the peak, the root regions {text}").into(),
            };
            self.say(Topic::Advice, Some(sentence));
        }
        let items = self.line_items(|line| line.stranded.bytes, all, SHOWN);
        if !regions.is_empty() && !items.is_empty() {
            self.list(Topic::Advice, "The buffers that were left behind came from:", items);
        }
    }

    /// How to record what the report lacks.
    pub(super) fn hints(&mut self) {
        let Self { report, run, .. } = *self;
        let has_passes = report.rows().iter().any(|row| row.kind() == RowKind::Pass);
        let has_sizes = report.all_rows().any(|row| !row.figures.growth.is_empty());
        // A run that was cut short may not have reached its passes or units.
        let is_whole = !report.is_cut_short();
        let mut hint = |applies: bool, text: &str| self.say(Topic::Hint, applies.then_some(text));
        let text = "Name the program's passes: start each with `let _pass = regionscope::pass(\"name\");`.";
        hint(is_whole && !has_passes, text);
        let text = "To count the heap, make `regionscope::Heap` the global allocator.";
        hint(lacks_heap(report), text);
        let text = "For the peak of the whole process, record with a `ProcessProfile`.";
        hint(report.process_peak().is_none(), text);
        let text =
            "For source lines, build with the feature `sites` and record with `REGIONSCOPE=sites`.";
        hint(run.site_interval.is_none(), text);
        let text = line_tables_hint(report);
        hint(text.is_some(), &text.unwrap_or_default());
        let text = "To see how passes grow, give each unit a size with `unit(name, size)`.";
        hint(is_whole && has_passes && !has_sizes, text);
    }
}

/// A line's temporary bytes in the pass's largest call, if every call has its part of them.
fn in_largest_call(row: &Row, line: &Site) -> u64 {
    let part = match row.per_call().sum() {
        0 => 1.0 / row.calls().max(1) as f64,
        all => row.per_call().max() as f64 / all as f64,
    };
    (line.figures.temporary.bytes as f64 * part) as u64
}
