//! The timeline, thinned to what a screen can show. Thinning leaves readings out and makes none up.

use std::{cmp::Reverse, time::Duration};

use regionscope_report::Report;
use regionscope_report::internal::{self, Escaped, Level, Memory};
use serde_json::{Value, json};

/// The axis is cut into this many equal steps of time.
const STEPS: u128 = 400;
const MOST_CURVES: usize = 16;

pub(super) fn data(report: &Report) -> Option<Value> {
    let has_threads = report.tracks().iter().filter(|track| !track.spans.is_empty()).count() > 1;
    let mut curves = Vec::new();
    for (track, number) in report.tracks().iter().zip(1..) {
        for (memory, name) in [(Memory::Heap, "The heap"), (Memory::Regions, "Regions")] {
            let subject =
                if has_threads { format!("{name} of thread {number}") } else { name.into() };
            curves.push((subject, internal::levels(track, memory)));
        }
    }
    let most = |levels: &[Level<'_>]| levels.iter().map(|level| level.live).max();
    curves.retain(|(_, levels)| most(levels) > Some(0));
    curves.sort_by_cached_key(|(_, levels)| Reverse(most(levels)));
    let left_out = curves.split_off(MOST_CURVES.min(curves.len())).len();

    // Merged runs have no level in common, and formats 1 and 2 did not record one.
    let has_one_level = internal::run(report).runs <= 1
        && report.tracks().iter().flat_map(|it| &it.spans).all(|span| span.profile.is_some());
    let together = (has_one_level && has_threads).then(|| internal::profile_levels(report));

    let times = curves.iter().map(|it| &it.1).chain(&together).flatten().map(|level| level.time);
    let (start, end) = (times.clone().min()?, times.max()?);
    let curve = |subject: &str, levels: &[_]| json!({"subject": subject, "readings": thinned(levels, start, end)});
    Some(json!({
        "ms": (end - start).as_secs_f64() * 1e3,
        "together": together.as_ref().map(|levels| curve("All threads together", levels)),
        "curves": Value::from_iter(curves.iter().map(|(subject, levels)| curve(subject, levels))),
        "leftOut": left_out,
        "peak": report.peak().map(|peak| peak.live()),
        "dropped": report.tracks().iter().map(|track| track.dropped).fold(0, u64::saturating_add),
    }))
}

/// The lowest and the highest reading of each step, and the last, which says what runs after it.
fn thinned(levels: &[Level<'_>], start: Duration, end: Duration) -> Value {
    let step =
        |it: &Level<'_>| (it.time - start).as_nanos() * STEPS / (end - start).as_nanos().max(1);
    let kept = levels.chunk_by(|a, b| step(a) == step(b)).flat_map(|step| {
        let (all, live) = (0..step.len(), |&at: &usize| step[at].live);
        let kept =
            [all.clone().min_by_key(live), all.clone().max_by_key(live), Some(step.len() - 1)];
        all.filter(move |&at| kept.contains(&Some(at))).map(|at| step[at])
    });
    Value::from_iter(kept.map(|Level { time, live, names, event }| {
        let names = [names.map(|it| it.0), names.and_then(|it| it.1)];
        let [pass, unit] = names.map(|name| name.map(|it| Escaped(it).to_string()));
        let ms = (time - start).as_secs_f64() * 1e3;
        json!({"ms": ms, "live": live, "pass": pass, "unit": unit, "event": event})
    }))
}
