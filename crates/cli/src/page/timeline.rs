//! Curves of live bytes, cut into equal steps of time. A track has one for each kind of memory,
//! since the heap and regions peak at different moments.

use std::cmp::Reverse;

use regionscope_report::internal::{self, Escaped, Memory};
use regionscope_report::{Report, Track};
use serde_json::{Value, json};

use super::passes::name;

const STEPS: usize = 400;
const MOST_CURVES: usize = 8;

pub(super) fn data(report: &Report) -> Value {
    let mut curves = Vec::new();
    for (track, number) in report.tracks().iter().zip(1..) {
        curves.extend(internal::track_memories(track).into_iter().map(|of| (track, of, number)));
    }
    curves.sort_by_cached_key(|&(track, memory, _)| {
        Reverse(internal::track_most_live(track, memory))
    });
    json!({
        "curveCount": curves.len(),
        "curves": Value::from_iter(curves.into_iter().take(MOST_CURVES).map(curve)),
    })
}

fn curve((track, memory, number): (&Track, Memory, usize)) -> Value {
    let label = |name| Escaped(name).to_string();
    let steps = internal::outline(track, memory, STEPS).into_iter().map(|at| {
        json!({"live": at.live, "pass": label(at.span.name()), "unit": at.span.unit().map(label)})
    });
    json!({
        "number": number,
        "memory": name(memory),
        "ms": internal::track_time(track).as_secs_f64() * 1e3,
        "scopes": track.spans().len(),
        "dropped": track.dropped(),
        "steps": Value::from_iter(steps),
    })
}
