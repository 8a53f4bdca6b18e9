//! The timeline, thinned to what a screen can show. Thinning leaves readings out and makes none up.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use regionscope_report::internal::{self, Escaped, Memory};
use regionscope_report::{Report, Span, Track};
use serde_json::{Value, json};

/// The axis is cut into this many equal steps of time.
const STEPS: u128 = 400;
const MOST_CURVES: usize = 16;

/// The live bytes at one moment.
struct Reading<'a> {
    time: SystemTime,
    live: u64,
    /// The scope that ran from then on, or that had just ended.
    span: Option<Span<'a>>,
    event: Option<&'static str>,
}

pub(super) fn data(report: &Report) -> Option<Value> {
    let threads = Vec::from_iter(report.tracks().iter().filter(|track| track.spans().len() > 0));
    let mut curves = Vec::new();
    for (track, number) in report.tracks().iter().zip(1..) {
        for (memory, name) in [(Memory::Heap, "The heap"), (Memory::Regions, "Regions")] {
            let whose = if threads.len() > 1 { format!(" of thread {number}") } else { "".into() };
            curves.push((format!("{name}{whose}"), of_thread(track, memory)));
        }
    }
    let most = |readings: &[Reading<'_>]| readings.iter().map(|reading| reading.live).max();
    curves.retain(|(_, readings)| most(readings) > Some(0));
    curves.sort_by_cached_key(|(_, readings)| Reverse(most(readings)));
    let left_out = curves.len().saturating_sub(MOST_CURVES);
    curves.truncate(MOST_CURVES);

    // Merged runs have no level in common, and formats 1 and 2 did not record one.
    let has_one_level = internal::run(report).runs <= 1
        && threads.iter().flat_map(|track| track.spans()).all(|span| span.profile().is_some());
    let together = (has_one_level && threads.len() > 1).then(|| of_all_threads(report));

    let all = curves.iter().map(|(_, readings)| readings).chain(&together).flatten();
    let times = all.map(|reading| reading.time);
    let (start, end) = (times.clone().min()?, times.max()?);
    let curve = |subject: &str, readings: &[Reading<'_>]| json!({"subject": subject, "readings": thinned(readings, start, end)});
    Some(json!({
        "ms": ms(between(start, end)),
        "together": together.map(|readings| curve("All threads together", &readings)),
        "curves": Value::from_iter(curves.iter().map(|(subject, readings)| curve(subject, readings))),
        "leftOut": left_out,
        "peak": report.peak().map(|peak| peak.live()),
        "dropped": report.tracks().iter().map(Track::dropped).fold(0, u64::saturating_add),
    }))
}

/// The levels that the text view draws: at each entry and exit, and each scope's highest.
fn of_thread(track: &Track, memory: Memory) -> Vec<Reading<'_>> {
    let readings = internal::levels(track, memory).into_iter().filter_map(|level| {
        let (span, live) = (level.span, level.live);
        let bytes = memory.of_span(span)?;
        let events = [
            ("began", level.time == span.start() && live == bytes.live_at_entry),
            ("ended", level.time == span.start() + span.time() && live == bytes.live_at_exit),
            ("highest", live == bytes.most_live),
        ];
        let event = events.into_iter().find_map(|(event, applies)| applies.then_some(event));
        Some(Reading {
            time: track.start().checked_add(level.time)?,
            live,
            span: Some(span),
            event,
        })
    });
    readings.collect()
}

fn of_all_threads(report: &Report) -> Vec<Reading<'_>> {
    let peak = report.peak().map(|peak| peak.live());
    let reading = |(time, live)| Reading {
        time,
        live,
        span: None,
        event: (Some(live) == peak).then_some("peak"),
    };
    internal::profile_levels(report).into_iter().map(reading).collect()
}

/// The lowest and the highest reading of each step, and the last, which says what runs after it.
fn thinned(readings: &[Reading<'_>], start: SystemTime, end: SystemTime) -> Value {
    let length = between(start, end).as_nanos().max(1);
    let step = |reading: &Reading<'_>| between(start, reading.time).as_nanos() * STEPS / length;
    let kept = readings.chunk_by(|a, b| step(a) == step(b)).flat_map(|step| {
        let lowest = (0..step.len()).min_by_key(|&index| step[index].live);
        let highest = (0..step.len()).max_by_key(|&index| step[index].live);
        let kept = [lowest, highest, Some(step.len() - 1)];
        step.iter().enumerate().filter(move |(index, _)| kept.contains(&Some(*index)))
    });
    let label = |name: &str| Escaped(name).to_string();
    let describe = |(_, reading): (_, &Reading<'_>)| {
        json!({
            "ms": ms(between(start, reading.time)),
            "live": reading.live,
            "pass": reading.span.map(|span| label(span.name())),
            "unit": reading.span.and_then(|span| span.unit()).map(label),
            "event": reading.event,
        })
    };
    kept.map(describe).collect()
}

fn between(earlier: SystemTime, later: SystemTime) -> Duration {
    later.duration_since(earlier).unwrap_or_default()
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
