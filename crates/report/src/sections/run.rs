//! The tables of the run as a whole: its levels, its waste, its threads and its timeline.

use std::time::Duration;

use super::{Lack, Table, require};
use crate::analysis::{kb, lacks_heap, last_request, millis, peak_note, share};
use crate::model::{
    Extent, Level, Memory, Peak, Report, Run, ThreadFigures, Track, Waste, levels, list,
    profile_levels, run, sum,
};

/// The levels of the whole run. Each kind of memory had its most at a moment of its own.
pub(super) fn whole(report: &Report, peak: &Peak) -> Table {
    let (run, footprint) = (run(report), run(report).footprint);
    let has_heap = !lacks_heap(report) && peak.extent != Extent::Family;
    let holders = peak.holders();
    let in_regions = sum(holders.iter().map(|&(_, bytes)| bytes));
    // The peak of a process in format 2 does not say where its bytes were.
    let is_split = !holders.is_empty() || report.total_row().held_at_peak().is_some();
    let known = |bytes: u64| Some(bytes).filter(|&bytes| bytes > 0);

    let mut table = Table::new("the run (kB)", &["at the peak", "at most", "at the end"]);
    let mut row = |depth, name: &str, figures: [Option<u64>; 3]| {
        if figures.iter().any(Option::is_some) {
            table.row(depth, name, &list(figures.iter().map(|it| it.map(kb).unwrap_or_default())));
        }
    };
    let of_all = |bytes| Some(bytes).filter(|_| peak.extent != Extent::Family);
    row(0, "live", [Some(peak.live()), of_all(peak.live()), of_all(footprint.live)]);
    let on_heap = (has_heap && is_split).then(|| peak.live().saturating_sub(in_regions));
    row(1, "on the heap", [on_heap, known(run.heap_peak), None]);
    row(1, "in regions", [known(in_regions), known(run.regions_peak), None]);
    holders.iter().for_each(|(key, bytes)| row(2, &key.to_string(), [Some(*bytes), None, None]));
    let of_family = run.family_peak.as_ref().map(Peak::holders).unwrap_or_default();
    of_family.iter().for_each(|(key, bytes)| row(2, &key.to_string(), [None, Some(*bytes), None]));
    let segments = peak.waste().map(|waste| waste.segment_bytes());
    row(0, "segments of regions", [segments, known(run.segment_peak), None]);
    row(0, "the profiler's tables", [None, None, footprint.profiler]);
    row(0, "reading symbols", [None, footprint.symbols.and_then(known), None]);
    row(0, "resident", [None, run.resident_peak, footprint.resident]);
    row(1, "code and mapped files", [None, known(footprint.mapped), None]);
    row(1, "the main thread's stack", [None, known(footprint.stack), None]);
    row(1, "the pool's cache", [None, known(footprint.cached), None]);
    row(0, "used by the cgroup", [None, footprint.cgroup.map(|group| group.most_used), None]);
    row(0, "the cgroup's limit", [None, footprint.cgroup.map(|group| group.limit), None]);
    table.with(last_request(peak).map(|it| it.to_string())).with(peak_note(report))
}

pub(super) fn waste(peak: &Peak) -> Result<Table, Lack> {
    let lack = "no waste is known: no region's segments were seen at the peak";
    let all = peak.waste().ok_or(lack)?;
    let cells = |of: Waste| {
        let bytes =
            [of.segment_bytes(), of.allocated, of.left_behind, of.tails, of.free, of.headers];
        let in_use = share(of.allocated.saturating_sub(of.left_behind), of.segment_bytes());
        list(bytes.iter().map(u64::to_string).chain(Some(in_use)))
    };
    let headings = ["segments", "allocated", "left behind", "tails", "free", "headers", "in use"];
    let mut table = Table::new("at the peak (bytes)", &headings);
    peak.waste_by_region().iter().for_each(|(key, of)| table.row(0, &key.to_string(), &cells(*of)));
    let terms = "Left behind is the part of allocated in buffers that collections outgrew or dropped. Tails \
                 are the ends of segments that a request did not fit.";
    Ok(table.total(&cells(all)).with(Some(terms.into())))
}

pub(super) fn threads(run: &Run) -> Result<Table, Lack> {
    require(!run.by_thread.is_empty(), "no bytes were recorded by thread")?;
    let (threads, mut total) = (run.threads_by_name(), ThreadFigures::default());
    threads.iter().for_each(|(_, of)| total.merge(of));
    let cells = |ThreadFigures { allocated, held }| {
        let shares = (share(held.at_peak, total.held.at_peak), share(allocated, total.allocated));
        [kb(held.at_peak), shares.0, kb(held.at_end), kb(allocated), shares.1]
    };
    let headings = ["held at peak", "share", "held at end", "allocated", "share"];
    let mut table = Table::stacked("thread (kB)", &headings);
    threads.iter().for_each(|(name, of)| table.row(0, name, &cells(*of)));
    Ok(table.total(&cells(total)))
}

const STEPS: usize = 50;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Live bytes over the run. The heap and regions peak at different moments, so each has a line of its own.
pub(super) fn timeline(report: &Report) -> Result<Table, Lack> {
    require(!report.tracks().is_empty(), "no timeline was kept: record with REGIONSCOPE=timeline")?;
    let (tracks, whole) = (report.tracks(), profile_levels(report));
    let most = |levels: &[Level<'_>]| levels.iter().fold(0, |most, level| level.live.max(most));
    let has_heap = |track: &Track| track.spans.iter().any(|span| span.heap.is_some());
    let headings = ["scopes", "ms", "most live kB", &format!("{:STEPS$}", "live bytes")];
    let (mut table, mut curves) = (Table::new("track", &headings), Vec::new());
    if let [first, _, ..] = whole[..] {
        curves.push(("all together".into(), String::new(), first.time, whole));
    }
    let has_kinds = tracks.iter().any(has_heap);
    for (number, track) in (1u64..).zip(tracks) {
        let (scopes, start) = (track.spans.len(), Duration::from_micros(track.start_micros));
        for &memory in Memory::ALL {
            let levels = levels(track, memory);
            let kind = if has_kinds { format!(" {}", memory.name()) } else { String::new() };
            if (memory == Memory::Heap) == has_heap(track) || most(&levels) > 0 {
                curves.push((format!("{number}{kind}"), scopes.to_string(), start, levels));
            }
        }
        if let lost @ 1.. = track.dropped {
            table.notes.push(format!("track {number} was full and left out {lost} later scopes"));
        }
    }
    let highest = curves.iter().fold(1, |highest, curve| most(&curve.3).max(highest)) as f64;
    for (name, scopes, start, levels) in curves {
        let nanos = levels.last().map_or(0, |last| (last.time - start).as_nanos());
        // Each bar is the highest level in one of equal stretches of time, which starts with the latest before it.
        let until = |step: usize| {
            let end = nanos * step as u128 / STEPS as u128;
            levels.partition_point(|it| step > 0 && (it.time - start).as_nanos() <= end).max(1)
        };
        let steps = (0..STEPS).filter_map(|step| levels.get(until(step) - 1..until(step + 1)));
        let bars = steps.map(|it| BARS[(most(it) as f64 / highest * 7.0).round() as usize]);
        table.row(0, &name, &[scopes, millis(nanos as i128), kb(most(&levels)), bars.collect()]);
    }
    Ok(table)
}
