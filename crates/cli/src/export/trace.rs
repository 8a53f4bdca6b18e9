//! The timeline as Chrome trace events. Each track is a process, since counters belong to one.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use regionscope_report::internal::{Memory, levels, profile_levels};
use regionscope_report::{Report, Track};
use serde_json::{Value, json};

pub(super) fn trace(report: &Report) -> Result<Vec<u8>> {
    let first = report.tracks().first();
    let first = first.context("has no timeline: record with REGIONSCOPE=timeline")?;
    let tracks = report.tracks().iter().zip(1..).flat_map(|(track, pid)| {
        events(track, pid, track.start().duration_since(first.start()).unwrap_or_default())
    });
    let since = |time: SystemTime| micros(time.duration_since(first.start()).unwrap_or_default());
    let whole = profile_levels(report).into_iter().map(|(time, live)| {
        json!({"ph": "C", "pid": 0, "name": "live on all threads", "ts": since(time), "args": {"bytes": live}})
    });
    let lines: Vec<_> = tracks.chain(whole).map(|event| event.to_string()).collect();
    Ok(format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
        .into())
}

fn events(track: &Track, pid: u64, offset: Duration) -> impl Iterator<Item = Value> {
    let name = match track.dropped() {
        0 => format!("track {pid}"),
        dropped => format!("track {pid} (full: {dropped} later scopes left out)"),
    };
    let title = json!({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}});
    let scopes = track.spans().map(move |span| {
        let mut args = json!({"allocated": span.allocated()});
        args["region_allocated"] = span.regions().allocated.into();
        args["region_most_live"] = span.regions().most_live.into();
        if let Some(unit) = span.unit() {
            args["unit"] = unit.into();
        }
        if let Some(heap) = span.heap() {
            args["heap_allocated"] = heap.allocated.into();
            args["heap_most_live"] = heap.most_live.into();
        }
        let (ts, dur) = (micros(offset + span.start()), micros(span.time()));
        json!({"ph": "X", "pid": pid, "tid": pid, "name": span.name(), "ts": ts, "dur": dur, "args": args})
    });
    let curves =
        [("region live", curve(track, Memory::Regions)), ("heap live", curve(track, Memory::Heap))];
    let counters = curves.into_iter().flat_map(move |(name, curve)| {
        curve.into_iter().map(move |(time, live)| {
            json!({"ph": "C", "pid": pid, "name": name, "ts": micros(offset + time), "args": {"bytes": live}})
        })
    });
    [title].into_iter().chain(scopes).chain(counters)
}

/// Each moment at which live bytes change, with their new level.
fn curve(track: &Track, memory: Memory) -> Vec<(Duration, u64)> {
    let mut levels = levels(track, memory);
    levels.dedup_by_key(|level| level.live);
    levels.iter().map(|level| (level.time, level.live)).collect()
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}
