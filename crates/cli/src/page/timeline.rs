//! The timeline, thinned to what a screen can show. Thinning leaves readings out and makes none up.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use regionscope_report::internal::{self, Escaped, Extent, Memory, SpanBytes};
use regionscope_report::{Report, Span, Track};
use serde_json::{Value, json};

/// The axis is cut into this many equal steps of time.
const STEPS: usize = 600;
const MOST_LANES: usize = 16;
const MOST_CURVES: usize = 4;

/// The time from the start of the earliest track to the last thing that was recorded.
#[derive(Clone, Copy)]
struct Axis {
    start: SystemTime,
    length: Duration,
}

impl Axis {
    fn since_start(self, moment: SystemTime) -> Duration {
        moment.duration_since(self.start).unwrap_or_default()
    }

    fn scopes(self, track: &Track) -> impl Iterator<Item = TimedScope<'_>> {
        let offset = self.since_start(track.start());
        track.spans().map(move |span| {
            let from = offset + span.start();
            TimedScope { span, from, to: from + span.time() }
        })
    }

    fn step(self, time: Duration) -> usize {
        let step = time.as_nanos() * STEPS as u128 / self.length.as_nanos().max(1);
        (step as usize).min(STEPS - 1)
    }
}

/// A span, with its times on the axis.
#[derive(Clone, Copy)]
struct TimedScope<'a> {
    span: Span<'a>,
    from: Duration,
    to: Duration,
}

/// Live bytes as a scope began or ended.
#[derive(Clone, Copy)]
struct LevelReading<'a> {
    span: Span<'a>,
    time: Duration,
    has_ended: bool,
    live: u64,
}

pub(super) fn data(report: &Report) -> Option<Value> {
    let mut threads = Vec::from_iter(report.tracks().iter().zip(1usize..));
    threads.retain(|(track, _)| track.spans().len() > 0);
    let start = threads.iter().map(|(track, _)| track.start()).min()?;
    let mut axis = Axis { start, length: Duration::ZERO };
    let peak_moment = report.peak().and_then(|peak| peak.micros).map(Duration::from_micros);
    let peak_moment = peak_moment.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since));
    let scopes = || report.tracks().iter().flat_map(move |track| axis.scopes(track));
    let has_one_level =
        internal::run(report).runs <= 1 && scopes().all(|scope| scope.span.profile().is_some());
    // The peak may have come before the first pass, or after the last.
    let peak_moment = peak_moment.filter(|_| has_one_level);
    axis.start = peak_moment.map_or(start, |moment| moment.min(start));
    let peak_time = peak_moment.map(|moment| axis.since_start(moment));
    let ends = threads.iter().flat_map(|(track, _)| axis.scopes(track)).map(|scope| scope.to);
    axis.length = ends.chain(peak_time).max()?;

    let thread_count = threads.len();
    threads.sort_by_cached_key(|(track, _)| Reverse(most_allocated(track)));
    let curves = if has_one_level {
        let is_process = report.peak().is_some_and(|peak| peak.extent == Extent::Process);
        let scopes = threads.iter().flat_map(|(track, _)| axis.scopes(track));
        vec![json!({
            "subject": if is_process { "the process" } else { "the profile" },
            "readings": readings(axis, scopes),
            "peak": report.peak().map(|peak| json!({"live": peak.live(), "ms": peak_time.map(ms)})),
        })]
    } else {
        let curve = |&(track, number): &(&Track, usize)| {
            let is_whole = track.spans().all(|span| span.profile().is_some());
            let whose = if is_whole { "the run of " } else { "" };
            let readings = readings(axis, axis.scopes(track));
            json!({"subject": format!("{whose}thread {number}"), "readings": readings})
        };
        threads.iter().take(MOST_CURVES).map(curve).collect()
    };
    threads.truncate(MOST_LANES);
    threads.sort_by_key(|&(_, number)| number);
    let lane = |(track, number)| json!({"thread": number, "stretches": stretches(axis, track)});
    Some(json!({
        "ms": ms(axis.length),
        "curves": curves,
        "lanes": Value::from_iter(threads.into_iter().map(lane)),
        "threads": thread_count,
        "dropped": report.tracks().iter().map(Track::dropped).fold(0, u64::saturating_add),
    }))
}

fn most_allocated(track: &Track) -> Option<u64> {
    track.spans().map(|span| span.allocated()).max()
}

/// The lowest and the highest reading of each step. Formats 1 and 2 have no level for the whole
/// profile, so theirs are of the scope's thread.
fn readings<'a>(axis: Axis, scopes: impl Iterator<Item = TimedScope<'a>>) -> Value {
    let mut all = Vec::new();
    for TimedScope { span, from, to } in scopes {
        let of_thread = |level: fn(SpanBytes) -> u64| {
            level(span.regions()).saturating_add(span.heap().map_or(0, level))
        };
        let (at_entry, at_exit) = match span.profile() {
            Some(ends) => (ends.at_entry, ends.at_exit),
            None => (of_thread(|of| of.live_at_entry), of_thread(|of| of.live_at_exit)),
        };
        all.push(LevelReading { span, time: from, has_ended: false, live: at_entry });
        all.push(LevelReading { span, time: to, has_ended: true, live: at_exit });
    }
    all.sort_by_key(|reading| reading.time);
    let kept = all.chunk_by(|a, b| axis.step(a.time) == axis.step(b.time)).flat_map(|step| {
        let lowest = (0..step.len()).min_by_key(|&index| step[index].live);
        let highest = (0..step.len()).max_by_key(|&index| step[index].live);
        let is_kept = move |index| Some(index) == lowest || Some(index) == highest;
        step.iter().enumerate().filter(move |&(index, _)| is_kept(index))
    });
    let reading = |(_, &LevelReading { span, time, has_ended, live }): (_, &LevelReading<'_>)| {
        let scope = names(span);
        json!({"ms": ms(time), "live": live, "hasEnded": has_ended, "scope": scope})
    };
    kept.map(reading).collect()
}

/// Runs of steps in which one scope was the innermost, with their ends as parts of the axis.
fn stretches(axis: Axis, track: &Track) -> Value {
    let scopes = Vec::from_iter(axis.scopes(track));
    let mut owners = [None; STEPS];
    // Scopes are in order of entry, so a nested one takes its steps from those around it.
    for (index, scope) in scopes.iter().enumerate() {
        let (first, last) = (axis.step(scope.from), axis.step(scope.to));
        owners[first..last].fill(Some(index));
        owners[first].get_or_insert(index);
    }
    let (mut stretches, mut from) = (Vec::new(), 0.0);
    for run in owners.chunk_by(PartialEq::eq) {
        let to = from + run.len() as f64 / STEPS as f64;
        if let [Some(index), ..] = *run {
            stretches.push(json!({"from": from, "to": to, "scope": scope(scopes[index])}));
        }
        from = to;
    }
    stretches.into()
}

fn scope(TimedScope { span, from, to }: TimedScope<'_>) -> Value {
    let levels = [Memory::Heap, Memory::Regions].into_iter().filter_map(|memory| {
        let bytes = memory.of_span(span).filter(|bytes| bytes.most_live > 0)?;
        let (entry, most, exit) = (bytes.live_at_entry, bytes.most_live, bytes.live_at_exit);
        Some(json!({"memory": memory.name(), "entry": entry, "most": most, "exit": exit}))
    });
    let mut scope = names(span);
    scope["from"] = ms(from).into();
    scope["to"] = ms(to).into();
    scope["allocated"] = span.allocated().into();
    scope["levels"] = levels.collect();
    scope
}

fn names(span: Span<'_>) -> Value {
    let label = |name| Escaped(name).to_string();
    json!({"pass": label(span.name()), "unit": span.unit().map(label)})
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
