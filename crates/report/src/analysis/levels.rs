//! A track's spans as a curve of live bytes.

use std::time::Duration;

use super::memory::Memory;
use crate::{Span, SpanBytes, Track};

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
pub fn track_time(track: &Track) -> Duration {
    track.spans().map(end).max().unwrap_or_default()
}

/// The kinds of memory that a track has a curve for. There is always one.
pub fn track_memories(track: &Track) -> Vec<Memory> {
    let has_heap = track.spans().any(|span| span.heap().is_some());
    let has_regions = !has_heap || track_most_live(track, Memory::Regions) > 0;
    has_heap
        .then_some(Memory::Heap)
        .into_iter()
        .chain(has_regions.then_some(Memory::Regions))
        .collect()
}

/// The highest of its levels.
pub fn track_most_live(track: &Track, memory: Memory) -> u64 {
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
pub fn outline(track: &Track, memory: Memory, steps: usize) -> Vec<Level<'_>> {
    let (levels, whole) = (levels(track, memory), track_time(track).as_nanos());
    let Some(mut latest) = levels.first().copied() else { return Vec::new() };
    let mut levels = levels.into_iter().peekable();
    let highest = |step: usize| {
        let (until, mut highest) = (whole * step as u128 / steps as u128, latest);
        while let Some(level) = levels.next_if(|level| level.time.as_nanos() <= until) {
            latest = level;
            highest = if level.live > highest.live { level } else { highest };
        }
        highest
    };
    (1..=steps).map(highest).collect()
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
