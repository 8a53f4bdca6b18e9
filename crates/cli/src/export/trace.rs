//! The timeline as Chrome trace events. Each track is a process, since counters belong to one.

use std::time::Duration;

use anyhow::{Context, Result};
use regionscope_report::Report;
use regionscope_report::internal::{Level, Memory, levels, profile_levels, times};
use serde_json::json;

pub(super) fn trace(report: &Report) -> Result<Vec<u8>> {
    let first =
        report.tracks().first().context("has no timeline: record with REGIONSCOPE=timeline")?;
    let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
    let since =
        |time: Duration| micros(time.saturating_sub(Duration::from_micros(first.start_micros)));
    let counter = |pid: u64, name: &str, Level { time, live, .. }| {
        json!({"ph": "C", "pid": pid, "name": name, "ts": since(time), "args": {"bytes": live}})
            .to_string()
    };
    let mut events = Vec::new();
    for (track, pid) in report.tracks().iter().zip(1..) {
        let name = match track.dropped() {
            0 => format!("track {pid}"),
            dropped => format!("track {pid} (full: {dropped} later scopes left out)"),
        };
        events.push(
            json!({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}})
                .to_string(),
        );
        for span in track.spans() {
            let mut args = json!({"allocated": span.allocated()});
            span.unit().inspect(|&unit| args["unit"] = unit.into());
            for (kind, bytes) in
                [("region", span.regions())].into_iter().chain(span.heap().map(|it| ("heap", it)))
            {
                args[format!("{kind}_allocated")] = bytes.allocated.into();
                args[format!("{kind}_most_live")] = bytes.most_live.into();
            }
            let (ts, dur) = (since(times(track, span).0), micros(span.time()));
            let event = json!({"ph": "X", "pid": pid, "tid": pid, "name": span.name(), "ts": ts, "dur": dur, "args": args});
            events.push(event.to_string());
        }
        for (name, memory) in [("region live", Memory::Regions), ("heap live", Memory::Heap)] {
            let levels = levels(track, memory);
            events.extend(
                levels.chunk_by(|a, b| a.live == b.live).map(|it| counter(pid, name, it[0])),
            );
        }
    }
    events
        .extend(profile_levels(report).into_iter().map(|it| counter(0, "live on all threads", it)));
    Ok(format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
        .into())
}
