//! The highest tracks, each cut into equal steps of time.

use std::cmp::Reverse;

use regionscope_report::internal::{self, Escaped};
use regionscope_report::{Report, Track};
use serde_json::{Value, json};

const STEPS: usize = 400;
const MOST_TRACKS: usize = 8;

pub(super) fn data(report: &Report) -> Value {
    let mut tracks: Vec<_> = report.tracks().iter().zip(1..).collect();
    tracks.sort_by_cached_key(|(track, _)| Reverse(internal::track_most_live(track)));
    json!({
        "trackCount": tracks.len(),
        "tracks": Value::from_iter(tracks.into_iter().take(MOST_TRACKS).map(track)),
    })
}

fn track((track, number): (&Track, usize)) -> Value {
    let label = |name| Escaped(name).to_string();
    let steps = internal::outline(track, STEPS).into_iter();
    let steps = steps.map(|at| { json!({"live": at.live, "pass": label(at.span.name()), "unit": at.span.unit().map(label)}) });
    json!({
        "number": number,
        "ms": internal::track_time(track).as_secs_f64() * 1e3,
        "scopes": track.spans().len(),
        "dropped": track.dropped(),
        "steps": Value::from_iter(steps),
    })
}
