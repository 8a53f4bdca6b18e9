//! A timeline's spans as curves of live bytes.

use std::time::Duration;

use crate::model::{Memory, Order, Peak, Report, Span, SpanBytes, Track};

/// The live bytes from one moment on.
#[derive(Clone, Copy, Debug)]
pub struct Level<'a> {
    /// Since 1970.
    pub time: Duration,
    pub live: u64,
    /// On one thread, the scope that was running or, between top-level scopes, the latest.
    pub span: Option<Span<'a>>,
    /// What was read then: `began`, `highest` or `ended` of that scope, or the run's `peak`.
    pub event: Option<&'static str>,
}

/// When a span of the track began and ended, since 1970.
pub fn times(track: &Track, span: Span<'_>) -> (Duration, Duration) {
    let start = Duration::from_micros(track.start_micros) + span.start();
    (start, start + span.time())
}

/// The level at each entry and exit, and each scope's own peak, in order of time.
///
/// The moment of a peak is not recorded, so it goes midway between its neighbours.
pub fn levels(track: &Track, memory: Memory) -> Vec<Level<'_>> {
    // The scopes around the latest level, each with the highest level drawn inside it.
    let (mut levels, mut open) =
        (Vec::<Level<'_>>::new(), Vec::<(Span<'_>, SpanBytes, u64)>::new());
    let bytes =
        |span: Span<'_>| if memory == Memory::Heap { span.heap() } else { Some(span.regions()) };
    let spans = track.spans().filter_map(|span| Some((span, bytes(span)?)));
    let mut now = Duration::ZERO;
    let mut push = |time: Duration, live, span, event| {
        now = now.max(time);
        levels.push(Level { time: now, live, span: Some(span), event });
        now
    };
    let mut latest = Duration::ZERO;
    for next in spans.map(Some).chain([None]) {
        let start = next.map_or(Duration::MAX, |(span, _)| times(track, span).0);
        while let Some((span, bytes, highest)) = open.pop_if(|it| times(track, it.0).1 <= start) {
            let (end, live) = (times(track, span).1, bytes.live_at_exit);
            if bytes.most_live > highest.max(live) {
                push((latest + end) / 2, bytes.most_live, span, Some("highest"));
            }
            latest = push(end, live, span, Some("ended"));
            if let Some((around, _, highest)) = open.last_mut() {
                *highest = live.max(bytes.most_live).max(*highest);
                push(end, live, *around, None);
            }
        }
        if let Some((span, bytes)) = next {
            latest = push(start, bytes.live_at_entry, span, Some("began"));
            open.push((span, bytes, bytes.live_at_entry));
        }
    }
    levels
}

/// The live bytes of the whole profile at each entry and exit on any track, and at the peak, in order
/// of time. It is empty for a report of format 1 or 2.
pub fn profile_levels(report: &Report) -> Vec<Level<'_>> {
    let (mut levels, level) =
        (Vec::new(), |time, live, event| Level { time, live, span: None, event });
    for track in report.tracks() {
        for (span, ends) in track.spans().filter_map(|span| Some((span, span.profile()?))) {
            let (start, end) = times(track, span);
            levels.extend([level(start, ends.at_entry, None), level(end, ends.at_exit, None)]);
        }
    }
    if let Some(&Peak { micros: Some(micros), live, .. }) = report.peak() {
        levels.push(level(Duration::from_micros(micros), live, Some("peak")));
    }
    levels.order_by_key(|level| level.time);
    levels
}
