//! The timeline as Chrome trace events. Each track is a process, since counters belong to one.

use std::time::Duration;

use anyhow::{Context, Result};
use regionscope_report::Report;
use regionscope_report::internal::{Level, Memory, levels, profile_levels};
use serde_json::{Value, json};

pub(super) fn trace(report: &Report) -> Result<Vec<u8>> {
    let first = report.tracks().first().map(|track| Duration::from_micros(track.start_micros));
    let first = first.context("has no timeline: record with REGIONSCOPE=timeline")?;
    let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
    let counter = |pid: u64, name: &str, Level { time, live, .. }| {
        let ts = micros(time.saturating_sub(first));
        json!({"ph": "C", "pid": pid, "name": name, "ts": ts, "args": {"bytes": live}})
    };
    let mut events = Vec::new();
    let mut add = |event: Value| events.push(event.to_string());
    for (track, pid) in report.tracks().iter().zip(1..) {
        let name = match track.dropped {
            0 => format!("track {pid}"),
            dropped => format!("track {pid} (full: {dropped} later scopes left out)"),
        };
        add(json!({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}));
        for span in &track.spans {
            let ((name, unit), (start, end)) = (track.names_of(span), track.times(span));
            let on_heap = span.heap.unwrap_or_default().allocated;
            let mut args = json!({"allocated": span.regions.allocated.saturating_add(on_heap)});
            unit.into_iter().for_each(|unit| args["unit"] = unit.into());
            for (kind, bytes) in [("region", Some(span.regions)), ("heap", span.heap)] {
                let Some(bytes) = bytes else { continue };
                args[format!("{kind}_allocated")] = bytes.allocated.into();
                args[format!("{kind}_most_live")] = bytes.most_live.into();
            }
            let (ts, dur) = (micros(start - first), micros(end - start));
            let scope = json!({"ph": "X", "pid": pid, "tid": pid, "name": name, "ts": ts, "dur": dur, "args": args});
            add(scope);
        }
        for (name, memory) in [("region live", Memory::Regions), ("heap live", Memory::Heap)] {
            let levels = levels(track, memory);
            levels.chunk_by(|a, b| a.live == b.live).for_each(|it| add(counter(pid, name, it[0])));
        }
    }
    profile_levels(report).into_iter().for_each(|it| add(counter(0, "live on all threads", it)));
    let events = events.join(",\n");
    Ok(format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{events}\n]}}\n").into())
}
