//! A track's spans as a curve of live bytes.

use std::time::{Duration, SystemTime};

use crate::model::keys::Memory;
use crate::model::order::Order;
use crate::{Report, Span, SpanBytes, Track};

/// The live bytes from one moment on.
#[derive(Clone, Copy, Debug)]
pub struct Level<'a> {
    /// Since the start of the track.
    pub time: Duration,
    /// In bytes.
    pub live: u64,
    /// The scope that was running or, between top-level scopes, the latest.
    pub span: Span<'a>,
}

/// The time from the start of the track to its last exit.
pub(crate) fn track_time(track: &Track) -> Duration {
    track.spans().map(end).max().unwrap_or_default()
}

/// The kinds of memory that a track has a curve for. There is always one.
pub(crate) fn track_memories(track: &Track) -> Vec<Memory> {
    let has_heap = track.spans().any(|span| span.heap().is_some());
    let has_regions = !has_heap || track_most_live(track, Memory::Regions) > 0;
    has_heap
        .then_some(Memory::Heap)
        .into_iter()
        .chain(has_regions.then_some(Memory::Regions))
        .collect()
}

/// The highest of its levels.
pub(crate) fn track_most_live(track: &Track, memory: Memory) -> u64 {
    let levels = |bytes: SpanBytes| [bytes.live_at_entry, bytes.most_live, bytes.live_at_exit];
    track.spans().filter_map(|span| memory.of_span(span)).flat_map(levels).max().unwrap_or(0)
}

/// The level at each entry and exit, and each scope's own peak, in order of time.
///
/// The moment of a peak is not recorded, so it goes midway between its neighbours.
pub fn levels(track: &Track, memory: Memory) -> Vec<Level<'_>> {
    let mut curve = Curve::default();
    for span in track.spans() {
        let Some(bytes) = memory.of_span(span) else { continue };
        curve.close_until(span.start());
        curve.open.push((span, bytes, 0));
        curve.push(span.start(), bytes.live_at_entry, span);
    }
    curve.close_until(Duration::MAX);
    curve.levels
}

/// The highest level in each of `steps` equal stretches of time. Empty if there are no spans.
pub(crate) fn outline(track: &Track, memory: Memory, steps: usize) -> Vec<Level<'_>> {
    let levels = levels(track, memory).into_iter();
    highest_in_steps(levels, track_time(track), steps, |level| (level.time, level.live))
}

/// The same for any levels in order of time. `read` gives the time and the bytes of one.
pub(crate) fn highest_in_steps<T: Copy>(
    levels: impl Iterator<Item = T>,
    whole: Duration,
    steps: usize,
    read: fn(&T) -> (Duration, u64),
) -> Vec<T> {
    let mut levels = levels.peekable();
    let Some(mut latest) = levels.peek().copied() else { return Vec::new() };
    let highest = |step: usize| {
        let (until, mut highest) = (whole.as_nanos() * step as u128 / steps as u128, latest);
        while let Some(level) = levels.next_if(|level| read(level).0.as_nanos() <= until) {
            latest = level;
            highest = if read(&level).1 > read(&highest).1 { level } else { highest };
        }
        highest
    };
    (1..=steps).map(highest).collect()
}

/// The live bytes of the whole profile at each entry and exit on any track, and at the peak, in order
/// of time. It is empty for a report of format 1 or 2.
pub fn profile_levels(report: &Report) -> Vec<(SystemTime, u64)> {
    let mut levels = Vec::new();
    let mut add =
        |since: SystemTime, time, live| levels.extend(since.checked_add(time).zip(Some(live)));
    for track in report.tracks() {
        for (span, ends) in track.spans().filter_map(|span| Some((span, span.profile()?))) {
            add(track.start(), span.start(), ends.at_entry);
            add(track.start(), end(span), ends.at_exit);
        }
    }
    if let Some((micros, live)) = report.peak().and_then(|peak| peak.micros.zip(Some(peak.live())))
    {
        add(SystemTime::UNIX_EPOCH, Duration::from_micros(micros), live);
    }
    levels.order_by_key(|&(time, _)| time);
    levels
}

fn end(span: Span<'_>) -> Duration {
    span.start() + span.time()
}

#[derive(Default)]
struct Curve<'a> {
    levels: Vec<Level<'a>>,
    /// The scopes around the latest level, each with the highest level drawn inside it.
    open: Vec<(Span<'a>, SpanBytes, u64)>,
}

impl<'a> Curve<'a> {
    fn now(&self) -> Duration {
        self.levels.last().map_or(Duration::ZERO, |level| level.time)
    }

    fn push(&mut self, time: Duration, live: u64, span: Span<'a>) {
        self.levels.push(Level { time: time.max(self.now()), live, span });
        self.note(live);
    }

    fn note(&mut self, live: u64) {
        if let Some((.., highest)) = self.open.last_mut() {
            *highest = live.max(*highest);
        }
    }

    fn close_until(&mut self, time: Duration) {
        while let Some((span, bytes, highest)) = self.open.pop_if(|(span, ..)| end(*span) <= time) {
            if bytes.most_live > highest.max(bytes.live_at_exit) {
                self.push((self.now() + end(span)) / 2, bytes.most_live, span);
            }
            self.push(end(span), bytes.live_at_exit, span);
            self.note(bytes.most_live);
            if let Some(&(around, ..)) = self.open.last() {
                self.push(end(span), bytes.live_at_exit, around);
            }
        }
    }
}
